import { valuesAt } from '../../shared/core/audit/gitops/flux.js';
import { Sources } from '../../shared/core/audit/gitops/sources.js';
import { Unrenderable } from '../../shared/core/audit/gitops/step.js';
import { type ManifestObject, specOf } from '../../shared/core/audit/gitops/written.js';
import { InputError } from '../../shared/core/base/errors.js';
import { releaseSpecSchema } from '../../shared/core/kube/helm-release.js';
import { describeProblem, type Document } from '../../shared/files/document.js';
import { manifestsOf } from '../../shared/files/manifests.js';
import { parseDocuments } from '../../shared/files/read-files.js';
import { placed } from '../../shared/snapshot/placed.js';
import { isRecord } from '../../shared/core/base/json.js';

/** Cozystack gives it to every release. It holds only the platform's `_cluster` and `_namespace`. */
const PLATFORM_VALUES = 'cozystack-values';
const SIZING_KEYS = /^(nodeGroups|instanceType|resources|kubelet|diskSize|ephemeralStorage|cluster)\b/;

export interface ValuesFrom {
  /** Each overrides those before it. */
  readonly layers: readonly unknown[];
  /** What could hold node groups, and was not read. */
  readonly unread: readonly string[];
}

const objectsIn = (documents: readonly Document[]): ManifestObject[] =>
  manifestsOf({ documents: [...documents], problems: [], foundInFolders: new Set() }).manifests.map(placed);

export function valuesFromIn(documents: readonly Document[]): (release: Document) => ValuesFrom {
  const sources = new Sources(objectsIn(documents));
  return (document) => {
    try {
      const [release] = objectsIn([document]);
      return release ? valuesFrom(release, sources) : { layers: [], unread: [] };
    } catch (error) {
      if (!(error instanceof Unrenderable)) throw error;
      throw new InputError(describeProblem({ file: document.file, line: document.lineOf(), message: error.message }));
    }
  };
}

function valuesFrom(release: ManifestObject, sources: Sources): ValuesFrom {
  const [layers, unread]: [unknown[], string[]] = [[], []];
  const references = specOf(release, releaseSpecSchema.pick({ valuesFrom: true })).valuesFrom;
  for (const reference of references) {
    const { kind, name, targetPath } = reference;
    if (name === PLATFORM_VALUES || (targetPath !== undefined && !SIZING_KEYS.test(targetPath))) continue;
    const text = valuesAt(reference, release, sources);
    const reading = text === undefined || targetPath !== undefined ? undefined : parseDocuments(text, '');
    const values = reading?.problems.length === 0 ? reading.documents.map(({ value }) => value) : undefined;
    if (values?.every(isRecord)) layers.push(...values);
    else unread.push(`${kind} ${name}`);
  }
  return { layers, unread };
}
