import * as z from 'zod';
import { isRecord, type Parsed } from '../base/json.js';
import type { CustomKind, Shape } from './custom-kinds.js';
import { optional, quantitySchema } from './objects.js';
import { resourcesSchema } from './pod.js';
import { formatQuantity, Mi } from './quantity.js';
import { parseWorkload, type Workload } from './workload.js';

/** A pod, or a part of one, that a custom resource describes. */
export interface DescribedPod {
  readonly workload: Workload;
  /** The same as a Deployment's manifest, where it is a whole pod. */
  readonly manifest: object | undefined;
  /** False where it cannot prove that a pod would be refused. */
  readonly isCertain: boolean;
}

interface Found {
  readonly path: string;
  readonly value: unknown;
  readonly shape: Shape;
}

/** `known` is the kind's entry in the table. Without one, `spec` is searched, and what does not parse is passed over. */
export function describedPods(kind: string, object: unknown, known: CustomKind | undefined): Parsed<DescribedPod[]> {
  const { metadata, spec } = isRecord(object) ? object : {};
  const found =
    known?.paths.flatMap(([path, shape]) => follow(spec, 'spec', path.split('.'), shape)) ?? search(spec, 'spec');
  const pods: DescribedPod[] = [];
  for (const each of found) {
    const { path, shape } = each;
    const pod = podSpecOf(each);
    if (pod === undefined) continue;
    const manifest = { metadata, spec: { template: { spec: pod.spec } } };
    const parsed = parseWorkload('Deployment', manifest);
    if (!parsed.ok) {
      if (known === undefined) continue;
      return { ok: false, problem: `${path}: ${parsed.problem.replace(/^spec\.template\S* /, '')}` };
    }
    const workload = { ...parsed.value, kind, path, asks: pod.asks, isFragment: shape !== 'pod' };
    const isCertain = known === undefined ? shape === 'pod' : !known.unsure?.test(path);
    pods.push({ workload, manifest: shape === 'pod' ? manifest : undefined, isCertain });
  }
  return { ok: true, value: pods };
}

function childrenOf(value: unknown, path: string): [path: string, value: unknown, key: string][] {
  if (Array.isArray(value)) return value.map((item, index) => [`${path}[${index}]`, item, '']);
  return isRecord(value) ? Object.entries(value).map(([key, item]) => [`${path}.${key}`, item, key]) : [];
}

function follow(value: unknown, path: string, [step, ...rest]: readonly string[], shape: Shape): Found[] {
  if (step === undefined) return value === null || value === undefined ? [] : [{ path, value, shape }];
  return childrenOf(value, path)
    .filter(([, , key]) => step === '*' || key === step)
    .flatMap(([childPath, child]) => follow(child, childPath, rest, shape));
}

const wholePodSchema = z.object({
  containers: z.array(z.object({ name: z.string().regex(/^[a-z0-9][a-z0-9-]*$/), image: z.string() })).min(1),
});

function search(value: unknown, path: string): Found[] {
  if (isRecord(value) && wholePodSchema.safeParse(value).success) return [{ path, value, shape: 'pod' }];
  if (isRecord(value) && isRecord(value.requests) && 'memory' in value.requests)
    return [{ path, value, shape: 'resources' }];
  return childrenOf(value, path).flatMap(([childPath, child]) => search(child, childPath));
}

/** Knative needs no names, and a patch needs no `containers`. */
function named(containers: unknown): unknown {
  if (!Array.isArray(containers)) return containers ?? [];
  return containers.map((each: unknown, index) => (isRecord(each) ? { name: `${index}`, ...each } : each));
}

function podSpecOf({ value, shape }: Found): { spec: unknown; asks?: string } | undefined {
  if (shape === 'guest') return launcherOf(value);
  if (shape === 'resources') return { spec: { containers: [{ name: '', resources: value }] } };
  if (shape === 'containers') return { spec: { containers: named(value) } };
  return { spec: isRecord(value) ? { ...value, containers: named(value.containers) } : value };
}

const domainSchema = z.object({
  resources: optional(z.looseObject({ overcommitGuestOverhead: optional(z.boolean()) })),
  memory: optional(z.object({ guest: optional(quantitySchema), hugepages: z.unknown().optional() })),
});

/** KubeVirt adds its own processes and the page tables to the guest. This is a floor, so it invents no blocker. */
const LEAST_OVERHEAD = 100n * Mi;

/** A VM's pod requests the guest's memory, and has a limit only where the VM gives one. */
function launcherOf(value: unknown): { spec: unknown; asks: string } | undefined {
  const { resources, memory } = domainSchema.safeParse(value).data ?? {};
  const own = resourcesSchema.safeParse(resources).data;
  const guest = own?.requests.memory ?? memory?.guest;
  // Huge pages are a resource of their own.
  if (guest === undefined || own?.limits.memory !== undefined || memory?.hugepages) return undefined;
  const overhead = resources?.overcommitGuestOverhead ? 0n : LEAST_OVERHEAD + guest / 512n;
  return {
    spec: { containers: [{ name: '', resources: { requests: { memory: formatQuantity(guest + overhead) } } }] },
    asks: `it requests ${formatQuantity(guest)}${overhead === 0n ? '' : " plus KubeVirt's overhead"}`,
  };
}
