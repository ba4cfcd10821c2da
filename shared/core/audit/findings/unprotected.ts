import { shellCommand } from '../../explain.js';
import type { Family } from '../family.js';
import { ROLLING_KINDS } from '../pod-source.js';
import { type Verdict, withoutMemoryMax } from '../verdict.js';
import { type Advice, type Finding, finding } from './rules.js';

/** Why a workload's pods have no `memory.max`, where the cause lies with the workload. */
export function unprotectedFindings(family: Family, verdict: Verdict): Finding[] {
  return verdict === 'static' ? [] : [...zeroLimits(family), ...(verdict === 'on-restart' ? olderPods(family) : [])];
}

function zeroLimits(family: Family): Finding[] {
  return family.model.pod.containers
    .filter(({ limits }) => limits.memory === 0n)
    .map(({ name }) =>
      finding('zero-limit', family, {
        container: name,
        message: `Container ${name} has a memory limit of 0. The kubelet reads that as no limit, and no default replaces it.`,
        mend: 'Remove the limit, or set a real one.',
      }),
    );
}

function olderPods(family: Family): Finding[] {
  const pods = withoutMemoryMax(family.pods).map(({ name }) => name);
  const [first] = pods;
  if (first === undefined) return [];
  const message =
    pods.length === 1
      ? `Pod ${first} was created without a memory limit, and a new pod would get one.`
      : `${pods.length} pods were created without a memory limit, and new pods would get one.`;
  return [finding('predates-default', family, { message, ...howToReplace(family, first) })];
}

function howToReplace({ namespace, kind, name, template }: Family, pod: string): Omit<Advice, 'message'> {
  const kubectl = (...words: string[]): string => shellCommand('kubectl', ...words, '-n', namespace);
  if (kind === 'Pod') return { mend: 'Once the default stands, create the pod anew: no controller would.' };
  if (kind === 'Job' || kind === 'CronJob') return { mend: 'Let it finish: the next run gets the default.' };
  // Without its template a Deployment is known by its pods alone, and most likely not paused.
  if (template?.rollsOut ?? ROLLING_KINDS.includes(kind)) {
    const command = kubectl('rollout', 'restart', `${kind.toLowerCase()}/${name}`);
    return { mend: 'Once the default stands, restart it.', command };
  }
  return {
    mend: 'Once the default stands, delete its pods one at a time: a rollout would not replace them.',
    command: kubectl('delete', `pod/${pod}`),
  };
}
