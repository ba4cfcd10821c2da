import type { FunctionSpec } from '../../shared/reconcile/function-spec.js';

/** It takes no events, and keeps watches of its own. */
export const ADMIT: FunctionSpec = {
  name: 'admit',
  watches: [],
  resyncsOn: [],
  rights: [
    { kinds: ['Namespace', 'LimitRange', 'ResourceQuota', 'Node'], verbs: ['list', 'watch'] },
    { kinds: ['Namespace'], verbs: ['get'] },
    { kinds: ['ConfigMap'], verbs: ['list', 'watch'], only: 'settings' },
  ],
};
