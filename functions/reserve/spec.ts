import { RESYNC } from '../../shared/reconcile/event.js';
import type { FunctionSpec } from '../../shared/reconcile/function-spec.js';

export const RESERVE: FunctionSpec = {
  name: 'reserve',
  watches: ['HelmRelease'],
  alsoTakes: ['ConfigMap', 'VirtualMachineClusterInstancetype'],
  resyncsOn: [RESYNC],
  rights: [
    { kinds: ['HelmRelease'], verbs: ['get', 'list'] },
    { kinds: ['VirtualMachineClusterInstancetype'], verbs: ['list'] },
    { kinds: ['ConfigMap'], verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    { kinds: ['Event'], verbs: ['create'] },
  ],
};
