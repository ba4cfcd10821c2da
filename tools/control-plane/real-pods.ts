import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { type KubeObject, kubeObjectSchema } from '../../shared/cluster/cluster.js';
import type { ControlPlane } from './control-plane.js';

const INIT_CONTAINERS = ['config', 'mount-cgroup', 'apply-sysctl', 'mount-bpf', 'clean-state', 'install-binaries'];
const VOLUMES = ['run', 'bpf-maps', 'host-proc', 'cgroup', 'cni-path', 'modules', 'tmp'];
const COPIES_PER_TRANSACTION = 50;

function container(name: string, memory?: string): object {
  return {
    name,
    image: `example.invalid/network/agent:v1.18.2@sha256:${'5e'.repeat(32)}`,
    command: ['sh', '-ec', `cp /usr/bin/${name} /host/bin/${name} && nsenter --mount=/host/proc/1/ns/mnt ${name}`],
    env: [
      { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
      ...['CGROUP_ROOT', 'BIN_PATH', 'SERVICE_HOST', 'SERVICE_PORT'].map((key) => ({
        name: key,
        value: '/opt/net/bin',
      })),
    ],
    resources: memory === undefined ? {} : { requests: { cpu: '100m', memory } },
    securityContext: { capabilities: { add: ['NET_ADMIN', 'SYS_ADMIN', 'SYS_PTRACE'], drop: ['ALL'] } },
    volumeMounts: VOLUMES.map((volume) => ({ name: volume, mountPath: `/host/${volume}` })),
  };
}

function statusOf(name: string, time: string): object {
  const containerID = `containerd://${'c3'.repeat(32)}`;
  const ended = { terminated: { exitCode: 0, reason: 'Completed', startedAt: time, finishedAt: time, containerID } };
  return {
    name,
    containerID,
    state: name === 'agent' ? { running: { startedAt: time } } : ended,
    ready: true,
    restartCount: 0,
    image: 'example.invalid/network/agent:v1.18.2',
    imageID: `example.invalid/network/agent@sha256:${'5e'.repeat(32)}`,
    volumeMounts: VOLUMES.map((volume) => ({ name: volume, mountPath: `/host/${volume}` })),
  };
}

/** Creates a pod like a CNI agent's: six init containers, managedFields and a status, which come to 25 KB of JSON. */
export async function createRealPod(
  { admin }: ControlPlane,
  namespace: string,
  name: string,
  memory = '128Mi',
): Promise<KubeObject> {
  const path = `/api/v1/namespaces/${namespace}/pods`;
  const time = '2026-01-01T00:00:00Z';
  await admin.must('POST', `${path}?fieldManager=kube-controller-manager`, {
    metadata: { name, labels: { app: 'agent', 'controller-revision-hash': '7d9f8c6b5' } },
    spec: {
      nodeName: 'node-1',
      initContainers: INIT_CONTAINERS.map((each) => container(each)),
      containers: [container('agent', memory)],
      volumes: VOLUMES.map((volume) => ({ name: volume, hostPath: { path: `/var/lib/${volume}` } })),
    },
  });
  const types = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
  const status = {
    phase: 'Running',
    conditions: types.map((type) => ({ type, status: 'True', lastTransitionTime: time })),
    initContainerStatuses: INIT_CONTAINERS.map((each) => statusOf(each, time)),
    containerStatuses: [statusOf('agent', time)],
  };
  return kubeObjectSchema.parse(await admin.must('PATCH', `${path}/${name}/status?fieldManager=kubelet`, { status }));
}

const rangeSchema = z.object({ kvs: z.tuple([z.object({ value: z.string() })]) });

/** Fills a namespace with such pods. All but the first are copied inside etcd, which is fifty times as fast. */
export async function fillWithRealPods(plane: ControlPlane, namespace: string, amount: number): Promise<void> {
  const nameOf = (index: number): string => `agent-${String(index).padStart(6, '0')}`;
  const keyOf = (index: number): string => btoa(`/registry/pods/${namespace}/${nameOf(index)}`);
  const call = async (path: string, body: object): Promise<unknown> => {
    const response = await fetch(`${plane.etcd}/v3/kv/${path}`, { method: 'POST', body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`etcd answered ${response.status}: ${await response.text()}`);
    return response.json();
  };
  const { uid = '' } = (await createRealPod(plane, namespace, nameOf(0))).metadata;
  const stored = atob(rangeSchema.parse(await call('range', { key: keyOf(0) })).kvs[0].value);
  for (let from = 1; from < amount; from += COPIES_PER_TRANSACTION) {
    const success = Array.from({ length: Math.min(COPIES_PER_TRANSACTION, amount - from) }, (_, offset) => {
      // The new name and uid are as long as the old, so the protobuf stays whole.
      const value = btoa(stored.replace(nameOf(0), nameOf(from + offset)).replace(uid, randomUUID()));
      return { requestPut: { key: keyOf(from + offset), value } };
    });
    await call('txn', { success });
  }
  // From the watch cache, which must have caught up before a list is asked of it.
  const last = `/api/v1/namespaces/${namespace}/pods/${nameOf(amount - 1)}?resourceVersion=0`;
  while ((await plane.admin.send('GET', last)).status === 404) await sleep(100);
}
