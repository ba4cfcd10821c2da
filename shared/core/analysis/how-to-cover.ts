import { shellCommand } from '../base/shell.js';
import { isCustomResource, operatorsWay } from '../kube/operators.js';
import type { WorkloadGroup } from './workload-group.js';

export function howToCover({ namespace, kind, topOwner }: Pick<WorkloadGroup, 'namespace' | 'kind' | 'topOwner'>): {
  readonly mend: string;
  readonly command?: string;
} {
  if (kind === 'Pod') return { mend: 'Once the default exists, create the pod anew: no controller would.' };
  if (kind === 'Job' || kind === 'CronJob') return { mend: 'Let it finish: the next run gets the default.' };
  if (isCustomResource(topOwner))
    return { mend: `Once the default exists, have its operator replace the pods. ${operatorsWay(topOwner)}` };
  return {
    mend: 'Once the default exists, roll it out. The command shows its plan first, and goes one pod at a time.',
    command: shellCommand('headroom', 'rollout', namespace),
  };
}
