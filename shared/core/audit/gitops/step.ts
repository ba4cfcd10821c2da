// What a controller would do to get an object's manifests. Paths on disk are absolute.

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** A single value that cannot be read is mostly a password or a domain, and counts only beside such a word. */
export const BEARS_ON_PODS = /memory|resources|limit|request|enabled|namespace|chart|version|values|path|kind/i;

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
  readonly flags?: readonly Flag[];
}

/** One of Helm's flags, and its value. */
export type Flag = readonly ['set' | 'set-string' | 'kube-version' | 'api-versions', string];

export interface FolderStep {
  /** `files` are the manifests as they are, which the last three fields choose as in Argo CD. */
  readonly tool: 'kustomize' | 'files';
  readonly folder: string;
  /** For the objects that have none. */
  readonly namespace: string | undefined;
  readonly recurse?: boolean;
  readonly include?: string | undefined;
  readonly exclude?: string | undefined;
}

export interface FluxStep {
  readonly tool: 'flux';
  readonly folder: string;
  /** For all objects. */
  readonly namespace: string | undefined;
  readonly components: readonly string[];
  /** The names of those that have a value. */
  readonly variables: readonly string[];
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
