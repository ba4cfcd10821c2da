import { type Command, InvalidArgumentError, Option } from 'commander';
import type { AuditReport } from '../../shared/core/audit/report.js';
import { InputError } from '../../shared/core/base/errors.js';
import { isNamespaceName } from '../../shared/core/kube/selector.js';
import type { CommonFlags } from './options.js';
import { checkSpelling, settingsForReading, withCluster } from './session.js';
import { readCluster, type ReadOptions } from '../../shared/snapshot/from-cluster.js';
import { gather, type Gathered } from '../../shared/snapshot/gather.js';
import { withKubeletStats } from '../../shared/snapshot/kubelet-stats.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { type Cluster } from '../../shared/cluster/cluster.js';
import { type Settings } from '../../shared/core/settings/settings.js';
import { describeProblem } from '../../shared/files/document.js';
import { type AuditSource } from '../../shared/snapshot/snapshot.js';
import { withProgress } from '../output/progress.js';
import { tell } from '../output/terminal.js';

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

export function kubeletStatsOption(): Option {
  return new Option(
    '--kubelet-stats',
    'ask each kubelet for the figures that Talos ranks by; needs get on nodes/proxy',
  );
}

export function readWithProgress(cluster: Cluster, settings: Settings, options?: ReadOptions): Promise<AuditSource> {
  return withProgress('Reading', 'kinds', (progress) => readCluster(cluster, settings, { ...options, progress }));
}

async function readFromFiles(flags: SourceFlags): Promise<AuditSource> {
  checkSpelling(flags);
  // Loaded on demand, since a cluster needs no YAML parser.
  const { readFiles } = await import('../../shared/snapshot/from-files.js');
  return readFiles({
    ...flags,
    settingsOf: (cluster) => settingsForReading(cluster, flags),
    onNotice: (notice) => tell(`notice: ${describeProblem(notice)}`),
  });
}

export async function readInput(flags: SourceFlags): Promise<Gathered & Pick<AuditReport, 'cluster'>> {
  const { namespace } = flags;
  if (readsFiles(flags)) return gather(await readFromFiles(flags), MAIN_FUNCTIONS);
  if (namespace !== undefined)
    throw new InputError(
      `-n applies to files only; to target a namespace of a cluster, pass --namespaces ${namespace}`,
    );
  return withCluster(flags, async (cluster) => {
    const source = await readWithProgress(cluster, await settingsForReading(cluster, flags));
    const { name, server } = await cluster.transport.credentials.get();
    const gathered = await gather(
      flags.kubeletStats ? await withKubeletStats(source, cluster) : source,
      MAIN_FUNCTIONS,
    );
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
