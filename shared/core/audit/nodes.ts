import type { Settings } from '../settings/settings.js';
import { compareText } from '../base/text.js';
import { nodeFindings } from './findings/nodes.js';
import type { Finding } from './findings/rules.js';
import { groupBy } from '../base/group-by.js';
import { isControlPlane, type Node, unseenNode } from '../kube/node.js';
import type { PodSource } from '../analysis/pod-source.js';
import type { AuditedNode } from './report.js';
import { oomHandlerOf } from '../kube/talos.js';
import { type PodUsage, toBytes } from '../kube/pod-metrics.js';
import { isOrderUnknown, type PodOnNode, rankVictims } from '../analysis/victims.js';
import { evictionOrder, kernelOrder } from '../analysis/killers.js';
import type { ExposedPod } from './findings/exposure.js';

export function auditNodes(
  known: readonly Node[],
  podsOnNodes: readonly (PodOnNode & ExposedPod)[],
  measure: (pod: PodSource) => PodUsage | undefined,
  settings: Settings,
): { rows: AuditedNode[]; findings: Finding[] } {
  const podsOn = groupBy(podsOnNodes, ({ source }) => source.node);
  const nodes = new Map(known.map((node) => [node.name, node]));
  for (const name of podsOn.keys()) if (name !== undefined && !nodes.has(name)) nodes.set(name, unseenNode(name));

  const ranked = [...nodes.values()]
    .sort((a, b) => compareText(a.name, b.name))
    .map((node) => {
      const handler = oomHandlerOf(node.osImage);
      const here = podsOn.get(node.name) ?? [];
      const victimsNow = rankVictims(here, 'now', handler, measure);
      const victimsAfter = rankVictims(here, 'after', handler, measure);
      const runsOut = handler.killsZeroScore && (victimsNow.length === 0 || victimsAfter.length === 0);
      const unmeasured = here.filter(({ exposure }) => exposure.unmeasured).length;
      const row: AuditedNode = {
        name: node.name,
        osImage: node.osImage,
        ...(node.capacity.memory !== undefined && { memoryBytes: toBytes(node.capacity.memory) }),
        ...((isControlPlane(node) || here.some(({ source }) => isApiServer(source))) && { controlPlane: true }),
        ordering: handler.ordering,
        note: handler.note,
        killers: {
          ...(!handler.isAbsent && { talos: victimsNow.map(({ namespace, name }) => ({ namespace, pod: name })) }),
          eviction: evictionOrder(here),
          kernel: kernelOrder(here, node),
        },
        ...(unmeasured > 0 && { unmeasured }),
        victimsNow,
        victimsAfter,
        ...(isOrderUnknown(victimsNow) && { orderUnknown: true }),
        ...(runsOut && { killsAnyCgroup: victimsNow.length === 0 ? 'now' : 'after' }),
      };
      return { row, findings: nodeFindings(node, row, settings) };
    });
  return { rows: ranked.map(({ row }) => row), findings: ranked.flatMap(({ findings }) => findings) };
}

function isApiServer({ isMirror, name }: PodSource): boolean {
  return isMirror === true && name.startsWith('kube-apiserver-');
}
