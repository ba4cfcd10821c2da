// What a controller would do to get an object's manifests. Paths on disk are absolute.

export interface RemoteChart {
  /** A name in `repo`, or else a URL. */
  readonly name: string;
  readonly repo?: string | undefined;
  readonly version?: string | undefined;
  readonly isPlainHttp?: boolean;
}

export interface HelmStep {
  readonly tool: 'helm';
  readonly chart: string | RemoteChart;
  readonly release: string;
  readonly namespace: string;
  /** These come first. One that is relative lies in the chart. */
  readonly files?: readonly string[];
  /** Flux takes the files in place of the chart's values.yaml. */
  readonly replacesDefaults?: boolean;
  readonly allowsMissingFiles?: boolean;
  /** YAML texts, each overriding those before it. */
  readonly values: readonly string[];
  /** Each a flag of Helm's, and its `path=value`. */
  readonly set?: readonly (readonly ['set' | 'set-string', string])[];
}

interface FolderStep {
  /** `files` are the manifests in the folder, and `tree` those below it too. */
  readonly tool: 'kustomize' | 'files' | 'tree';
  readonly folder: string;
  /** For the objects that have none. */
  readonly namespace: string | undefined;
}

export interface FluxStep {
  readonly tool: 'flux';
  readonly folder: string;
  /** For all objects. */
  readonly namespace: string | undefined;
  readonly components: readonly string[];
  readonly spec: Readonly<Record<string, unknown>>;
}

export type Step = HelmStep | FolderStep | FluxStep;

export interface Plan {
  readonly steps: readonly Step[];
  /** What else shapes its pods, and cannot be had. */
  readonly missing: readonly string[];
}

/** Its message is a clause that says why. */
export class Unrenderable extends Error {}

export function refuse(cause: string): never {
  throw new Unrenderable(cause);
}

export function chartIn(repo: string, name: string, version: string | undefined): RemoteChart {
  return repo.startsWith('oci://') ? { name: `${repo.replace(/\/$/, '')}/${name}`, version } : { name, repo, version };
}

/** Helm reads a bare comma as the start of another assignment, except in a list. */
export function assignment(path: string, value: string): string {
  return `${path}=${/^\{.*\}$/.test(value) ? value : value.replace(/(?<!\\),/g, '\\,')}`;
}
