import { readList } from '../../shared/cluster/read.js';
import { InputError, messageOf, quote } from '../../shared/core/base/errors.js';
import { checkNode, liveNodeSchema, type NodeCheck, type ResourceCheck } from '../../shared/core/reserve/check.js';
import { overrideProblems } from '../../shared/core/reserve/overrides.js';
import { formatSelector, parseSelector } from '../../shared/core/kube/selector.js';
import { reportFailures } from '../output/outcome.js';
import { type Cell, table } from '../output/table.js';
import { print, printable, printJson, tell } from '../output/terminal.js';
import { count } from '../../shared/core/base/text.js';
import { withCluster } from '../common/session.js';
import { overrideFlags, type ReserveFlags } from './flags.js';
import { refusal } from './results.js';

/** Lists the live Nodes that reserve less than the calculation wants, and sets the exit code if there are any. */
export async function checkNodes(flags: ReserveFlags): Promise<void> {
  const kubelet = overrideFlags(flags);
  const problems = overrideProblems(kubelet);
  if (problems.length > 0) throw refusal(flags, problems);
  const labelSelector = readSelector(flags.selector);

  const { items, gaps } = await withCluster(flags, (cluster) =>
    readList(cluster, 'Node', liveNodeSchema, { labelSelector }),
  );
  reportFailures(gaps);
  if (gaps.length > 0 && items.length === 0) return;

  const checks = items.map((node) => checkNode(node, kubelet));
  for (const check of checks)
    if (check.verdict === 'unreported') tell(`warning: ${check.name} is left out: ${check.message}`);
  const checked = checks.filter(({ verdict }) => verdict !== 'unreported').length;
  const findings = checks.filter(({ verdict }) => verdict === 'short' || verdict === 'unfit');
  if (findings.length > 0) process.exitCode = 1;
  if (flags.output === 'json') printJson({ checked, nodes: findings });
  else print(...report(findings, checked));
}

function readSelector(text: string | undefined): string | undefined {
  if (!text) return undefined;
  try {
    return formatSelector(parseSelector(text));
  } catch (error) {
    throw new InputError(`--selector is ${quote(text)}: ${messageOf(error)}`);
  }
}

function report(findings: readonly NodeCheck[], checked: number): string[] {
  if (checked === 0) return ['There are no nodes to check.'];
  if (findings.length === 0) return [`${count(checked, 'node')} checked, and none reserves too little.`];
  const cells = ({ capacity, reserved, wanted, short }: ResourceCheck): Cell[] => [
    capacity,
    reserved,
    wanted,
    short === undefined ? '-' : { text: short, style: 'red' },
  ];
  const rows = findings.flatMap((each) =>
    'memory' in each ? [[each.name, ...cells(each.memory), ...cells(each.cpu)]] : [],
  );
  const unfit = findings.flatMap((each) => ('message' in each ? [printable(`${each.name}: ${each.message}`)] : []));
  const figures = ['RESERVED', 'WANTED', 'SHORT'];
  return [
    ...(rows.length > 0 ? [...table(['NODE', 'MEMORY', ...figures, 'CPU', ...figures], rows), ''] : []),
    ...(unfit.length > 0 ? [...unfit, ''] : []),
    `Short of the calculation: ${findings.length} of ${count(checked, 'node')}.`,
    'To fix one, give its kubelet the output of: headroom reserve --memory MEMORY --cpu CPU -o kubelet',
  ];
}
