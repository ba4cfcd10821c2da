import { CLEANUP_REQUESTED, RESYNC } from '../../shared/reconcile/event.js';
import { type FunctionSpec, INSTALL_KINDS, NAMESPACE_RULES } from '../../shared/reconcile/function-spec.js';

export const CLEANUP: FunctionSpec = {
  name: 'cleanup',
  watches: ['Namespace', 'LimitRange', ...INSTALL_KINDS],
  resyncsOn: [RESYNC, CLEANUP_REQUESTED],
  rights: [
    ...NAMESPACE_RULES,
    { kinds: ['Event'], verbs: ['create'] },
    { kinds: ['LimitRange'], verbs: ['delete'], only: 'managed' },
  ],
};
