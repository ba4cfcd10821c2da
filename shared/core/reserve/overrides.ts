import { quote } from '../base/errors.js';
import { ONE } from '../kube/quantity.js';
import { type Amount, type AmountReader, readCpuOverride, readMemory, readShare } from './amounts.js';
import { type Field, Fields, isAmount } from './fields.js';
import { isUnset, mapSchema, notAMap, type Override, OVERRIDES, type Problem, unknownFields } from './input.js';

export type Overrides = Readonly<Record<Override, Field>>;

const percent = (number: bigint): Amount => ({ text: `${number}%`, value: number * ONE, isPercentage: true });
export const DEFAULT_HARD = percent(7n);
export const DEFAULT_SOFT = percent(10n);

/** Makes every check that does not need the size of the node. */
export function readOverrides(fields: Fields, kubelet: unknown): Overrides {
  const given = isUnset(kubelet) ? {} : mapSchema.safeParse(kubelet).data;
  if (given === undefined) fields.problems.push(notAMap('kubelet', kubelet, '{kubeReservedMemory: 512Mi}'));
  else fields.problems.push(...unknownFields(given, OVERRIDES, 'kubelet.'));

  const read = (name: Override, reader: AmountReader): Field => fields.read(`kubelet.${name}`, given?.[name], reader);
  const overrides: Overrides = {
    systemReservedMemory: read('systemReservedMemory', readMemory),
    kubeReservedMemory: read('kubeReservedMemory', readMemory),
    systemReservedCpu: read('systemReservedCpu', readCpuOverride),
    kubeReservedCpu: read('kubeReservedCpu', readCpuOverride),
    evictionHardMemory: read('evictionHardMemory', readShare),
    evictionSoftMemory: read('evictionSoftMemory', readShare),
  };
  compareThresholds(fields, overrides);
  return overrides;
}

/** What is wrong with these overrides on any node. */
export function overrideProblems(kubelet: unknown): Problem[] {
  const fields = new Fields();
  readOverrides(fields, kubelet);
  return fields.problems;
}

function compareThresholds(fields: Fields, { evictionHardMemory, evictionSoftMemory }: Overrides): void {
  const [hard, soft] = [evictionHardMemory ?? DEFAULT_HARD, evictionSoftMemory ?? DEFAULT_SOFT];
  if (!isAmount(hard) || !isAmount(soft)) return;
  // The blame goes to a threshold that was written, rather than to a default.
  const [field, own, other] =
    evictionHardMemory === undefined
      ? ['kubelet.evictionSoftMemory', soft, `the default hard threshold ${quote(hard.text)}`]
      : [
          'kubelet.evictionHardMemory',
          hard,
          `the ${evictionSoftMemory ? '' : 'default '}soft threshold ${quote(soft.text)}`,
        ];
  if (hard.isPercentage !== soft.isPercentage) {
    const message = `it cannot be compared with ${other}; write both as percentages or both as quantities`;
    fields.refuse(field, own.text, { reason: 'MixedThresholds', message });
  } else if (hard.value >= soft.value) {
    const order = own === hard ? 'below' : 'above';
    const message = `it must be ${order} ${other}, so that soft eviction comes first; change one of them`;
    fields.refuse(field, own.text, { reason: 'HardNotBelowSoft', message });
  }
}
