import type { KubeObject } from '../../shared/cluster/cluster.js';
import { nodeSchema } from '../../shared/core/kube/node.js';
import { isUnsafeTalos } from '../../shared/core/kube/talos.js';

export interface Watched {
  reset(objects: readonly KubeObject[]): void;
  update(object: KubeObject, exists: boolean): void;
}

/** The watched objects of one kind, by namespace and name. An object is parsed when a pod first needs it. */
export class Store<T> implements Watched {
  isSynced = false;
  private readonly byNamespace = new Map<string, Map<string, () => T>>();

  constructor(private readonly parse: (object: KubeObject) => T) {}

  get(namespace: string, name: string): T | undefined {
    return this.byNamespace.get(namespace)?.get(name)?.();
  }

  all(namespace: string): T[] {
    return [...(this.byNamespace.get(namespace)?.values() ?? [])].map((value) => value());
  }

  reset(objects: readonly KubeObject[]): void {
    this.byNamespace.clear();
    for (const object of objects) this.update(object, true);
    this.isSynced = true;
  }

  update(object: KubeObject, exists: boolean): void {
    const { namespace = '', name = '' } = object.metadata;
    const store = this.byNamespace.get(namespace) ?? new Map<string, () => T>();
    let value: T | undefined;
    if (exists) store.set(name, () => (value ??= this.parse(object)));
    else store.delete(name);
    if (store.size > 0) this.byNamespace.set(namespace, store);
    else this.byNamespace.delete(namespace);
  }
}

/** Nodes are large and change often, so only the names of those with an unsafe Talos are kept. */
export class UnsafeNodes implements Watched {
  private names: Set<string | undefined> | undefined;

  /** False too while the nodes are not known. */
  get areAllSafe(): boolean {
    return this.names?.size === 0;
  }

  reset(objects: readonly KubeObject[]): void {
    this.names = new Set();
    for (const object of objects) this.update(object, true);
  }

  update(node: KubeObject, exists: boolean): void {
    const isUnsafe = exists && isUnsafeTalos(nodeSchema.safeParse(node).data?.osImage);
    this.names?.[isUnsafe ? 'add' : 'delete'](node.metadata.name);
  }
}
