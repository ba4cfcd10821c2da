import * as z from 'zod';
import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { listOf, metadataSchema, optional } from '../../shared/core/kube/objects.js';
import type { ControlPlane } from './control-plane.js';

export interface KubeletOptions {
  readonly nodes: readonly string[];
  readonly osImage?: string;
  /** How long a pod takes to become Ready, and to stop. */
  readonly delayMs?: number;
  /** Set where the control plane runs the real one. */
  readonly hasScheduler?: boolean;
}

const containers = listOf(
  z.object({ name: z.string(), image: z.string(), resources: z.unknown(), restartPolicy: optional(z.string()) }),
);
const termSchema = z.object({ matchFields: listOf(z.object({ values: z.array(z.string()) })) });
const nodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: optional(z.object({ nodeSelectorTerms: z.array(termSchema) })),
});
const podSchema = z.object({
  metadata: metadataSchema.extend({ generation: optional(z.number()) }),
  spec: z.object({
    nodeName: optional(z.string()),
    affinity: optional(z.object({ nodeAffinity: optional(nodeAffinity) })),
    initContainers: containers,
    containers,
  }),
  status: z.object({ phase: z.string(), observedGeneration: optional(z.number()), startTime: optional(z.string()) }),
});
export type Pod = z.infer<typeof podSchema>;

/**
 * Stands in for the scheduler and every node's kubelet. It binds pods, reports them Ready with the resources of their
 * spec, and finishes their deletion. It runs nothing, and never finds a node full.
 */
export class StandInKubelet {
  /** Asked whenever it reports on a pod. */
  becomesReady: (pod: Pod) => boolean = () => true;
  /** Asked when a running pod's spec has changed. */
  appliesResize: (pod: Pod) => boolean = () => true;
  /** Asked before that. A pod that it names gets the condition PodResizePending. */
  findsInfeasible: (pod: Pod) => boolean = () => false;
  private readonly stopped = new AbortController();
  private readonly cluster: ApiCluster;
  /** The newest state of each pod that is due for a look. */
  private readonly due = new Map<string | undefined, Pod>();
  private bound = 0;

  private constructor(
    private readonly plane: ControlPlane,
    private readonly options: KubeletOptions,
  ) {
    this.cluster = new ApiCluster({ files: [plane.kubeconfig], context: undefined });
  }

  static async start(plane: ControlPlane, options: KubeletOptions): Promise<StandInKubelet> {
    for (const name of options.nodes) await registerNode(plane, name, options.osImage);
    const kubelet = new StandInKubelet(plane, options);
    void listAndWatch(
      kubelet.cluster,
      'Pod',
      {
        onSync: (objects) => objects.forEach((object) => kubelet.schedule(podSchema.parse(object))),
        onChange: ({ type, object }) => (type === 'DELETED' ? undefined : kubelet.schedule(podSchema.parse(object))),
        onError: () => undefined,
      },
      kubelet.stopped.signal,
    );
    return kubelet;
  }

  stop(): void {
    this.stopped.abort();
    this.cluster.close();
  }

  private schedule(pod: Pod): void {
    const { uid } = pod.metadata;
    const isWaiting = this.due.has(uid);
    this.due.set(uid, pod);
    if (isWaiting) return;
    const look = (): void => {
      const newest = this.due.get(uid) ?? pod;
      this.due.delete(uid);
      if (!this.stopped.signal.aborted) this.sync(newest).catch(() => this.due.has(uid) || this.schedule(newest));
    };
    setTimeout(look, pod.spec.nodeName === undefined ? 0 : (this.options.delayMs ?? 0)).unref();
  }

  /** Every write names the pod's uid, and one that comes too late is refused and forgotten. */
  private async sync(pod: Pod): Promise<unknown> {
    const { admin } = this.plane;
    const { namespace, name, uid, generation, deletionTimestamp } = pod.metadata;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    if (deletionTimestamp) return admin.send('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid } });
    if (pod.spec.nodeName === undefined && this.options.hasScheduler) return undefined;
    if (pod.spec.nodeName === undefined)
      return admin.send('POST', `${path}/binding`, { metadata: { name, uid }, target: { name: this.nodeFor(pod) } });
    const { phase, observedGeneration } = pod.status;
    const report = (status: object): Promise<unknown> =>
      admin.send('PATCH', `${path}/status`, { metadata: { uid }, status });
    const isResized = phase === 'Running' && observedGeneration !== generation;
    if (isResized && this.findsInfeasible(pod)) {
      const pending = { type: 'PodResizePending', status: 'True', reason: 'Infeasible', message: 'not on this node' };
      return report({ observedGeneration: generation, conditions: [{ type: 'Ready', status: 'True' }, pending] });
    }
    if (phase === 'Pending' || (isResized && this.appliesResize(pod)))
      return report(runningStatus(pod, this.becomesReady(pod)));
    return undefined;
  }

  /** A DaemonSet names the node in the pod's affinity. Other pods take turns. */
  private nodeFor({ spec }: Pod): string | undefined {
    const { nodes } = this.options;
    const [term] = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
    return term?.matchFields[0]?.values[0] ?? nodes[this.bound++ % nodes.length];
  }
}

async function registerNode({ admin }: ControlPlane, name: string, osImage = 'Talos (v1.13.6)'): Promise<void> {
  await admin.must('POST', '/api/v1/nodes', {
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux' } },
    status: {
      capacity: { cpu: '16', memory: '64Gi', pods: '250' },
      allocatable: { cpu: '15', memory: '62Gi', pods: '250' },
      conditions: [{ type: 'Ready', status: 'True' }],
      nodeInfo: { osImage },
    },
  });
  // Admission taints a new node as not ready, and the controller that would lift that does not run.
  await admin.must('PATCH', `/api/v1/nodes/${name}`, { spec: { taints: null } });
}

function runningStatus({ metadata, spec, status }: Pod, ready: boolean): object {
  const now = new Date().toISOString();
  const startTime = status.startTime ?? now;
  const statusOf = ({ name, image, resources }: Pod['spec']['containers'][number], runs: boolean): object => ({
    name,
    image,
    resources,
    ready,
    state: runs ? { running: { startedAt: startTime } } : { terminated: { exitCode: 0, reason: 'Completed' } },
  });
  return {
    phase: 'Running',
    startTime,
    observedGeneration: metadata.generation,
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: now }],
    initContainerStatuses: spec.initContainers.map((each) => statusOf(each, each.restartPolicy === 'Always')),
    containerStatuses: spec.containers.map((each) => statusOf(each, true)),
  };
}
