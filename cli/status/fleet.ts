import pMap from 'p-map';
import { locateKubeconfig } from '../../shared/cluster/credentials/kubeconfig.js';
import { readContextNames } from '../../shared/cluster/credentials/read-context.js';
import { describeFailure } from '../../shared/cluster/failure.js';
import { stackOfBug } from '../../shared/cluster/stack.js';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import { count } from '../../shared/core/base/text.js';
import { EXPOSURES } from '../../shared/core/kube/exposure.js';
import { isEnabled } from '../../shared/core/settings/settings.js';
import type { CommonFlags } from '../common/options.js';
import { tally } from '../common/overview.js';
import { checkSpelling } from '../common/session.js';
import { withProgress } from '../output/progress.js';
import { type Cell, table } from '../output/table.js';
import { print, printJson, tell } from '../output/terminal.js';
import { type ClusterStatus, nodesAtRiskIn, readStatus, toJson, warningsOf } from './read.js';

const PARALLEL_CLUSTERS = 64;
/** As long as a request may take, so that a login that waits for a browser hides no other cluster. */
const LOGIN_SECONDS = 30;

interface Row {
  readonly context: string;
  /** Empty where all was read. */
  readonly error: string;
  readonly status?: ClusterStatus;
}

/** A row for each of these contexts, or else for all. One cluster that does not answer hides no other. */
export async function printFleet(named: readonly string[] | undefined, flags: CommonFlags): Promise<void> {
  checkSpelling(flags);
  const contexts = named ?? (await readContextNames(locateKubeconfig(flags, process.env)));
  if (contexts.length === 0) throw new InputError('the kubeconfig has no context');
  let done = 0;
  const rows = await withProgress('Reading', 'clusters', (progress) =>
    pMap(contexts, (context) => readRow(context, flags).finally(() => progress(++done, contexts.length)), {
      concurrency: PARALLEL_CLUSTERS,
    }),
  );
  if (flags.output === 'json')
    printJson({
      clusters: rows.map(({ context, error, status }) => ({ context, error, ...(status && toJson(status)) })),
    });
  else
    print(
      ...table(['CONTEXT', ...EXPOSURES.map((each) => each.toUpperCase()), 'COVERED', 'NAMESPACES'], rows.map(cellsOf)),
    );

  for (const { context, error, status } of rows) {
    for (const warning of status ? warningsOf(status.overview) : []) tell(`warning: ${context}: ${warning}`);
    if (error !== '') tell(`headroom: ${context}: ${error}`);
  }
  if (rows.some(({ error }) => error !== '')) process.exitCode = 1;
}

async function readRow(context: string, flags: CommonFlags): Promise<Row> {
  try {
    const status = await readStatus({ ...flags, context, loginSeconds: LOGIN_SECONDS });
    const { gaps, nodes, coverage } = status.overview;
    const [gap] = [...gaps, ...nodes.gaps].map(describeFailure);
    return { context, status, error: gap ?? (coverage ? '' : 'not all running pods could be read') };
  } catch (error) {
    return { context, error: stackOfBug(error) ?? messageOf(error) };
  }
}

function cellsOf({ context, error, status }: Row): Cell[] {
  if (status === undefined) return [context, ...EXPOSURES.map(() => '?'), '?', { text: 'not read', style: 'red' }];
  const { exposed, coverage, namespaces } = status.overview;
  if (!isEnabled(status.settings) || namespaces.length === 0)
    return [context, ...EXPOSURES.map(() => '-'), '-', isEnabled(status.settings) ? 'none targeted' : 'disabled'];
  const atRisk = nodesAtRiskIn(status.overview).length;
  const notes = [tally(namespaces), atRisk > 0 && `unsafe Talos on ${count(atRisk, 'node')}`, error && 'not all read'];
  return [
    context,
    ...EXPOSURES.map((each) => String(exposed?.[each] ?? '?')),
    coverage ? `${coverage.covered}/${coverage.pods}` : '?',
    notes.filter(Boolean).join('; '),
  ];
}
