import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { Cluster, KubeObject } from '../../shared/cluster/cluster.js';
import { knownKind } from '../../shared/core/kube/kinds.js';
import { MemoryCluster } from '../../shared/cluster/memory-cluster.js';
import { readManagedLimitRange } from '../../shared/cluster/read.js';
import { IDENTITIES } from '../../shared/core/kube/identity.js';
import { defaultsOf } from '../../shared/core/kube/limit-range.js';
import { type PodSpec, podSpecSchema, withMemoryDefaults } from '../../shared/core/kube/pod.js';
import { CONTROL_PLANE, howToGet, locate } from '../control-plane/binaries.js';
import { ControlPlane } from '../control-plane/control-plane.js';
import { StandInKubelet } from '../control-plane/kubelet.js';
import { inCheckout, readManifests } from '../manifests.js';

/** The cluster that the demo plays on. */
export interface DemoCluster {
  readonly description: string;
  readonly cluster: Cluster;
  /** Where there is an API server, with controllers that create pods. */
  readonly kubeconfig: string | undefined;
  add(...objects: readonly KubeObject[]): Promise<void>;
  /** Creates a pod, and gives it as admission left it. */
  admit(pod: KubeObject): Promise<PodSpec>;
  close(): Promise<void>;
}

export async function openDemoCluster(inMemory: boolean): Promise<DemoCluster> {
  const binaries = inMemory ? undefined : locate(CONTROL_PLANE);
  if (binaries === undefined) return inMemoryCluster();
  const plane = await ControlPlane.start(binaries, { controllers: true });
  const cluster = new ApiCluster({ files: [plane.kubeconfig], context: undefined });
  await plane.admin.apply(...(await readManifests(inCheckout('examples/crds'))));
  const kubelet = await StandInKubelet.start(plane, { nodes: ['node-1', 'node-2'] });
  return {
    description:
      'a real etcd, kube-apiserver and kube-controller-manager on loopback, with a stand-in for the kubelets',
    cluster,
    kubeconfig: plane.kubeconfig,
    add: (...objects) => plane.admin.apply(...objects),
    admit: async (pod) => podSpecSchema.parse((await cluster.create('Pod', pod)).spec),
    close: () => (kubelet.stop(), cluster.close(), plane.stop()),
  };
}

function inMemoryCluster(): DemoCluster {
  const cluster = new MemoryCluster();
  return {
    description: `the in-memory cluster, so admission is computed, not observed. For a real API server: ${howToGet(CONTROL_PLANE)}`,
    cluster,
    kubeconfig: undefined,
    add(...objects) {
      for (const object of objects) {
        const kind = knownKind(object.kind, object.apiVersion);
        if (kind !== undefined) cluster.load(kind, object);
      }
      return Promise.resolve();
    },
    async admit(pod) {
      const spec = podSpecSchema.parse(pod.spec);
      const defaults = defaultsOf(
        await readManagedLimitRange(cluster, pod.metadata.namespace ?? '', IDENTITIES.headroom),
      );
      return defaults === undefined ? spec : withMemoryDefaults(spec, defaults);
    },
    close: () => Promise.resolve(),
  };
}
