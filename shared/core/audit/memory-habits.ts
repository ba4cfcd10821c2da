import * as z from 'zod';
import { listOf, optional, quantitySchema } from '../objects.js';
import { max, ONE, type Quantity } from '../quantity.js';

/** What in a pod's spec depends on its memory limits, beyond the resources themselves. */
export interface MemoryHabits {
  readonly downwardReads: readonly DownwardRead[];
  readonly heaps: readonly { readonly container: string; readonly size: Quantity }[];
  /** The memory-backed emptyDirs that have no size. */
  readonly unsizedVolumes: readonly string[];
}

export interface DownwardRead {
  /** Whose resources are read, which need not be the reader's. */
  readonly container: string;
  readonly resource: string;
  /** The variable or the file. */
  readonly into: string;
}

const text = optional(z.string());
const resourceFieldRef = optional(z.object({ containerName: text, resource: z.string() }));
const downwardAPI = optional(z.object({ items: listOf(z.object({ path: z.string(), resourceFieldRef })) }));

const containerSchema = z.object({
  name: z.string(),
  command: listOf(z.unknown()),
  args: listOf(z.unknown()),
  env: listOf(
    z.object({ name: z.string(), value: optional(z.unknown()), valueFrom: optional(z.object({ resourceFieldRef })) }),
  ),
});

const volumeSchema = z.object({
  name: z.string(),
  emptyDir: optional(z.object({ medium: text, sizeLimit: optional(quantitySchema) })),
  downwardAPI,
  projected: optional(z.object({ sources: listOf(z.object({ downwardAPI })) })),
});

export const memoryHabitsSchema: z.ZodType<MemoryHabits> = z
  .object({
    initContainers: listOf(containerSchema),
    containers: listOf(containerSchema),
    volumes: listOf(volumeSchema),
  })
  .transform(({ initContainers, containers, volumes }) => {
    const all = [...initContainers, ...containers];
    return {
      downwardReads: [...all.flatMap(readsIntoVariables), ...volumes.flatMap(readsIntoFiles)],
      heaps: all.flatMap(heapOf),
      unsizedVolumes: volumes
        .filter(({ emptyDir }) => emptyDir?.medium === 'Memory' && !emptyDir.sizeLimit)
        .map(({ name }) => name),
    };
  });

function readsIntoVariables({ name, env }: z.infer<typeof containerSchema>): DownwardRead[] {
  return env.flatMap((variable) => {
    const ref = variable.valueFrom?.resourceFieldRef;
    return ref ? { container: ref.containerName || name, resource: ref.resource, into: variable.name } : [];
  });
}

function readsIntoFiles(volume: z.infer<typeof volumeSchema>): DownwardRead[] {
  return [volume, ...(volume.projected?.sources ?? [])]
    .flatMap((source) => source.downwardAPI?.items ?? [])
    .flatMap(({ path, resourceFieldRef: ref }) =>
      ref?.containerName ? { container: ref.containerName, resource: ref.resource, into: `the file ${path}` } : [],
    );
}

const HEAP_FLAG = /(?<![\w-])-(?:Xmx|XX:MaxHeapSize=)(\d{1,20})([kKmMgGtT]?)(?!\w)/g;
const HEAP_UNITS = ['', 'k', 'm', 'g', 't'];

/** The largest heap in sight: which of several flags the JVM ends up with depends on the image's scripts. */
function heapOf({ name, command, args, env }: z.infer<typeof containerSchema>): MemoryHabits['heaps'] {
  const size = [...command, ...args, ...env.map(({ value }) => value)]
    .flatMap((word) => (typeof word === 'string' ? [...word.matchAll(HEAP_FLAG)] : []))
    .map(([, digits = '', unit = '']) => BigInt(digits) * 1024n ** BigInt(HEAP_UNITS.indexOf(unit.toLowerCase())) * ONE)
    .reduce((largest, next) => max(largest, next), 0n);
  return size === 0n ? [] : [{ container: name, size }];
}
