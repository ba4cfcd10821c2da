import { EVIDENCE_KINDS } from '../../shared/core/protect/evidence.js';
import { EXTRA_KINDS, SCANNED_CUSTOM_KINDS } from '../../shared/core/protect/extra-evidence.js';
import { RESYNC } from '../../shared/reconcile/event.js';
import { type FunctionSpec, INSTALL_KINDS, NAMESPACE_RULES } from '../../shared/reconcile/function-spec.js';

export const SCAN: FunctionSpec = {
  name: 'scan',
  watches: [
    'Namespace',
    ...EVIDENCE_KINDS,
    'LimitRange',
    ...INSTALL_KINDS,
    'HorizontalPodAutoscaler',
    'VerticalPodAutoscaler',
    ...SCANNED_CUSTOM_KINDS,
  ],
  resyncsOn: [RESYNC],
  rights: [
    ...NAMESPACE_RULES,
    { kinds: [...EVIDENCE_KINDS, ...EXTRA_KINDS, 'Node'], verbs: ['list'] },
    { kinds: ['Event'], verbs: ['create'] },
    // The probe's right to create pods is not here: the chart grants it together with its confinement.
  ],
};
