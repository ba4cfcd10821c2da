import { type Command, InvalidArgumentError, Option } from 'commander';
import type { TalosVersion } from '../../shared/core/kube/talos.js';
import { InputError } from '../../shared/core/base/errors.js';
import { DEFAULT_MAX_PODS } from '../../shared/core/reserve/compare.js';
import { type Override, OVERRIDES } from '../../shared/core/reserve/input.js';
import { MANIFEST_FORMATS } from '../../shared/core/reserve/outputs.js';
import { examples } from '../common/options.js';
import { checkNodes } from './check.js';
import { flagOf, type ReserveFlags } from './flags.js';
import { printResults } from './print.js';
import { calculateResults } from './results.js';

const OVERRIDE_HELP: Readonly<Record<Override, string>> = {
  systemReservedMemory: 'for the operating system (5%, 256Mi to 1Gi)',
  kubeReservedMemory: 'for the kubelet and the runtime (5%, 256Mi to 1Gi)',
  systemReservedCpu: 'for the operating system (5%, 50m to 500m)',
  kubeReservedCpu: 'for the kubelet and the runtime (5%, 50m to 500m)',
  evictionHardMemory: 'evict at once below this quantity or percentage (7%)',
  evictionSoftMemory: 'evict after 1m30s below this one (10%)',
};
const SIZE_FLAGS = ['memory', 'cpu', 'instanceType'];

const collect = (path: string, paths: readonly string[] = []): string[] => [...paths, path];

export function define(command: Command): void {
  command
    .description('calculate kubelet reservations for a node or for node groups, or check live nodes')
    .addOption(
      new Option('-o, --output <format>', 'how to print the result')
        .choices(['table', 'json', ...MANIFEST_FORMATS])
        .default('table'),
    )
    .option(
      '--talos-version <version>',
      'for -o talos; from 1.14 on it prints a KubeletConfig document',
      parseTalosVersion,
    )
    .option('--compare', 'set the result beside the GKE, EKS, AKS and Talos formulas')
    .option('--max-pods <count>', `pods on a node, for --compare (${DEFAULT_MAX_PODS})`, parseMaxPods)
    .optionsGroup('The node:')
    .option('--memory <quantity>', 'its memory, such as 8Gi')
    .option('--cpu <quantity>', 'its CPU, such as 4')
    .option('--disk <quantity>', 'its disk, for the autoscaler, such as 100Gi')
    .option('--instance-type <name>', 'a KubeVirt instance type; --memory and --cpu win over it')
    .option('--instance-types <file>', 'read instance types from here rather than from the cluster', collect)
    .addOption(
      new Option('-f, --filename <file>', 'Helm values or HelmReleases of node groups; repeatable, - for stdin')
        .argParser(collect)
        .conflicts(SIZE_FLAGS),
    )
    .option('--group <name>', 'only this node group of -f')
    .option('--kernel-overhead <amount>', 'memory that the node will not report: a quantity or a percentage')
    .optionsGroup('Overrides (defaults in parentheses):');
  for (const name of OVERRIDES) command.option(`${flagOf(name)} <amount>`, OVERRIDE_HELP[name]);
  command
    .optionsGroup('Cluster:')
    .addOption(
      new Option(
        '--node <name>',
        "calculate from this Node's capacity, and measure its kernel overhead against --memory",
      ).conflicts(['cpu', 'instanceType', 'instanceTypes', 'filename', 'kernelOverhead', 'check']),
    )
    .addOption(
      new Option('--check', 'list the live nodes that reserve less than the calculation').conflicts([
        ...SIZE_FLAGS,
        'instanceTypes',
        'filename',
        'kernelOverhead',
        'disk',
        'compare',
      ]),
    )
    .option('-l, --selector <selector>', 'check only the nodes with these labels')
    .option('--kubeconfig <file>', 'as for kubectl (KUBECONFIG)')
    .option('--context <name>', 'as for kubectl')
    .addHelpText(
      'after',
      examples({
        'headroom reserve --memory 8Gi --cpu 4 --compare': 'where the memory goes, here and elsewhere',
        'headroom reserve -f values.yaml --group md0 -o talos': 'a Talos patch for one node group',
        'headroom reserve --node worker-1 -o autoscaler': 'from a node that is already running',
        'headroom reserve --check': 'the nodes that reserve too little',
      }),
    )
    .action((flags: ReserveFlags) => reserve(flags));
}

async function reserve(flags: ReserveFlags): Promise<void> {
  refuseIdleFlags(flags);
  if (flags.check) await checkNodes(flags);
  else printResults(await calculateResults(flags), flags);
}

/** A flag that would be ignored is more likely a mistake than a wish. */
function refuseIdleFlags({
  output,
  check,
  compare,
  group,
  filename,
  selector,
  maxPods,
  talosVersion,
}: ReserveFlags): void {
  if ((check || compare) && output !== 'table' && output !== 'json')
    throw new InputError(`${check ? '--check' : '--compare'} cannot be printed as ${output}; use -o table or -o json`);
  if (group !== undefined && filename === undefined) throw new InputError('--group picks from a file; add -f FILE');
  if (selector !== undefined && !check) throw new InputError('--selector picks live nodes; add --check');
  if (talosVersion !== undefined && output !== 'talos')
    throw new InputError('--talos-version is for a Talos patch; add -o talos');
  if (maxPods !== undefined && !compare)
    throw new InputError('--max-pods is for the EKS and AKS formulas; add --compare');
}

function parseTalosVersion(text: string): TalosVersion {
  const [, major, minor, patch = 0] = /^v?(\d+)\.(\d+)(?:\.(\d+)(?:-[\w.]+)?)?$/.exec(text) ?? [];
  if (minor !== undefined) return { major: Number(major), minor: Number(minor), patch: Number(patch) };
  throw new InvalidArgumentError('Use a version such as 1.14 or v1.13.6.');
}

function parseMaxPods(text: string): number {
  if (/^[1-9]\d{0,4}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a whole number from 1 to 99999.');
}
