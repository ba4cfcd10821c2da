import { shellCommand } from '../../base/shell.js';
import { formatQuantity, Mi } from '../../kube/quantity.js';
import { isEnabled, type Settings } from '../../settings/settings.js';
import { hugePagesOf, type Node } from '../../kube/node.js';
import type { AuditedNode } from '../report.js';
import { measuresClasses, oomHandlerOf, talosVersionOf, UPGRADE } from '../../kube/talos.js';
import { isFirstKnown } from '../../analysis/victims.js';
import { type Advice, type Finding, finding } from './rules.js';
import { spareStaticPods, narrowTrigger } from './talos-patches.js';

/** Allocatable lacks this much, the kubelet's default hard eviction threshold, even where nothing is reserved. */
const DEFAULT_EVICTION = 100n * Mi;

export function nodeFindings(node: Node, row: AuditedNode, settings: Settings): Finding[] {
  const subject = { namespace: '', kind: 'Node', name: node.name };
  const { killsZeroScore, firesOnPodPressure } = oomHandlerOf(node.osImage);
  const [first] = row.victimsAfter;
  const findings: Finding[] = [];
  if (killsZeroScore) findings.push(finding('talos-kills-zero-score', subject, zeroScore(row)));
  if (firesOnPodPressure && (killsZeroScore || row.victimsNow.length > 0))
    findings.push(finding('talos-fires-on-pod-pressure', subject, podPressure(node, row)));
  if (first?.static && isEnabled(settings)) {
    const verb = isFirstKnown(row.victimsAfter, row) ? 'would' : 'may';
    const message = `${first.name} ${verb} be the first victim on ${node.name}: no LimitRange reaches a static pod.`;
    // There the patch could take the last victim away, and so put etcd in its place.
    const fix = killsZeroScore
      ? { mend: `${UPGRADE} first. The audit then prints the patch that spares it.` }
      : spareStaticPods(node);
    findings.push(finding('static-pod-first-victim', { ...first, kind: 'Pod' }, { message, ...fix }));
  }
  const reservation = missingReservation(node);
  if (reservation !== undefined) findings.push(finding('no-kubelet-reservation', subject, reservation));
  return findings;
}

function zeroScore({ name, osImage, killsAnyCgroup }: AuditedNode): Advice {
  const state = {
    now: ' That is so now: no pod without a limit is seen there.',
    after: ' That would be so after the restarts.',
  };
  return {
    message:
      `${name} runs ${osImage}, where a limit makes no promise: once no pod scores above zero, ` +
      `the OOM handler kills any cgroup, the kubelet and etcd included.${killsAnyCgroup ? state[killsAnyCgroup] : ''}`,
    mend: `${UPGRADE}${killsAnyCgroup === 'now' ? '' : ', before the last pod there gets a limit'}.`,
  };
}

function podPressure(node: Node, { victimsNow }: AuditedNode): Advice {
  return {
    message:
      `${node.name} runs ${node.osImage}, whose OOM handler also fires on a mostly free node, ` +
      'when pods thrash inside their own limits. It then kills another pod, which relieves nothing.',
    ...(measuresClasses(talosVersionOf(node.osImage))
      ? narrowTrigger(
          node,
          victimsNow.some((each) => each.static),
        )
      : { mend: `${UPGRADE}. This version cannot tell whose pressure it is, so no OOMConfig helps.` }),
  };
}

function missingReservation({ name, capacity, allocatable }: Node): Advice | undefined {
  if (!capacity.memory || allocatable.memory === undefined) return undefined;
  if (capacity.memory - hugePagesOf({ capacity }) - allocatable.memory > DEFAULT_EVICTION) return undefined;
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
