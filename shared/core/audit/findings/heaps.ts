import { formatQuantity, ONE, type Quantity } from '../../kube/quantity.js';
import type { Defaults } from '../../kube/defaults.js';
import { type HeapSetting, heapSettingsIn, largest } from '../../kube/heap.js';
import type { MemoryConfig } from '../../kube/memory-config.js';
import { formatMemory } from '../../kube/pod-metrics.js';
import type { JudgedPod, Lookups } from './judged-pod.js';
import { type Advice, asWarning, type Finding, finding } from './rules.js';

interface Located extends HeapSetting {
  readonly configMap?: string;
}

/** A flag in the pod's spec is a blocker already. These need a ConfigMap or a node to be seen. */
export function hiddenHeaps({ group, limitFree, config }: JudgedPod, { limit }: Defaults, lookups: Lookups): Finding[] {
  return limitFree.flatMap(({ name }) => {
    const settings = settingsOf(name, config, lookups);
    const inSpec = settings.filter(({ configMap }) => configMap === undefined);
    if (tooLarge(name, inSpec, limit)) return [];
    const advice = tooLarge(name, settings, limit) ?? shrunk(name, settings, limit, lookups);
    return advice ? asWarning(finding('heap-above-default', group, { container: name, ...advice })) : [];
  });
}

function settingsOf(name: string, config: MemoryConfig, lookups: Lookups): Located[] {
  const own = <T extends { readonly container: string }>(all: readonly T[] = []): T[] =>
    all.filter(({ container }) => container === name);
  return [
    ...own(config.heaps).map(({ size }): Located => ({ flag: '-Xmx', amount: size })),
    ...own(config.heapSettings),
    ...own(config.configMapReads).flatMap(({ configMap, key, into }) =>
      [...(lookups.configMap(configMap)?.data ?? [])]
        .filter(([each]) => key === undefined || each === key)
        .flatMap(([each, value]) => heapSettingsIn(value, key === undefined ? into + each : into))
        .map((setting) => ({ ...setting, configMap })),
    ),
  ];
}

function tooLarge(container: string, settings: readonly Located[], limit: Quantity): Advice | undefined {
  const heap = largest(settings.filter(({ flag }) => flag !== '-XX:MaxRAMPercentage'));
  // A runtime needs memory beside its heap, so a heap of exactly the limit is too large as well.
  if (heap === undefined || heap.amount < limit) return undefined;
  return {
    message:
      `Container ${container} lets its heap grow to ${formatQuantity(heap.amount)} (${describe(heap)}), which does ` +
      `not fit the default limit of ${formatQuantity(limit)}.`,
    mend: `Give it a memory limit of its own above the heap, or lower ${describe(heap)}.`,
  };
}

/** Without a limit the JVM takes its percentage of the node. It ignores the percentage beside -Xmx. */
function shrunk(
  container: string,
  settings: readonly Located[],
  limit: Quantity,
  lookups: Lookups,
): Advice | undefined {
  const share = largest(settings.filter(({ flag }) => flag === '-XX:MaxRAMPercentage'));
  if (share === undefined || settings.some(({ flag }) => flag === '-Xmx')) return undefined;
  const node = lookups.largestNode();
  const memory = node?.capacity.memory;
  if (node === undefined || memory === undefined || memory <= limit) return undefined;
  const heapIn = (total: Quantity): string => formatMemory((total * share.amount) / (100n * ONE));
  return {
    message:
      `Container ${container} sizes its heap by ${describe(share)}. On node ${node.name} the heap would fall from ` +
      `${heapIn(memory)} to ${heapIn(limit)} under the default limit of ${formatQuantity(limit)}.`,
    mend: `Give it a memory limit of its own: ${formatMemory(memory)} keeps the heap as it is.`,
  };
}

function describe({ flag, configMap }: Located): string {
  return configMap === undefined ? flag : `${flag} in ConfigMap ${configMap}`;
}
