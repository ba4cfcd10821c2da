import { RESYNC } from '../../shared/reconcile/event.js';
import { type Declaration, NAMESPACE_RIGHTS } from '../../shared/reconcile/declaration.js';

export const APPLY: Declaration = {
  name: 'apply',
  wakesOn: ['Namespace', 'LimitRange', 'ResourceQuota'],
  resyncsOn: [RESYNC],
  rights: [
    ...NAMESPACE_RIGHTS,
    { kinds: ['ResourceQuota'], verbs: ['list'] },
    { kinds: ['LimitRange', 'Event'], verbs: ['create'] },
    { kinds: ['LimitRange'], verbs: ['patch', 'delete'], only: 'ours' },
  ],
};
