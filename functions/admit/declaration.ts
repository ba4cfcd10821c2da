import type { Declaration } from '../../shared/reconcile/declaration.js';

/** It takes no events, and keeps watches of its own. */
export const ADMIT: Declaration = {
  name: 'admit',
  wakesOn: [],
  resyncsOn: [],
  rights: [
    { kinds: ['Namespace', 'LimitRange', 'ResourceQuota', 'Node'], verbs: ['list', 'watch'] },
    { kinds: ['Namespace'], verbs: ['get'] },
    { kinds: ['ConfigMap'], verbs: ['list', 'watch'], only: 'settings' },
  ],
};
