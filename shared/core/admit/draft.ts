import type { LimitRange, LimitRangeItem } from '../kube/limit-range.js';
import type { Container, PodSpec } from '../kube/pod.js';
import type { Labels } from '../kube/selector.js';
import { admitsContainer, admitsPod, type Resource, tightestBounds, withAmounts } from './bounds.js';
import {
  formatOriginals,
  type Originals,
  originalsOf,
  readOriginals,
  sharesBudget,
  UNDO_ANNOTATION,
  undone,
} from './undo.js';

export interface Admission {
  /** All of them, in the pod's order. */
  readonly containers: readonly Container[];
  /** To be added or replaced. */
  readonly annotations: Labels;
}

/** The pod being changed. It takes no step after which the API server would refuse it. */
export class Draft {
  readonly items: readonly LimitRangeItem[];
  readonly annotations: Record<string, string> = {};
  private pod: PodSpec;
  private originals: Originals;

  constructor(
    private readonly input: {
      readonly pod: PodSpec;
      readonly annotations: Labels;
      readonly limitRanges: readonly LimitRange[];
    },
  ) {
    this.items = input.limitRanges.flatMap(({ items }) => items);
    this.pod = input.pod;
    this.originals = readOriginals(input.annotations);
    for (const resource of UNDO_ANNOTATION in input.annotations ? (['memory', 'cpu'] as const) : []) {
      if (!admitsPod(this.pod, this.items, resource))
        this.attempt(resource, (container) => undone(container, this.originals, resource));
    }
  }

  get current(): PodSpec {
    return this.pod;
  }

  /** Changes one resource of each container that can take it, if the pod can take them all. Gives their names. */
  attempt(resource: Resource, change: (container: Container) => Container): string[] {
    const bounds = tightestBounds(this.items, 'Container', resource);
    const before: Container[] = [];
    const containers = this.pod.containers.map((container) => {
      const changed = change(container);
      if (!differsIn(resource, container, changed) || !admitsContainer(changed, bounds, resource)) return container;
      before.push(container);
      return changed;
    });
    const pod = { ...this.pod, containers };
    if (before.length === 0 || !admitsPod(pod, this.items, resource)) return [];
    this.pod = pod;
    if (sharesBudget(pod, this.items, resource)) {
      this.originals = { ...originalsOf(before, resource), ...this.originals };
      this.annotations[UNDO_ANNOTATION] = formatOriginals(this.originals);
    }
    return before.map(({ name }) => name);
  }

  /** Takes the memory of each container from `pod`, if the server would admit that. Nothing is kept to undo it. */
  replace(pod: PodSpec): void {
    const containers = this.pod.containers.map((container, index) => {
      const [before, wanted = container] = [this.input.pod.containers[index], pod.containers[index]];
      return wanted === before
        ? container
        : withAmounts(container, 'memory', wanted.requests.memory, wanted.limits.memory);
    });
    if (admitsPod({ ...this.pod, containers }, this.items, 'memory')) this.pod = { ...this.pod, containers };
  }

  finish(): Admission | undefined {
    const isChanged = this.pod.containers.some((container, index) => container !== this.input.pod.containers[index]);
    return isChanged ? { containers: this.pod.containers, annotations: this.annotations } : undefined;
  }
}

function differsIn(resource: Resource, a: Container, b: Container): boolean {
  return a.requests[resource] !== b.requests[resource] || a.limits[resource] !== b.limits[resource];
}
