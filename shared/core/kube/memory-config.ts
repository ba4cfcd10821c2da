import * as z from 'zod';
import { listOf, optional, quantitySchema } from './objects.js';
import { isLimitFree, type PodSpec } from './pod.js';
import type { Quantity } from './quantity.js';
import { type HeapSetting, heapSettingsIn, largest } from './heap.js';
import { isRecord } from '../base/json.js';

/** What in a pod's spec depends on its memory limits, beyond the resources themselves. */
export interface MemoryConfig {
  readonly downwardReads: readonly DownwardRead[];
  /** Each container's largest -Xmx. */
  readonly heaps: readonly { readonly container: string; readonly size: Quantity }[];
  /** The memory-backed emptyDirs that have no size. */
  readonly unsizedVolumes: readonly string[];
  /** Those other than -Xmx. */
  readonly heapSettings?: readonly (HeapSetting & { readonly container: string })[];
  readonly configMapReads?: readonly ConfigMapRead[];
  readonly sizedVolumes?: readonly SizedVolume[];
  readonly runtimeClass?: string | undefined;
}

/** Variables that a container takes from a ConfigMap. */
export interface ConfigMapRead {
  readonly container: string;
  readonly configMap: string;
  /** Undefined where it takes every key. */
  readonly key: string | undefined;
  /** The variable, or the prefix of them all. */
  readonly into: string;
}

/** A memory-backed emptyDir. */
export interface SizedVolume {
  readonly name: string;
  readonly size: Quantity;
  /** The containers that mount it for writing. */
  readonly writers: readonly string[];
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
const configMapKeyRef = optional(z.object({ name: text, key: z.string() }));

const containerSchema = z.object({
  name: z.string(),
  command: listOf(z.unknown()),
  args: listOf(z.unknown()),
  env: listOf(
    z.object({
      name: z.string(),
      value: optional(z.unknown()),
      valueFrom: optional(z.object({ resourceFieldRef, configMapKeyRef })),
    }),
  ),
  envFrom: listOf(z.object({ prefix: text, configMapRef: optional(z.object({ name: text })) })),
  volumeMounts: listOf(z.object({ name: z.string(), readOnly: optional(z.boolean()) })),
});

const volumeSchema = z.object({
  name: z.string(),
  emptyDir: optional(z.object({ medium: text, sizeLimit: optional(quantitySchema) })),
  downwardAPI,
  projected: optional(z.object({ sources: listOf(z.object({ downwardAPI })) })),
});

/** An audit keeps one config for every pod of a cluster, and most of its lists are empty. */
const NONE: readonly never[] = [];
const orNone = <T>(items: readonly T[]): readonly T[] => (items.length === 0 ? NONE : items);

export const memoryConfigSchema: z.ZodType<MemoryConfig> = z
  .object({
    initContainers: listOf(containerSchema),
    containers: listOf(containerSchema),
    volumes: listOf(volumeSchema),
    runtimeClassName: text,
  })
  .transform(({ initContainers, containers, volumes, runtimeClassName }) => {
    const all = [...initContainers, ...containers];
    const settings = all.flatMap(heapSettingsOf);
    const inMemory = volumes.filter(({ emptyDir }) => emptyDir?.medium === 'Memory');
    const writersOf = (volume: string): string[] =>
      all
        .filter((each) => each.volumeMounts.some(({ name, readOnly }) => name === volume && !readOnly))
        .map(({ name }) => name);
    return {
      downwardReads: orNone([...all.flatMap(readsIntoVariables), ...volumes.flatMap(readsIntoFiles)]),
      heaps: orNone(
        all.flatMap(({ name }) => {
          const heap = largest(settings.filter(({ container, flag }) => container === name && flag === '-Xmx'));
          return heap ? { container: name, size: heap.amount } : [];
        }),
      ),
      heapSettings: orNone(settings.filter(({ flag }) => flag !== '-Xmx')),
      configMapReads: orNone(all.flatMap(readsOfConfigMaps)),
      unsizedVolumes: orNone(inMemory.filter(({ emptyDir }) => !emptyDir?.sizeLimit).map(({ name }) => name)),
      sizedVolumes: orNone(
        inMemory.flatMap(({ name, emptyDir }) =>
          emptyDir?.sizeLimit ? { name, size: emptyDir.sizeLimit, writers: writersOf(name) } : [],
        ),
      ),
      runtimeClass: runtimeClassName || undefined,
    };
  });

/** Every harmful effect of a default leaves one of these in a pod's spec. Looking for them is far cheaper than parsing it. */
const SIGNS = /^(?:Memory|GOMEMLIMIT)$|-Xm[sx]|HeapSize=|--max[-_]old/;

function hasSign(value: unknown): boolean {
  if (typeof value === 'string') return SIGNS.test(value);
  if (Array.isArray(value)) return value.some(hasSign);
  if (!isRecord(value)) return false;
  for (const key in value) if (key === 'resourceFieldRef' || hasSign(value[key])) return true;
  return false;
}

export function mayDependOnLimits(spec: unknown): boolean {
  const { containers, initContainers, volumes, runtimeClassName } = isRecord(spec) ? spec : {};
  const runsSign = (each: unknown): boolean => isRecord(each) && [each.command, each.args, each.env].some(hasSign);
  const inAny = (list: unknown): boolean => Array.isArray(list) && list.some(runsSign);
  return runtimeClassName !== undefined || inAny(containers) || inAny(initContainers) || hasSign(volumes);
}

/** Undefined for a pod spec that no default could harm in these ways. */
export function configAtRisk(spec: unknown): MemoryConfig | undefined {
  return mayDependOnLimits(spec) ? memoryConfigSchema.safeParse(spec).data : undefined;
}

/** Drops the ConfigMaps of containers that have a limit, so that they are neither kept nor fetched. */
export function forLimitFree(config: MemoryConfig, { containers }: PodSpec): MemoryConfig {
  if (!config.configMapReads?.length) return config;
  const names = containers.filter(isLimitFree).map(({ name }) => name);
  return {
    ...config,
    configMapReads: orNone(config.configMapReads.filter(({ container }) => names.includes(container))),
  };
}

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

function readsOfConfigMaps({ name: container, env, envFrom }: z.infer<typeof containerSchema>): ConfigMapRead[] {
  return [
    ...envFrom.flatMap(({ prefix = '', configMapRef: ref }) =>
      ref?.name ? { container, configMap: ref.name, key: undefined, into: prefix } : [],
    ),
    ...env.flatMap(({ name, valueFrom }) => {
      const ref = valueFrom?.configMapKeyRef;
      return ref?.name ? { container, configMap: ref.name, key: ref.key, into: name } : [];
    }),
  ];
}

function heapSettingsOf({
  name,
  command,
  args,
  env,
}: z.infer<typeof containerSchema>): NonNullable<MemoryConfig['heapSettings']> {
  return [
    ...[...command, ...args].flatMap((word) => heapSettingsIn(word)),
    ...env.flatMap((variable) => heapSettingsIn(variable.value, variable.name)),
  ].map((setting) => ({ ...setting, container: name }));
}
