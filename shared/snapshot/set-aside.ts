// What stands among manifests without being an object that would run.
import * as z from 'zod';
import type { ObjectRef } from '../core/kube/object-ref.js';
import type { Unrendered } from '../core/audit/gitops/unrendered.js';
import { nameIn } from '../core/audit/gitops/written.js';
import { isWorkloadKind } from '../core/kube/workload.js';
import { quote } from '../core/base/errors.js';
import { isRecord } from '../core/base/json.js';
import { isNamespaceName } from '../core/kube/selector.js';
import { shellCommand } from '../core/base/shell.js';
import type { FileProblem } from '../files/document.js';
import type { Manifest } from '../files/manifests.js';
import type { Placed } from './placed.js';

const hookSchema = z.object({ annotations: z.object({ 'helm.sh/hook': z.string() }) });
const TEST_HOOKS = ['test', 'test-success', 'test-failure'];

/** Why a manifest is skipped, if it is. */
export function reasonToSkip(manifest: Manifest): string | undefined {
  const { kind, value } = manifest;
  const metadata = isRecord(value.metadata) ? value.metadata : {};
  const { name } = metadata;
  if (kind === 'Namespace' && typeof name === 'string' && !isNamespaceName(name) && !isEncrypted(manifest))
    return `skipped, since ${quote(name)} is a placeholder and not the name of a namespace`;
  if (kind.startsWith('ENC[') && !('spec' in value || 'items' in value))
    return 'skipped, since it is encrypted and has no spec, so it holds no workload';
  return (kind === 'Pod' || kind === 'Job') && isHelmTest(metadata)
    ? 'skipped, since only "helm test" runs it'
    : undefined;
}

function isHelmTest({ uid, annotations }: Readonly<Record<string, unknown>>): boolean {
  // With a UID it comes from a cluster, where it really runs.
  if (uid || !annotations) return false;
  const hooks = hookSchema.safeParse({ annotations }).data?.annotations['helm.sh/hook'];
  return hooks !== undefined && hooks.split(',').every((hook) => TEST_HOOKS.includes(hook.trim()));
}

export function isEncrypted({ value }: Manifest): boolean {
  return isRecord(value.sops) && 'mac' in value.sops;
}

export function encryptedFile({ file, madeFrom }: Placed): Unrendered {
  const decrypt = `${shellCommand('sops', '--decrypt', file.startsWith('-') ? `./${file}` : file)} | headroom audit -f -`;
  return {
    ...{ namespace: '', kind: 'EncryptedFile', name: file, file, line: 1 },
    message: `${file} ${madeFrom ? 'deploys what ' : ''}is encrypted, so the workloads that it may hold were not judged.`,
    mend: `Audit ${madeFrom ? 'the source' : 'it'} decrypted, or encrypt only its secrets.`,
    ...(!madeFrom && { command: decrypt }),
  };
}

/** For an object that is not valid until Flux has filled in a `${VARIABLE}`. */
export function withVariable(subject: ObjectRef, { file, line = 1, message }: FileProblem): Unrendered {
  return {
    ...{ ...subject, file, line, targets: subject.namespace ? [subject.namespace] : undefined },
    message: `${subject.kind} ${subject.name} has a variable for Flux to fill in, so it was not judged: ${message}.`,
    mend: 'Pass --render with the ConfigMap that holds the variable, or write the value out.',
  };
}

/** For a workload whose namespace is such a variable. */
export function inUnknownNamespace({ kind, value, namespace, file, line }: Placed): Unrendered[] {
  const written = isRecord(value.metadata) ? String(value.metadata.namespace) : '';
  if (namespace !== undefined || !written.includes('${') || !isWorkloadKind(kind)) return [];
  const problem = { file, line, message: `its namespace is ${written}` };
  return [withVariable({ namespace: '', kind, name: nameIn({ value }) }, problem)];
}
