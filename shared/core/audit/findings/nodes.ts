import { shellCommand } from '../../explain.js';
import { formatQuantity, Mi, type Quantity } from '../../quantity.js';
import { isEnabled, type Settings } from '../../settings.js';
import type { Node } from '../node.js';
import { handlerOf, isAtLeast, talosVersionOf } from '../talos.js';
import type { Victim } from '../victims.js';
import { type Advice, type Finding, finding } from './rules.js';

/** Allocatable lacks this much, the kubelet's default hard eviction threshold, even where nothing is reserved. */
const DEFAULT_EVICTION = 100n * Mi;

/** Talos's own static pods, and their keys under `cluster` in the machine configuration. */
const CONTROL_PLANE = new Map([
  ['kube-apiserver', 'apiServer'],
  ['kube-controller-manager', 'controllerManager'],
  ['kube-scheduler', 'scheduler'],
]);

export function nodeFindings(node: Node, victimsAfter: readonly Victim[], settings: Settings): Finding[] {
  const subject = { namespace: '', kind: 'Node', name: node.name };
  const { killsZeroScore, isAbsent } = handlerOf(node.osImage);
  const [first] = victimsAfter;
  const findings: Finding[] = [];
  if (killsZeroScore) {
    findings.push(
      finding('talos-kills-zero-score', subject, {
        message:
          `${node.name} runs ${node.osImage}, where a limit makes no promise: once no pod scores above zero, ` +
          'the OOM handler kills any cgroup, the kubelet and etcd included.',
        mend: 'Upgrade to Talos 1.12.9, or to 1.13.4 or later, before the last pod there gets a limit.',
      }),
    );
  }
  if (first?.static && !isAbsent && isEnabled(settings)) {
    const message = `${first.name} would be the first victim on ${node.name}: no LimitRange reaches a static pod.`;
    const advice = howToLimit(node, victimsAfter, settings.limit);
    const mend = `${killsZeroScore ? 'Upgrade Talos first. ' : ''}${advice.mend}`;
    findings.push(finding('static-pod-first-victim', { ...first, kind: 'Pod' }, { message, ...advice, mend }));
  }
  const reservation = missingReservation(node);
  if (reservation !== undefined) findings.push(finding('no-kubelet-reservation', subject, reservation));
  return findings;
}

/** Patches every control-plane pod without a limit, or the next of them would take the first one's place. */
function howToLimit(node: Node, victims: readonly Victim[], limit: Quantity): Omit<Advice, 'message'> {
  const memory = formatQuantity(limit);
  const keys = victims.map((victim) => (victim.static ? controlPlaneKey(victim) : undefined));
  if (keys[0] === undefined)
    return {
      mend: `Set resources.limits.memory: ${memory} on its containers under machine.pods in the machine configuration.`,
    };

  const cluster = Object.fromEntries(
    keys.flatMap((key) => (key ? [[key, { resources: { limits: { memory } } }]] : [])),
  );
  const version = talosVersionOf(node.osImage);
  const newer =
    version && isAtLeast(version, 14)
      ? ' Where a component has a document of its own, such as KubeSchedulerConfig, set resources.limits.memory there.'
      : '';
  const patch = JSON.stringify({ cluster });
  return {
    mend: `Limit it in the machine configuration, one node at a time, since the patch restarts it.${newer}`,
    command: shellCommand('talosctl', 'patch', 'machineconfig', '--nodes', node.address ?? node.name, '--patch', patch),
  };
}

function controlPlaneKey({ namespace, name }: Victim): string | undefined {
  return namespace === 'kube-system' ? [...CONTROL_PLANE].find(([pod]) => name.startsWith(`${pod}-`))?.[1] : undefined;
}

function missingReservation({ name, capacity, allocatable }: Node): Advice | undefined {
  if (!capacity.memory || allocatable.memory === undefined) return undefined;
  const hugePages = Object.entries(capacity)
    .filter(([resource]) => resource.startsWith('hugepages-'))
    .reduce((sum, [, amount]) => sum + amount, 0n);
  if (capacity.memory - hugePages - allocatable.memory > DEFAULT_EVICTION) return undefined;
  const size = [
    '--memory',
    formatQuantity((capacity.memory / Mi) * Mi),
    ...(capacity.cpu ? ['--cpu', formatQuantity(capacity.cpu)] : []),
  ];
  return {
    message: `${name} offers pods all its memory but the eviction threshold, so they can starve the kubelet and the runtime.`,
    mend: "Set the kubelet's systemReserved and kubeReserved.",
    command: shellCommand('headroom', 'reserve', ...size),
  };
}
