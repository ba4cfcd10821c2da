import { knownKind } from './kinds.js';
import type { Workload } from './workload.js';

export interface LocalObjectRef {
  readonly kind: string;
  readonly name: string;
  readonly apiVersion?: string | undefined;
}

/** The kinds that another built-in kind makes, and how it names them: its own name, a dash, and a hash or a time. */
const GENERATED: ReadonlyMap<string, { readonly by: string; readonly suffix: RegExp }> = new Map([
  ['ReplicaSet', { by: 'Deployment', suffix: /-[a-z0-9]{1,10}$/ }],
  ['Job', { by: 'CronJob', suffix: /-\d{8,}$/ }],
]);

const namedOf = ({ kind, name, apiVersion }: LocalObjectRef): LocalObjectRef => ({
  kind,
  name,
  ...(apiVersion && { apiVersion }),
});
const keyOf = ({ kind, name }: LocalObjectRef): string => `${kind}/${name}`;

/** Who owns what in one namespace. It takes objects in any order, and keeps only their names. */
export class Owners {
  private readonly controllers = new Map<string, LocalObjectRef | undefined>();
  /** Deployments that pods name through their template hash, by the key of their ReplicaSet. */
  private readonly implied = new Map<string, LocalObjectRef>();

  add(workload: Workload): void {
    const { kind, controller, templateHash } = workload;
    if (kind !== 'Pod') {
      this.controllers.set(keyOf(workload), controller && namedOf(controller));
    } else if (controller?.kind === 'ReplicaSet' && templateHash && controller.name.endsWith(`-${templateHash}`)) {
      this.implied.set(keyOf(controller), {
        kind: 'Deployment',
        name: controller.name.slice(0, -templateHash.length - 1),
      });
    }
  }

  /** The workload that holds the pod's template: a Deployment rather than its ReplicaSet or its Pod. */
  workloadOf(object: LocalObjectRef & Partial<Pick<Workload, 'controller' | 'isMirror'>>): LocalObjectRef {
    // A mirror pod's controller is its Node, which nobody can edit to fix it.
    const { kind, name } = (object.kind === 'Pod' && !object.isMirror && object.controller) || object;
    return this.generatorOf({ kind, name }) ?? { kind, name };
  }

  /** The last in its chain of controllers, such as the custom resource above a StatefulSet; else the object itself. */
  topOwnerOf(object: LocalObjectRef & Partial<Pick<Workload, 'controller' | 'isMirror'>>): LocalObjectRef {
    let top = namedOf((!object.isMirror && object.controller) || object);
    // References in files can form a circle.
    for (const seen = new Set<string>(); !seen.has(keyOf(top));) {
      seen.add(keyOf(top));
      // A custom resource may share its kind and name with the workload that it makes.
      if (top.apiVersion !== undefined && knownKind(top.kind, top.apiVersion) === undefined) break;
      top = this.controllers.get(keyOf(top)) ?? this.generatorOf(top) ?? top;
    }
    return top;
  }

  private generatorOf(object: LocalObjectRef): LocalObjectRef | undefined {
    const generated = GENERATED.get(object.kind);
    if (generated === undefined) return undefined;
    if (this.controllers.has(keyOf(object))) {
      const controller = this.controllers.get(keyOf(object));
      const isGenerator =
        controller?.kind === generated.by || (object.kind === 'ReplicaSet' && controller?.kind === 'Rollout');
      return isGenerator ? { kind: controller.kind, name: controller.name } : undefined;
    }
    // A dump often leaves ReplicaSets and Jobs out.
    const guess = { kind: generated.by, name: object.name.replace(generated.suffix, '') };
    const isInSight = guess.name !== object.name && this.controllers.has(keyOf(guess));
    return this.implied.get(keyOf(object)) ?? (isInSight ? guess : undefined);
  }
}

export function isSame(a: LocalObjectRef, b: LocalObjectRef): boolean {
  return a.kind === b.kind && a.name === b.name;
}
