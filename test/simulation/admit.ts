import { applyPatch } from 'rfc6902';
import { surroundingsIn } from '../../shared/core/admit/namespace.js';
import {
  limitRangeSchema,
  namespaceSchema,
  NO_RATIOS,
  parseSettings,
  patchForPod,
  resourceQuotaSchema,
} from '../../shared/core/index.js';
import { withLimitRanger } from './admission.js';
import { gibibytes } from './facts.js';

/** The real decisions of admit, on a view of the Namespaces that its watch brings late or not at all. */
export class Admit {
  /** The changes that are on their way, oldest first. */
  late = [];
  #namespaces = new Map();

  constructor(store) {
    this.store = store;
    this.relist();
    store.subscribe(({ kind, after }) => kind === 'Namespace' && this.late.push(after));
  }

  relist() {
    this.late = [];
    for (const each of this.store.peek('Namespace')) this.#namespaces.set(each.metadata.name, each);
  }

  hear(isLost) {
    const namespace = this.late.shift();
    if (!isLost) this.#namespaces.set(namespace.metadata.name, namespace);
  }

  /** The pod after LimitRanger, admit, and both once more. Undefined where it is refused. */
  review(pod, limit) {
    const query = { namespace: pod.metadata.namespace };
    const surroundings = surroundingsIn({
      namespace: namespaceSchema.parse(this.#namespaces.get(query.namespace)),
      limitRanges: this.store.peek('LimitRange', query).map((each) => limitRangeSchema.parse(each)),
      quotas: this.store.peek('ResourceQuota', query).map((each) => resourceQuotaSchema.parse(each)),
      settings: parseSettings({ limit }),
      areNodesSafe: true,
    });
    const pass = (before) => {
      const after = structuredClone(withLimitRanger(this.store, before));
      applyPatch(after, patchForPod(after, { ...surroundings, ratios: NO_RATIOS }));
      return JSON.parse(JSON.stringify(after));
    };
    const admitted = pass(pass(pod));
    const { requests, limits } = admitted.spec.containers[0].resources;
    return limits?.memory && gibibytes(requests?.memory) > gibibytes(limits.memory) ? undefined : admitted;
  }
}
