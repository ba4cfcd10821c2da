import { isCovered } from '../kube/coverage.js';
import type { Node } from '../kube/node.js';
import type { Controller } from './controller.js';
import type { RolloutPod } from './pod.js';

export type Nodes = ReadonlyMap<string | undefined, Node>;

/** What is amiss in a group of pods. */
export interface Trouble {
  readonly why: string;
  /** Where the cause is a pod that is starting or stopping, and so may pass by itself: since when. */
  readonly settlingSince: number | undefined;
}

export function isUp(node: Node | undefined): boolean {
  return node !== undefined && node.isReady !== false && !node.isUnreachable;
}

/** A pod goes on reading Ready for a while after its node has died. */
export function isLive(pod: RolloutPod, nodes: Nodes): boolean {
  return pod.isReady && isUp(nodes.get(pod.node));
}

/** A pod in a crash loop reads Ready between two crashes. This is the kubelet's longest back-off. */
const STEADY_AFTER_MS = 300_000;

export function isFlapping(pod: RolloutPod, now: number): boolean {
  return pod.isCrashLooping || now - pod.lastRestart < STEADY_AFTER_MS;
}

/** Whether it has started under a limit, and is not Ready. */
export function isAiling(pod: RolloutPod): boolean {
  return !pod.isReady && !pod.isTerminating && pod.reportsResources && isCovered(pod);
}

export function unreliable(pods: readonly RolloutPod[], nodes: Nodes, now: number): Trouble | undefined {
  const down = pods.filter((pod) => !isLive(pod, nodes) || isFlapping(pod, now));
  const [first] = down;
  if (first === undefined) return undefined;
  // This is what a step leaves behind when its run is killed.
  const isSettling = down.every((pod) => !pod.isReady && (pod.isTerminating || (isCovered(pod) && pod.restarts === 0)));
  const dead = first.isReady ? `on ${first.node}, which is not Ready` : 'not Ready';
  const state = isLive(first, nodes) ? 'up for less than five minutes since it crashed' : dead;
  return {
    why: `Pod ${first.name} is ${first.isTerminating ? 'being deleted' : state}.`,
    settlingSince: isSettling ? Math.min(...down.map(({ changedAt }) => changedAt)) : undefined,
  };
}

/** A pod that is missing cannot say that it is not Ready, and one too many means that an update is under way. */
export function miscounted(workload: {
  controller?: Controller;
  replicas: readonly RolloutPod[];
}): Trouble | undefined {
  const { controller, replicas } = workload;
  if (controller?.replicas === undefined || replicas.length === controller.replicas) return undefined;
  const isSurplus = replicas.length > controller.replicas;
  if (isSurplus && controller.kind === 'DaemonSet') return undefined;
  return {
    why: `${controller.kind} ${controller.name} wants ${controller.replicas} and has ${replicas.length} pods.`,
    settlingSince: isSurplus ? Math.max(...replicas.map(({ changedAt }) => changedAt)) : undefined,
  };
}
