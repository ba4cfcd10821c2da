import type { Node } from '../../kube/node.js';
import { isLimitFree } from '../../kube/pod.js';
import { ceilDiv, formatQuantity, Gi, max, ONE, type Quantity } from '../../kube/quantity.js';
import { shellCommand } from '../../base/shell.js';
import type { Defaults } from '../../kube/defaults.js';
import { hasComponentDocuments, talosVersionOf } from '../../kube/talos.js';
import { type PodOnNode, requestOf, type Victim } from '../../analysis/victims.js';
import type { Advice } from './rules.js';

type Fix = Omit<Advice, 'message'>;

/** Talos's own static pods, with the key under `cluster` and the document that configure each. */
const CONTROL_PLANE = [
  { pod: 'kube-apiserver', key: 'apiServer', kind: 'KubeAPIServerConfig' },
  { pod: 'kube-controller-manager', key: 'controllerManager', kind: 'KubeControllerManagerConfig' },
  { pod: 'kube-scheduler', key: 'scheduler', kind: 'KubeSchedulerConfig' },
];

/** Stands in for the memory of a node that does not report it. */
const ASSUMED_NODE = 16n * Gi;

/** The default of Talos 1.14, which watches the system's and the runtime's cgroups alone. */
const TRIGGER = [
  'multiply_qos_vectors(d_qos_memory_full_total, {System: 8.0, Podruntime: 4.0}) > 3000.0',
  'multiply_qos_vectors(qos_memory_full_avg10, {System: 1.0, Podruntime: 1.0}) > 5.0',
  'time_since_trigger > duration("5s")',
].join(' && ');

/** Talos appends to lists, so no patch here holds one, and applying it twice changes nothing. */
function patchCommand({ address, name }: Node, patches: readonly object[]): string {
  const flags = patches.flatMap((patch) => ['--patch', JSON.stringify(patch)]);
  return shellCommand('talosctl', 'patch', 'machineconfig', '--nodes', address ?? name, ...flags);
}

export function narrowTrigger(node: Node): Fix {
  return {
    mend:
      'Give it the trigger of Talos 1.14, which watches only the system and the runtime. ' +
      "The patch replaces a trigger of your own; the audit cannot read the node's OOMConfig.",
    command: patchCommand(node, [{ apiVersion: 'v1alpha1', kind: 'OOMConfig', triggerExpression: TRIGGER }]),
  };
}

/** For a node whose first victim is static. */
export function limitStaticPods(
  node: Node,
  victims: readonly [Victim, ...Victim[]],
  pods: readonly PodOnNode[],
  defaults: Defaults,
): Fix {
  const specOf = ({ namespace, name }: Victim): PodOnNode['now'] | undefined =>
    pods.find(({ source }) => source.namespace === namespace && source.name === name)?.now;
  const limitOf = (victim: Victim): string => {
    const spec = specOf(victim);
    return safeLimit(node, defaults, max(BigInt(victim.memoryBytes) * ONE, spec && requestOf(spec)));
  };
  const version = talosVersionOf(node.osImage);
  const [first] = victims;
  if (componentOf(first) === undefined) {
    const place = hasComponentDocuments(version)
      ? 'in its KubeStaticPodConfig, or under machine.pods where the configuration predates Talos 1.14'
      : 'under machine.pods in the machine configuration';
    const bare = specOf(first)?.containers.filter((each) => isLimitFree(each) && each.requests.memory === undefined);
    const request = bare?.length
      ? ` Also set resources.requests.memory: ${formatQuantity(defaults.request)} on ` +
        `${bare.map(({ name }) => name).join(', ')}, or the limit becomes the request and the pod may not fit.`
      : '';
    return { mend: `Set resources.limits.memory: ${limitOf(first)} on its containers ${place}.${request}` };
  }

  // All of them at once, or the next would take the first one's place. Talos gives each a request of its own.
  const components = victims.flatMap((victim) => {
    const component = componentOf(victim);
    return component ? { ...component, resources: { limits: { memory: limitOf(victim) } } } : [];
  });
  const keys = { cluster: Object.fromEntries(components.map(({ key, resources }) => [key, { resources }])) };
  const fix =
    'Limit it in the machine configuration, one node at a time, since the patch restarts it. ' +
    (node.capacity.memory === undefined
      ? "The node's size is not known, so check that each limit is well above what the pod uses at its peak."
      : "No limit is below the node's memory, so none can kill its pod.");
  if (!hasComponentDocuments(version)) {
    const unknown = version ? '' : ' The patch is for Talos before 1.14, and for a configuration kept from then.';
    return { mend: fix + unknown, command: patchCommand(node, [keys]) };
  }
  const documents = components.map(({ kind, resources }) => ({ apiVersion: 'v1alpha1', kind, resources }));
  return {
    mend: `${fix} A configuration kept from before Talos 1.14 has no such documents, and takes this patch instead: ${JSON.stringify(keys)}`,
    command: patchCommand(node, documents),
  };
}

/** Any limit hides a pod from the handler, and a measurement misses the peaks. So it is one that the pod cannot reach. */
function safeLimit({ capacity }: Node, { limit }: Defaults, need: Quantity): string {
  return formatQuantity(ceilDiv(max(limit, capacity.memory ?? ASSUMED_NODE, 4n * need), Gi) * Gi);
}

function componentOf(victim: Victim): (typeof CONTROL_PLANE)[number] | undefined {
  if (!victim.static || victim.namespace !== 'kube-system') return undefined;
  return CONTROL_PLANE.find(({ pod }) => victim.name.startsWith(`${pod}-`));
}
