import { RESYNC } from '../../shared/reconcile/event.js';
import { type FunctionSpec, NAMESPACE_RULES } from '../../shared/reconcile/function-spec.js';

export const APPLY: FunctionSpec = {
  name: 'apply',
  watches: ['Namespace', 'LimitRange', 'ResourceQuota'],
  resyncsOn: [RESYNC],
  rights: [
    ...NAMESPACE_RULES,
    { kinds: ['ResourceQuota'], verbs: ['list'] },
    { kinds: ['LimitRange', 'Event'], verbs: ['create'] },
    { kinds: ['LimitRange'], verbs: ['patch', 'delete'], only: 'managed' },
  ],
};
