import * as z from 'zod';
import type { Guest } from './guest.js';

const bytes = z.string().regex(/^\d+$/).transform(Number);
const lineSchema = z
  .tuple([z.string(), z.union([z.literal('max'), bytes]), bytes])
  .transform(([path, memoryMax, memoryCurrent]) => ({
    path: `/sys/fs/cgroup/kubepods/${path}`,
    uid: path.replace(/^.*pod/, ''),
    qos: /^(besteffort|burstable)\//.exec(path)?.[1] ?? 'guaranteed',
    memoryMax,
    memoryCurrent,
  }));

export type PodCgroup = z.infer<typeof lineSchema>;

// A cgroup may go between the listing and the reading.
const LIST = `cd /sys/fs/cgroup/kubepods && for pod in pod* */pod*; do
  if { read max <$pod/memory.max && read current <$pod/memory.current; } 2>/dev/null; then echo $pod $max $current; fi
done`;

export async function podCgroups(guest: Guest): Promise<PodCgroup[]> {
  const lines = (await guest.run(LIST)).split('\n').filter((line) => line !== '');
  return lines.map((line) => lineSchema.parse(line.split(' ')));
}

/**
 * A stand-in for the OOM handler of Talos 1.13.9, which shares no code with the audit's ranking. A cgroup scores only
 * without memory.max. The lowest class with a score loses its largest cgroup, and no other class ever scores.
 */
export function talosVictims(cgroups: readonly PodCgroup[]): PodCgroup[] {
  const scoring = cgroups
    .filter(({ memoryMax, memoryCurrent }) => memoryMax === 'max' && memoryCurrent > 0)
    .sort((a, b) => b.memoryCurrent - a.memoryCurrent);
  return ['besteffort', 'burstable'].flatMap((wanted) => scoring.filter(({ qos }) => qos === wanted));
}
