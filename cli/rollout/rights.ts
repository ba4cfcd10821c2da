import pMap from 'p-map';
import type { PodActions, ResourceAttributes } from '../../shared/cluster/pod-actions.js';
import { groupBy } from '../../shared/core/base/group-by.js';
import { resourceOf } from '../../shared/core/kube/kinds.js';
import type { ActionStep } from '../../shared/core/rollout/step.js';
import { LEASE } from './lease.js';
import { templateHolder } from './dry-run.js';

const PARALLEL = 8;
const LEASE_RIGHTS = (['get', 'create', 'patch'] as const).map((verb) => ({
  verb,
  kind: 'Lease' as const,
  namespace: LEASE.namespace,
}));

function rightsFor(step: ActionStep): ResourceAttributes[] {
  const watch: ResourceAttributes = { verb: 'watch', kind: 'Pod' };
  if (step.action === 'resize')
    return [watch, { verb: 'patch', kind: 'Pod' }, { verb: 'patch', kind: 'Pod', subresource: 'resize' }];
  const write: ResourceAttributes =
    step.action === 'restart'
      ? { verb: 'patch', kind: 'Deployment' }
      : { verb: 'create', kind: 'Pod', subresource: 'eviction' };
  return [watch, write, { verb: 'get', kind: templateHolder(step).kind }, { verb: 'create', kind: 'Pod' }];
}

const nameOf = ({ verb, kind, subresource }: ResourceAttributes): string =>
  `${verb} ${resourceOf(kind)}${subresource ? `/${subresource}` : ''}`;

/** What these steps need and this account lacks, such as "create pods/eviction in storage". */
export async function missingRights(actions: PodActions, steps: readonly ActionStep[]): Promise<string[]> {
  const calls = [
    ...steps.flatMap((step) => rightsFor(step).map((call) => ({ ...call, namespace: step.pod.namespace }))),
    ...(steps.length === 0 ? [] : LEASE_RIGHTS),
  ];
  const missing = await pMap(groupBy(calls, nameOf), async ([name, alike]) => {
    const [call] = alike;
    if (await actions.isAllowed({ ...call, namespace: undefined })) return [];
    const denied = await pMap(
      new Set(alike.map(({ namespace }) => namespace)),
      async (namespace) => ((await actions.isAllowed({ ...call, namespace })) ? [] : [namespace]),
      { concurrency: PARALLEL },
    );
    return denied.flat().length === 0 ? [] : [`${name} in ${denied.flat().join(', ')}`];
  });
  return missing.flat();
}
