import { type Command, InvalidArgumentError, Option } from 'commander';
import type { AuditReport } from '../../shared/core/audit/report.js';
import { InputError } from '../../shared/core/base/errors.js';
import { isNamespaceName } from '../../shared/core/kube/selector.js';
import { type CommonFlags, repeatable } from './options.js';
import { checkSpelling, settingsForReading, withCluster } from './session.js';
import { readCluster, type ReadOptions } from '../../shared/snapshot/from-cluster.js';
import { gather, type Gathered } from '../../shared/snapshot/gather.js';
import { withKubeletStats } from '../../shared/snapshot/kubelet-stats.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import type { Cluster } from '../../shared/cluster/cluster.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { describeProblem, type FileProblem } from '../../shared/files/document.js';
import type { AuditSource } from '../../shared/snapshot/snapshot.js';
import { withProgress } from '../output/progress.js';
import { tell } from '../output/terminal.js';
import { DAY_MS } from '../../shared/prometheus/reader.js';
import { asksForHistory, type HistoryRequest, type PrometheusFlags, readHistoryFor } from './prometheus.js';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { ClusterReader } from '../../shared/cluster/cluster-reader.js';
import { createContext } from '../../shared/reconcile/context.js';
import { fixedSettings } from '../../shared/reconcile/settings-source.js';
import { SILENT } from '../../shared/telemetry/log.js';

export interface SourceFlags extends CommonFlags, PrometheusFlags {
  readonly filename?: readonly string[];
  readonly kustomize?: readonly string[];
  readonly render?: boolean;
  readonly namespace?: string;
  readonly kubeletStats?: boolean;
}

/** For a command that reads a cluster, or files in its place. */
export function addSourceOptions(command: Command): Command {
  return command
    .addOption(
      new Option('-f, --filename <path>', 'read a file, a folder or - (stdin) instead of a cluster; repeatable')
        .argParser(repeatable)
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
  const notices: FileProblem[] = [];
  const options = {
    ...flags,
    settingsOf: (cluster: Cluster) => settingsForReading(cluster, flags),
    onNotice: notices.push.bind(notices),
  };
  try {
    return await (flags.render
      ? withProgress('Rendering', 'sources', (progress) => readFiles({ ...options, progress }))
      : readFiles(options));
  } finally {
    for (const notice of notices) tell(`notice: ${describeProblem(notice)}`);
  }
}

export type Input = Gathered & Pick<AuditReport, 'cluster'>;

/** Without `history`, no store is asked. */
export async function readInput(flags: SourceFlags, history?: HistoryRequest): Promise<Input> {
  if (!readsFiles(flags)) return withCluster(flags, (cluster) => readLive(cluster, flags, history));
  const gathered = await gather(await readFromFiles(flags), MAIN_FUNCTIONS);
  const namespaces = gathered.forecasts.map(({ namespace }) => namespace.name);
  return { ...gathered, history: history && (await readHistoryFor(flags, undefined, namespaces, history)) };
}

export async function readLive(
  cluster: ApiCluster,
  flags: SourceFlags,
  request?: HistoryRequest,
  options?: ReadOptions,
): Promise<Input> {
  const settings = await settingsForReading(cluster, flags);
  // The history takes longest, so it starts first. It also has the only spinner, since two would fight over one line.
  const readsHistory = request !== undefined && asksForHistory(flags, cluster, request);
  const targets = readsHistory ? await readTargets(cluster, settings) : [];
  const readObjects = async (): Promise<Gathered> => {
    const source = await (readsHistory ? readCluster : readWithProgress)(cluster, settings, options);
    return gather(flags.kubeletStats ? await withKubeletStats(source, cluster) : source, MAIN_FUNCTIONS);
  };
  const [gathered, history, { name, server }] = await Promise.all([
    readObjects(),
    request && readHistoryFor(flags, cluster, targets, request),
    cluster.transport.credentials.get(),
  ]);
  return { ...gathered, history, cluster: { name: name ?? server.host, server: server.origin } };
}

export async function readTargets(cluster: Cluster, settings: Settings): Promise<string[]> {
  const targets = await new ClusterReader(createContext(cluster, fixedSettings(settings), SILENT), settings).targets();
  return targets.filter(({ targeting }) => targeting !== 'untargeted').map(({ namespace }) => namespace.name);
}

/** Files were saved for what is in them, however old that is. */
export function defaultSince(flags: SourceFlags): number | undefined {
  return readsFiles(flags) ? undefined : Date.now() - DAY_MS;
}

export function readsFiles({ filename, kustomize, namespace }: SourceFlags): boolean {
  if (filename !== undefined || kustomize !== undefined) return true;
  if (namespace === undefined) return false;
  throw new InputError(`-n applies to files only; to target a namespace of a cluster, pass --namespaces ${namespace}`);
}

function parseNamespace(name: string): string {
  if (isNamespaceName(name)) return name;
  throw new InvalidArgumentError('Use the name of one namespace: lower-case letters, digits and dashes.');
}
