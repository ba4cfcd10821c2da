import { type Command, InvalidArgumentError, Option } from 'commander';
import type { AuditReport } from '../../shared/core/audit/report.js';
import { InputError } from '../../shared/core/errors.js';
import { isNamespaceName } from '../../shared/core/kube/selector.js';
import type { CommonFlags } from '../common/options.js';
import { settingsForReading, withCluster } from '../common/session.js';
import { readCluster } from './from-cluster.js';
import { gather, type Gathered } from './gather.js';
import { kubeletStatsOption, withKubeletStats } from './kubelet-stats.js';

export interface SourceFlags extends CommonFlags {
  readonly filename?: readonly string[];
  readonly kustomize?: readonly string[];
  readonly namespace?: string;
  readonly kubeletStats?: boolean;
}

const DAY_MS = 24 * 3600 * 1000;

/** For a command that reads a cluster, or files in its place. */
export function addSourceOptions(command: Command): Command {
  return command
    .addOption(
      new Option('-f, --filename <path>', 'read a file, a folder or - (stdin) instead of a cluster; repeatable')
        .argParser((path, earlier: readonly string[] = []) => [...earlier, path])
        .conflicts(['kubeconfig', 'context', 'kubeletStats']),
    )
    .option(
      '-n, --namespace <name>',
      'with -f, the namespace of objects without one (default: default)',
      parseNamespace,
    )
    .addOption(kubeletStatsOption());
}

export async function readInput(flags: SourceFlags): Promise<Gathered & Pick<AuditReport, 'cluster'>> {
  const { namespace } = flags;
  // Loaded on demand, since a cluster needs no YAML parser.
  if (readsFiles(flags)) return gather(await (await import('./from-files.js')).readFiles(flags));
  if (namespace !== undefined)
    throw new InputError(
      `-n applies to files only; to target a namespace of a cluster, pass --namespaces ${namespace}`,
    );
  return withCluster(flags, async (cluster) => {
    const source = await readCluster(cluster, await settingsForReading(cluster, flags));
    const { name, server } = await cluster.transport.credentials.get();
    const gathered = await gather(flags.kubeletStats ? await withKubeletStats(source, cluster) : source);
    return { ...gathered, cluster: { name: name ?? server.host, server: server.origin } };
  });
}

/** Files were saved for what is in them, however old that is. */
export function defaultSince(flags: SourceFlags): number | undefined {
  return readsFiles(flags) ? undefined : Date.now() - DAY_MS;
}

function readsFiles({ filename, kustomize }: SourceFlags): boolean {
  return filename !== undefined || kustomize !== undefined;
}

function parseNamespace(name: string): string {
  if (isNamespaceName(name)) return name;
  throw new InvalidArgumentError('Use the name of one namespace: lower-case letters, digits and dashes.');
}
