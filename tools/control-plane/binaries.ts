import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** With OLDEST=1 the tests run on the oldest Kubernetes and Helm that the chart supports. */
const IS_OLDEST = Boolean(process.env.OLDEST);
export const KUBERNETES = IS_OLDEST ? '1.30.3' : '1.34.3';

/** Programs that are installed together, from conda-forge. */
export interface Toolset<Name extends string> {
  readonly folder: string;
  readonly programs: readonly Name[];
  readonly packages: readonly string[];
  /** Only this version will do, so it is looked for in the cache alone. */
  readonly isPinned?: boolean;
}

export const CONTROL_PLANE = {
  folder: `kubernetes-${KUBERNETES}`,
  programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl', 'kubeadm'],
  packages: [`kubernetes-server=${KUBERNETES}`, `kubernetes-client=${KUBERNETES}`, 'etcd'],
  isPinned: IS_OLDEST,
} as const;

export const KUBELET = { ...CONTROL_PLANE, programs: ['kubelet'] } as const;

export const HELM_3 = {
  folder: 'helm-3',
  programs: ['helm'],
  packages: ['kubernetes-helm=3'],
  isPinned: true,
} as const;
export const HELM_4 = { folder: 'helm', programs: ['helm'], packages: ['kubernetes-helm=4'], isPinned: true } as const;
export const HELM = IS_OLDEST ? HELM_3 : { ...HELM_4, isPinned: false };

export type Binaries = Readonly<Record<(typeof CONTROL_PLANE.programs)[number], string>>;

export const cacheFolder = (): string => join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'headroom');

const searchPath = (): string[] => (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== '');

export function findProgram(name: string, folders: readonly string[] = searchPath()): string | undefined {
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Looks in KUBEBUILDER_ASSETS, on PATH and in the cache, and else installs into the cache. Undefined if all that fails. */
export function locate<Name extends string>(toolset: Toolset<Name>): Record<Name, string> | undefined {
  const cache = cacheFolder();
  const prefix = join(cache, toolset.folder);
  const folders = [
    ...(process.env.KUBEBUILDER_ASSETS && !toolset.isPinned ? [process.env.KUBEBUILDER_ASSETS] : []),
    ...(toolset.isPinned ? [] : searchPath()),
    join(prefix, 'bin'),
  ];
  const find = (): Record<Name, string> | undefined => {
    const found = toolset.programs.map((name) => [name, findProgram(name, folders)] as const);
    return found.every(([, path]) => path !== undefined)
      ? (Object.fromEntries(found) as Record<Name, string>)
      : undefined;
  };
  for (const installer of ['micromamba', 'mamba', 'conda'].flatMap((name) => findProgram(name) ?? [])) {
    if (find() !== undefined) break;
    process.stderr.write(`Installing ${toolset.packages.join(', ')} into ${prefix}, once.\n`);
    mkdirSync(cache, { recursive: true });
    const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
    const args = [
      verb,
      '--yes',
      '--quiet',
      '--prefix',
      prefix,
      '--override-channels',
      '--channel',
      'conda-forge',
      ...toolset.packages,
    ];
    spawnSync(installer, args, { stdio: ['ignore', 'ignore', 'inherit'], timeout: 600_000 });
  }
  return find();
}

export function howToGet({ programs, packages, isPinned }: Toolset<string>): string {
  const first = isPinned ? 'Install' : `Put ${programs.join(', ')} in KUBEBUILDER_ASSETS or on PATH, or install`;
  return (
    `${first} micromamba, mamba or conda, ` + `with which they are fetched from conda-forge (${packages.join(' ')}).`
  );
}
