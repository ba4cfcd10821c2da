import type { Node } from '../../kube/node.js';
import { shellCommand } from '../../base/shell.js';
import { measuresClasses, oomHandlerOf, talosVersionOf } from '../../kube/talos.js';
import type { Advice } from './rules.js';

type Fix = Omit<Advice, 'message'>;

/** The default of Talos 1.14, which watches the system's and the runtime's cgroups alone. */
const TRIGGER = [
  'multiply_qos_vectors(d_qos_memory_full_total, {System: 8.0, Podruntime: 4.0}) > 3000.0',
  'multiply_qos_vectors(qos_memory_full_avg10, {System: 1.0, Podruntime: 1.0}) > 5.0',
  'time_since_trigger > duration("5s")',
].join(' && ');

/** Talos's default ranking, but for static pods. Only their cgroups are named by 32 hexadecimal digits without dashes. */
const RANKING =
  'memory_max.hasValue() || path.matches("/pod[0-9a-f]{32}$") ? 0.0 : ' +
  '{Besteffort: 1.0, Burstable: 0.5, Guaranteed: 0.0, Podruntime: 0.0, System: 0.0}[class] * double(memory_current.orValue(0u))';

export function narrowTrigger(node: Node, hasStaticVictim: boolean): Fix {
  const advice = 'Give it the trigger of Talos 1.14, which watches only the system and the runtime.';
  return oomConfigFor(node, advice, hasStaticVictim);
}

/** For a version that kills nothing with a score of zero. */
export function spareStaticPods(node: Node): Fix {
  const unknown = talosVersionOf(node.osImage) ? '' : ' First check that it runs Talos 1.12.9, or 1.13.4 or later.';
  return oomConfigFor(
    node,
    `Give the node a ranking in which every static pod scores zero. Nothing restarts.${unknown}`,
    true,
  );
}

/** A patch resets the expression that it leaves out, so each one holds all that the node should have. */
function oomConfigFor({ osImage, address, name }: Node, advice: string, hasStaticVictim: boolean): Fix {
  const { firesOnPodPressure, killsZeroScore } = oomHandlerOf(osImage);
  const patch = JSON.stringify({
    apiVersion: 'v1alpha1',
    kind: 'OOMConfig',
    ...(firesOnPodPressure && measuresClasses(talosVersionOf(osImage)) && { triggerExpression: TRIGGER }),
    ...(hasStaticVictim && !killsZeroScore && { cgroupRankingExpression: RANKING }),
  });
  return {
    mend: `${advice} The patch replaces a trigger and a ranking of your own; the audit cannot read the node's OOMConfig.`,
    command: shellCommand('talosctl', 'patch', 'machineconfig', '--nodes', address ?? name, '--patch', patch),
  };
}
