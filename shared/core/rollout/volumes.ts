// What would go with a pod. Each list here names what is known to be harmless, and anything else counts as a loss.
import * as z from 'zod';
import type { Labels } from '../kube/selector.js';

export const volumeSchema = z.looseObject({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
  hostPath: z.object({ path: z.string() }).optional(),
  csi: z.object({ readOnly: z.boolean().optional() }).optional(),
});
type Volume = z.infer<typeof volumeSchema>;

export const mountSchema = z.object({
  name: z.string(),
  mountPath: z.string(),
  mountPropagation: z.string().optional(),
});
type Mount = z.infer<typeof mountSchema>;

/** Volumes whose content outlives the pod, or is made anew for its successor. */
const LASTING = [
  ...['configMap', 'secret', 'downwardAPI', 'projected', 'image'],
  ...['persistentVolumeClaim', 'hostPath', 'nfs', 'iscsi', 'fc', 'cephfs', 'rbd'],
];
const SCRATCH_PATH = /^((\/var)?\/(tmp|run)|\/dev\/shm|.*[/._-]caches?)(\/|$)/;
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
/** What is mounted here belongs to the kernel, and no process serves it. */
const KERNEL_PATH = /^(\/sys|(\/var)?\/run\/netns)(\/|$)/;

/** The names of the volumes that end with the pod, and are not known to be scratch space. */
export function dataVolumes(volumes: readonly Volume[], mounts: readonly Mount[], annotations: Labels): string[] {
  if (annotations[SAFE_TO_EVICT] === 'true') return [];
  const declared = annotations[`${SAFE_TO_EVICT}-local-volumes`]?.split(',').map((name) => name.trim()) ?? [];
  const isScratch = (volume: string): boolean => {
    const paths = mounts.filter(({ name }) => name === volume).map(({ mountPath }) => mountPath);
    return paths.length > 0 && paths.every((path) => SCRATCH_PATH.test(path) && !path.includes('..'));
  };
  return volumes
    .filter((volume) => !LASTING.some((type) => type in volume) && !volume.csi?.readOnly)
    .map(({ name }) => name)
    .filter((name) => !declared.includes(name) && !isScratch(name));
}

/**
 * The host's path through which a pod may serve mounts to others. A privileged container reaches FUSE without naming it,
 * so any mount that propagates to the host counts. `mounts` are those of the containers that keep running.
 */
export function servedPath(volumes: readonly Volume[], mounts: readonly Mount[]): string | undefined {
  return volumes.find(({ name, hostPath }) => {
    if (hostPath === undefined || KERNEL_PATH.test(hostPath.path)) return false;
    const isFuse = hostPath.path === '/dev/fuse';
    return mounts.some((mount) => mount.name === name && (isFuse || mount.mountPropagation === 'Bidirectional'));
  })?.hostPath?.path;
}
