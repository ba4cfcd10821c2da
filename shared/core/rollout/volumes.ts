// What would go with a pod. Each list here names what is known to be harmless, and anything else counts as a loss.
// The mounts are those of the containers that keep running: what an init container writes, it writes again.
import type { Labels } from '../kube/selector.js';
import type { Mount, Volume } from '../kube/pod-fields.js';

/** Volumes whose content outlives the pod, or is made anew for its successor. */
const LASTING = [
  ...['configMap', 'secret', 'downwardAPI', 'projected', 'image'],
  ...['persistentVolumeClaim', 'hostPath', 'nfs', 'iscsi', 'fc', 'cephfs', 'rbd'],
];
const SCRATCH_PATH = /^((\/var)?\/(tmp|run)|\/dev\/shm|.*[/._-]caches?)(\/|$)/;
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
/** What is mounted here belongs to the kernel, and no process serves it. */
const KERNEL_PATH = /^(\/sys|(\/var)?\/run\/netns)(\/|$)/;

const isScratchPath = (path: string): boolean => SCRATCH_PATH.test(path) && !path.includes('..');

/** The names of the volumes that end with the pod, and are not known to be scratch space. */
export function dataVolumes(volumes: readonly Volume[], mounts: readonly Mount[], annotations: Labels): string[] {
  if (annotations[SAFE_TO_EVICT] === 'true') return [];
  const declared = annotations[`${SAFE_TO_EVICT}-local-volumes`]?.split(',').map((name) => name.trim()) ?? [];
  const isScratch = (volume: string): boolean => {
    const own = mounts.filter(({ name }) => name === volume);
    return own.length > 0 && own.every(({ readOnly, mountPath }) => readOnly || isScratchPath(mountPath));
  };
  return volumes
    .filter((volume) => !LASTING.some((type) => type in volume) && !volume.csi?.readOnly)
    .map(({ name }) => name)
    .filter((name) => !declared.includes(name) && !isScratch(name));
}

/** The node's own files, which a pod reads or tends and does not take along. */
const SYSTEM_PATH = /^\/(proc|sys|dev|etc|var\/log)(\/|$)/;

/** The host's folders that it may keep data in, which a successor on another node would not find. */
export function hostData(volumes: readonly Volume[], mounts: readonly Mount[]): string[] {
  return volumes.flatMap(({ name, hostPath }) => {
    if (hostPath === undefined || /Socket|Device/.test(hostPath.type ?? '')) return [];
    const isWritten = mounts.some((mount) => mount.name === name && !mount.readOnly);
    return isWritten && !SYSTEM_PATH.test(hostPath.path) && !isScratchPath(hostPath.path) ? hostPath.path : [];
  });
}

/**
 * The host's path through which a pod may serve mounts to others. A privileged container reaches FUSE without naming it,
 * so any mount that propagates to the host counts.
 */
export function servedPath(volumes: readonly Volume[], mounts: readonly Mount[]): string | undefined {
  return volumes.find(({ name, hostPath }) => {
    if (hostPath === undefined || KERNEL_PATH.test(hostPath.path)) return false;
    const isFuse = hostPath.path === '/dev/fuse';
    return mounts.some((mount) => mount.name === name && (isFuse || mount.mountPropagation === 'Bidirectional'));
  })?.hostPath?.path;
}
