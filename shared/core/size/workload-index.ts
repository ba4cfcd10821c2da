import type { WorkloadGroup } from '../analysis/workload-group.js';
import { groupBy } from '../base/group-by.js';
import { objectKey } from '../kube/object-ref.js';
import type { LocalObjectRef } from '../kube/owners.js';
import type { History } from './history.js';

/** Kubernetes cuts a generated name here, and then adds five characters. */
const LONGEST_BASE = 58;

/** What a controller adds to its own name to name a pod. The longest remaining name comes first. */
const SUFFIXES: readonly { readonly suffix: RegExp; readonly fits: (kind: string) => boolean }[] = [
  { suffix: /$/, fits: (kind) => kind === 'Pod' },
  { suffix: /-\d+$/, fits: (kind) => !['Pod', 'Deployment', 'DaemonSet', 'CronJob'].includes(kind) },
  { suffix: /-[a-z0-9]{5}$/, fits: (kind) => !['Pod', 'Deployment', 'StatefulSet', 'CronJob'].includes(kind) },
  { suffix: /-\d{8,}-[a-z0-9]{5}$/, fits: (kind) => kind === 'CronJob' },
  { suffix: /-[a-z0-9]{1,10}-[a-z0-9]{5}$/, fits: (kind) => kind === 'Deployment' || kind === 'Rollout' },
];

/** Says which of today's workloads a pod belongs to, also where the pod is gone. */
export class WorkloadIndex {
  private readonly byPod = new Map<string, WorkloadGroup>();
  private readonly byName: ReadonlyMap<string, readonly WorkloadGroup[]>;
  private readonly owners: ReadonlyMap<string, LocalObjectRef>;

  constructor(
    private readonly groups: readonly WorkloadGroup[],
    owners: History['owners'] = [],
  ) {
    for (const group of groups) for (const { name } of group.pods) this.byPod.set(`${group.namespace}/${name}`, group);
    this.byName = groupBy(groups, ({ namespace, name }) => `${namespace}/${name}`);
    this.owners = new Map(owners.map((each) => [objectKey(each), each.owner]));
  }

  /** Empty where its workload is known to be gone, and undefined where nothing tells. A name may fit several. */
  of(namespace: string, pod: string): readonly WorkloadGroup[] | undefined {
    const living = this.byPod.get(`${namespace}/${pod}`);
    return living ? [living] : (this.byOwner(namespace, pod) ?? this.bySuffix(namespace, pod));
  }

  private named(namespace: string, name: string, fits: (kind: string) => boolean): WorkloadGroup[] {
    return this.byName.get(`${namespace}/${name}`)?.filter(({ kind }) => fits(kind)) ?? [];
  }

  private byOwner(namespace: string, pod: string): WorkloadGroup[] | undefined {
    const controller = this.owners.get(objectKey({ namespace, kind: 'Pod', name: pod }));
    if (controller === undefined) return undefined;
    const maker = this.owners.get(objectKey({ namespace, ...controller }));
    const found = [controller, maker ?? []]
      .flat()
      .flatMap(({ kind, name }) => this.named(namespace, name, (each) => each === kind));
    // A store may keep the owners of pods, and drop those of ReplicaSets and Jobs.
    const mayHaveMaker = maker === undefined && ['ReplicaSet', 'Job'].includes(controller.kind);
    return found.length === 0 && mayHaveMaker ? [...(this.bySuffix(namespace, pod) ?? [])] : found;
  }

  private bySuffix(namespace: string, pod: string): WorkloadGroup[] | undefined {
    const matches = SUFFIXES.filter(({ suffix }) => suffix.test(pod))
      .map(({ suffix, fits }) => this.named(namespace, pod.replace(suffix, ''), fits))
      .find(({ length }) => length > 0);
    return matches ?? (pod.length > LONGEST_BASE ? this.byCutName(namespace, pod.slice(0, LONGEST_BASE)) : undefined);
  }

  private byCutName(namespace: string, base: string): WorkloadGroup[] | undefined {
    const fits = ({ name }: WorkloadGroup): boolean =>
      `${name}-`.startsWith(base) || (base.startsWith(`${name}-`) && !/-./.test(base.slice(name.length + 1)));
    const found = this.groups.filter((each) => each.namespace === namespace && fits(each));
    return found.length === 0 ? undefined : found;
  }
}
