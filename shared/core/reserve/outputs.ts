import { hasComponentDocuments, type TalosVersion } from '../kube/talos.js';
import { max, Mi } from '../kube/quantity.js';
import { inMebibytes, inMillicores } from './amounts.js';
import type { Reservation } from './calculate.js';

type Pairs = Readonly<Record<string, string>>;

interface KubeletFields {
  readonly systemReserved: Pairs;
  readonly kubeReserved: Pairs;
  readonly evictionHard: Pairs;
  readonly evictionSoft: Pairs;
  readonly evictionSoftGracePeriod: Pairs;
  readonly evictionMinimumReclaim: Pairs;
}

/** The result as JSON. */
export interface ReservationSummary extends KubeletFields {
  readonly autoscaler: { readonly memory?: string; readonly cpu?: string; readonly 'ephemeral-disk'?: string };
}

export const MANIFEST_FORMATS = ['kubeadm-list', 'kubeadm-map', 'kubelet', 'talos', 'autoscaler'] as const;
export type ManifestFormat = (typeof MANIFEST_FORMATS)[number];

const GRACE_PERIOD = '1m30s';
const ENFORCED = 'pods';
const TALOS_DISK = 256n * Mi;
/** Talos applies these only while `systemReserved` is empty. */
const TALOS_RESERVED = { pid: '100', 'ephemeral-storage': inMebibytes(TALOS_DISK) };
const HARD_DISK_PERCENT = 10n;
const AUTOSCALER_PREFIX = 'capacity.cluster-autoscaler.kubernetes.io/';

function kubeletFields({ kubelet }: Reservation): KubeletFields {
  const evictionSoft = {
    'memory.available': kubelet.evictionSoftMemory,
    'nodefs.available': '15%',
    'imagefs.available': '20%',
  };
  return {
    systemReserved: { memory: kubelet.systemReservedMemory, cpu: kubelet.systemReservedCpu },
    kubeReserved: { memory: kubelet.kubeReservedMemory, cpu: kubelet.kubeReservedCpu },
    evictionHard: {
      'memory.available': kubelet.evictionHardMemory,
      'nodefs.available': `${HARD_DISK_PERCENT}%`,
      'imagefs.available': '15%',
      'nodefs.inodesFree': '5%',
    },
    evictionSoft,
    evictionSoftGracePeriod: Object.fromEntries(Object.keys(evictionSoft).map((signal) => [signal, GRACE_PERIOD])),
    evictionMinimumReclaim: { 'memory.available': '256Mi' },
  };
}

/** Setting one hard threshold drops all of the kubelet's own, so whatever configures it must repeat every one. */
function fullKubeletFields(reservation: Reservation): KubeletFields {
  const fields = kubeletFields(reservation);
  return { ...fields, evictionHard: { ...fields.evictionHard, 'imagefs.inodesFree': '5%' } };
}

/** The autoscaler takes a template node's capacity for its allocatable, so allocatable is what it is told. */
function autoscalerCapacity({ memory, cpu, disk }: Reservation): ReservationSummary['autoscaler'] {
  return {
    ...(memory && { memory: inMebibytes(memory.allocatable) }),
    ...(cpu && { cpu: inMillicores(cpu.allocatable) }),
    ...(disk !== undefined && {
      'ephemeral-disk': inMebibytes(max(0n, disk - (disk * HARD_DISK_PERCENT) / 100n - TALOS_DISK)),
    }),
  };
}

export function summarizeReservation(reservation: Reservation): ReservationSummary {
  return { ...kubeletFields(reservation), autoscaler: autoscalerCapacity(reservation) };
}

/** The kubelet's flags, without their dashes. */
export function kubeletArguments(reservation: Reservation): Pairs {
  const fields = fullKubeletFields(reservation);
  const joined = (pairs: Pairs, operator = '='): string =>
    Object.entries(pairs)
      .map((pair) => pair.join(operator))
      .join(',');
  return {
    'system-reserved': joined(fields.systemReserved),
    'kube-reserved': joined(fields.kubeReserved),
    'eviction-hard': joined(fields.evictionHard, '<'),
    'eviction-soft': joined(fields.evictionSoft, '<'),
    'eviction-soft-grace-period': joined(fields.evictionSoftGracePeriod),
    'eviction-minimum-reclaim': joined(fields.evictionMinimumReclaim),
    'enforce-node-allocatable': ENFORCED,
  };
}

export function reservationManifest(format: ManifestFormat, reservation: Reservation, talos?: TalosVersion): object {
  const fields = fullKubeletFields(reservation);
  switch (format) {
    case 'kubeadm-list': {
      const list = Object.entries(kubeletArguments(reservation)).map(([name, value]) => ({ name, value }));
      return kubeadmManifest('v1beta4', list);
    }
    case 'kubeadm-map':
      return kubeadmManifest('v1beta3', kubeletArguments(reservation));
    case 'kubelet':
      return {
        apiVersion: 'kubelet.config.k8s.io/v1beta1',
        kind: 'KubeletConfiguration',
        ...fields,
        enforceNodeAllocatable: [ENFORCED],
      };
    case 'talos': {
      // No enforceNodeAllocatable, whose default is the same: Talos appends to lists, and a kubelet refuses a repeated entry.
      const config = { ...fields, systemReserved: { ...fields.systemReserved, ...TALOS_RESERVED } };
      return hasComponentDocuments(talos)
        ? { apiVersion: 'v1alpha1', kind: 'KubeletConfig', config }
        : { machine: { kubelet: { extraConfig: config } } };
    }
    case 'autoscaler': {
      // The autoscaler needs both of these, or neither.
      const capacity = reservation.memory && reservation.cpu ? Object.entries(autoscalerCapacity(reservation)) : [];
      const annotations = Object.fromEntries(capacity.map(([name, value]) => [AUTOSCALER_PREFIX + name, value]));
      return { metadata: { annotations } };
    }
  }
}

/** An InitConfiguration, since a JoinConfiguration is not valid without the secrets of a cluster. */
function kubeadmManifest(version: string, kubeletExtraArgs: object): object {
  return { apiVersion: `kubeadm.k8s.io/${version}`, kind: 'InitConfiguration', nodeRegistration: { kubeletExtraArgs } };
}
