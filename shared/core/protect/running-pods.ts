import type { Coverage } from '../kube/coverage.js';
import { countExposed, type Exposed, exposureOf, type KillerFacts } from '../kube/exposure.js';
import type { PodUsage } from '../kube/pod-metrics.js';

/** What is counted of one namespace's running pods. It goes by name, since a pod may be added twice. */
export class RunningPods {
  private readonly pods = new Map<string | undefined, KillerFacts>();
  private readonly staticPods = new Map<string | undefined, KillerFacts>();
  private readonly usage = new Map<string | undefined, PodUsage['containers']>();

  add(name: string | undefined, facts: KillerFacts, isStatic = false): void {
    (isStatic ? this.staticPods : this.pods).set(name, facts);
  }

  addUsage({ name, containers }: PodUsage): void {
    this.usage.set(name, containers);
  }

  /** Static pods are left out, since no LimitRange reaches them. */
  get coverage(): Coverage {
    return { pods: this.pods.size, covered: [...this.pods.values()].filter(({ hasMemoryMax }) => hasMemoryMax).length };
  }

  exposed(hasHandler: (node: string | undefined) => boolean): Exposed {
    return countExposed(
      [...this.pods, ...this.staticPods]
        .filter(([, { node }]) => node !== undefined)
        .map(([name, facts]) => exposureOf(facts, this.usage.get(name) ?? [], hasHandler(facts.node))),
    );
  }
}
