import { hasComponentDocuments } from '../../shared/core/kube/talos.js';
import { quote } from '../../shared/core/base/errors.js';
import { formatMemory } from '../../shared/core/kube/pod-metrics.js';
import { lacksUnit } from '../../shared/core/reserve/amounts.js';
import { largeThresholds } from '../../shared/core/reserve/calculate.js';
import { flagOf, type ReserveFlags } from './flags.js';
import type { Result } from './results.js';

/** For stderr: what is valid, but may not be what was meant. */
export function warningsFor(results: readonly Result[], flags: ReserveFlags): string[] {
  const warnings = results.flatMap((result) => [
    ...unknownSize(result, flags),
    ...missingUnits(result),
    ...wastefulThresholds(result),
    ...(flags.output === 'autoscaler' ? overpromises(result) : []),
  ]);
  return [...warnings.map((each) => `warning: ${each}`), ...(flags.output === 'talos' ? talosForm(flags) : [])];
}

export function subjectOf({ group }: Result): string {
  return group === undefined ? 'the node' : `node group ${quote(group)}`;
}

/** Such as "no known cpu" and "give --cpu, or --instance-type". */
export function missingSize({ group, reservation }: Result): { lack: string; fix: string } | undefined {
  const unknown = (['memory', 'cpu'] as const).filter((resource) => reservation[resource] === undefined);
  if (unknown.length === 0) return undefined;
  const [prefix, type] = group === undefined ? ['--', '--instance-type'] : ['resources.', 'instanceType'];
  return {
    lack: `no known ${unknown.join(' or ')}`,
    fix: `give ${unknown.map((resource) => prefix + resource).join(' and ')}, or ${type}`,
  };
}

function unknownSize(result: Result, { compare }: ReserveFlags): string[] {
  const missing = missingSize(result);
  if (missing === undefined) return [];
  return [
    `${subjectOf(result)} has ${missing.lack}, so the smallest reservation stands in and ` +
      `allocatable is left out${compare ? ', as is the comparison' : ''}; ${missing.fix}`,
  ];
}

function fieldOf({ group }: Result, name: string): string {
  return group === undefined ? flagOf(name) : `node group ${quote(group)}: kubelet.${name}`;
}

/** Such an override is a valid quantity, so it is passed on. */
function missingUnits(result: Result): string[] {
  return Object.entries(result.reservation.kubelet)
    .filter(([name, text]) => name.endsWith('Memory') && lacksUnit(text))
    .map(([name, text]) => `${fieldOf(result, name)} is ${text} bytes; add a unit if more was meant`);
}

function wastefulThresholds(result: Result): string[] {
  return largeThresholds(result.reservation).map(
    ({ name, text, amount }) =>
      `${fieldOf(result, name)} is ${text}, so pods are evicted with ${formatMemory(amount)} still free; ` +
      'give both thresholds as quantities, such as 2Gi and 4Gi',
  );
}

function overpromises(result: Result): string[] {
  const { group, reservation, knowsOverhead } = result;
  return [
    !knowsOverhead &&
      `${subjectOf(result)} has no kernel overhead, so the autoscaler is promised more memory than a real node has; ` +
        'give --kernel-overhead, which "headroom reserve --node NAME" measures',
    reservation.disk === undefined &&
      `${subjectOf(result)} has no known disk size, so ephemeral-disk is left out, and a pod that requests ` +
        `ephemeral storage cannot scale it up from zero; give ${group === undefined ? '--disk' : 'diskSize or --disk'}`,
  ].filter((each) => each !== false);
}

function talosForm({ talosVersion }: ReserveFlags): string[] {
  if (talosVersion === undefined)
    return [
      'notice: a configuration made by Talos 1.14 refuses this patch; --talos-version 1.14 prints its KubeletConfig document',
    ];
  return hasComponentDocuments(talosVersion)
    ? [
        'notice: a configuration kept from before Talos 1.14 has machine.kubelet, and takes the patch of --talos-version 1.13',
      ]
    : [];
}
