import { RESYNC } from '../../shared/reconcile/event.js';
import type { Declaration } from '../../shared/reconcile/declaration.js';

export const RESERVE: Declaration = {
  name: 'reserve',
  wakesOn: ['HelmRelease'],
  alsoTakes: ['ConfigMap', 'VirtualMachineClusterInstancetype'],
  resyncsOn: [RESYNC],
  rights: [
    { kinds: ['HelmRelease'], verbs: ['get', 'list'] },
    { kinds: ['VirtualMachineClusterInstancetype'], verbs: ['list'] },
    { kinds: ['ConfigMap'], verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    { kinds: ['Event'], verbs: ['create'] },
  ],
};
