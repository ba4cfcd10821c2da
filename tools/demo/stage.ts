import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { Cluster, KubeObject } from '../../shared/cluster/cluster.js';
import { knownKind } from '../../shared/cluster/kinds.js';
import { MemoryCluster } from '../../shared/cluster/memory-cluster.js';
import { readPolicies } from '../../shared/cluster/read.js';
import { defaultsOf } from '../../shared/core/limit-range.js';
import { type PodSpec, podSpecSchema, withMemoryDefaults } from '../../shared/core/pod.js';
import { CONTROL_PLANE, howToGet, locate } from '../control-plane/binaries.js';
import { ControlPlane } from '../control-plane/control-plane.js';
import { inCheckout, readManifests } from '../manifests.js';

/** The cluster that the demo plays on. */
export interface Stage {
  readonly description: string;
  readonly cluster: Cluster;
  /** Whether controllers create pods. */
  readonly hasControllers: boolean;
  add(...objects: readonly KubeObject[]): Promise<void>;
  /** Creates a pod, and gives it as admission left it. */
  admit(pod: KubeObject): Promise<PodSpec>;
  close(): Promise<void>;
}

export async function openStage(inMemory: boolean): Promise<Stage> {
  const binaries = inMemory ? undefined : locate(CONTROL_PLANE);
  if (binaries === undefined) return memoryStage();
  const plane = await ControlPlane.start(binaries, { controllers: true });
  const cluster = new ApiCluster({ files: [plane.kubeconfig], context: undefined });
  await plane.admin.apply(...(await readManifests(inCheckout('examples/crds'))));
  return {
    description: 'a real etcd, kube-apiserver and kube-controller-manager on loopback (no kubelet)',
    cluster,
    hasControllers: true,
    add: (...objects) => plane.admin.apply(...objects),
    admit: async (pod) => podSpecSchema.parse((await cluster.create('Pod', pod)).spec),
    close: () => (cluster.close(), plane.stop()),
  };
}

function memoryStage(): Stage {
  const cluster = new MemoryCluster();
  return {
    description: `the in-memory cluster, so admission is computed, not observed. For a real API server: ${howToGet(CONTROL_PLANE)}`,
    cluster,
    hasControllers: false,
    add(...objects) {
      for (const object of objects) {
        const kind = knownKind(object.kind, object.apiVersion);
        if (kind !== undefined) cluster.load(kind, object);
      }
      return Promise.resolve();
    },
    async admit(pod) {
      const spec = podSpecSchema.parse(pod.spec);
      const defaults = defaultsOf((await readPolicies(cluster, pod.metadata.namespace)).limitRanges[0]);
      return defaults === undefined ? spec : withMemoryDefaults(spec, defaults);
    },
    close: () => Promise.resolve(),
  };
}
