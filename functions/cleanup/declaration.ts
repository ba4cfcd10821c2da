import { CLEANUP_REQUESTED, RESYNC } from '../../shared/reconcile/event.js';
import { type Declaration, INSTALL_KINDS, NAMESPACE_RIGHTS } from '../../shared/reconcile/declaration.js';

export const CLEANUP: Declaration = {
  name: 'cleanup',
  wakesOn: ['Namespace', 'LimitRange', ...INSTALL_KINDS],
  resyncsOn: [RESYNC, CLEANUP_REQUESTED],
  rights: [
    ...NAMESPACE_RIGHTS,
    { kinds: ['Event'], verbs: ['create'] },
    { kinds: ['LimitRange'], verbs: ['delete'], only: 'ours' },
  ],
};
