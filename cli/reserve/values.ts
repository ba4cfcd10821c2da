import { InputError, quote } from '../../shared/core/errors.js';
import { isRecord, parseWith } from '../../shared/core/json.js';
import { describeReserveProblem } from '../../shared/core/reserve/input.js';
import { type NodeGroup, readNodeGroups } from '../../shared/core/reserve/node-groups.js';
import { KERNEL_OVERHEAD_ANNOTATION, releaseSchema } from '../../shared/core/reserve/release.js';
import { describeProblem, type Document } from '../../shared/files/document.js';
import { kindOf } from './documents.js';
import { overrideFlags, type ReserveFlags } from './flags.js';

export interface FileGroup extends NodeGroup {
  /** `file:line` of a field, by its dotted path within the group. */
  locate(field: string): string;
}

/** One set of node groups: a HelmRelease, or all the plain values together. */
interface Source {
  readonly title: string;
  readonly nodeGroups: unknown;
  readonly kernelOverhead?: string | undefined;
  locate(path: readonly string[]): string;
}

/** The node groups of `-f`, with the flags laid over them. Several releases put their names before their groups'. */
export function groupsIn(documents: readonly Document[], flags: ReserveFlags): FileGroup[] {
  const sources = [...valuesSource(documents), ...documents.flatMap(releaseSource)];
  const groups = sources.flatMap((source) => {
    const read = readNodeGroups(source.nodeGroups, flags.kernelOverhead ?? source.kernelOverhead);
    if (!read.ok) throw new InputError(`${source.locate([])}: ${describeReserveProblem(read.problem)}`);
    return read.groups.map((group): FileGroup => ({
      ...group,
      name: sources.length > 1 ? `${source.title}/${group.name}` : group.name,
      input: { ...group.input, kubelet: withFlags(group.input.kubelet, flags) },
      locate: (field) => source.locate([group.name, ...field.split('.')]),
    }));
  });
  if (groups.length === 0) {
    throw new InputError(
      `no node groups in ${flags.filename?.join(', ')}; give Helm values with nodeGroups, or a HelmRelease with spec.values.nodeGroups`,
    );
  }
  return pick(groups, flags.group);
}

function withFlags(kubelet: unknown, flags: ReserveFlags): unknown {
  const written = kubelet ?? {};
  return isRecord(written) || written === '' ? { ...(written || {}), ...overrideFlags(flags) } : written;
}

function pick(groups: FileGroup[], wanted: string | undefined): FileGroup[] {
  const picked = groups.filter(({ name }) => wanted === undefined || name === wanted);
  if (picked.length === 0) {
    const names = groups.map(({ name }) => quote(name)).join(', ');
    throw new InputError(`--group is ${quote(wanted ?? '')}: there is no such node group; pick one of ${names}`);
  }
  const seen = new Set<string>();
  for (const group of picked) {
    if (seen.has(group.name))
      throw new InputError(
        `${group.locate('')}: node group ${quote(group.name)} is given twice; name each release once`,
      );
    seen.add(group.name);
  }
  return picked;
}

function releaseSource(document: Document): Source[] {
  if (kindOf(document) !== 'HelmRelease') return [];
  const { file } = document;
  const parsed = parseWith(releaseSchema, document.value);
  if (!parsed.ok)
    throw new InputError(
      describeProblem({ file, line: document.lineOf(), message: `not a valid HelmRelease: ${parsed.problem}` }),
    );
  const { metadata, nodeGroups } = parsed.value;
  if (nodeGroups === undefined) return [];
  return [
    {
      title: [metadata.namespace, metadata.name].filter(Boolean).join('/'),
      nodeGroups,
      kernelOverhead: metadata.annotations[KERNEL_OVERHEAD_ANNOTATION],
      locate: (path) => `${file}:${document.lineOf(['spec', 'values', 'nodeGroups', ...path])}`,
    },
  ];
}

function valuesSource(documents: readonly Document[]): Source[] {
  const layers = documents.filter(({ value }) => valueAt(value, ['nodeGroups']) !== undefined);
  const nodeGroups = layers.map(({ value }) => valueAt(value, ['nodeGroups'])).reduce(merge, undefined);
  const [first] = layers;
  if (first === undefined || nodeGroups === null) return [];
  const locate = (inGroups: readonly string[]): string => {
    const path = ['nodeGroups', ...inGroups];
    const layer = layers.findLast(({ value }) => valueAt(value, path) !== undefined);
    return layer ? `${layer.file}:${layer.lineOf(path)}` : locate(inGroups.slice(0, -1));
  };
  return [{ title: 'values', nodeGroups, locate }];
}

function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce(
    (parent, key) => (isRecord(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined),
    value,
  );
}

/** As Helm layers its `-f` files: maps merge, and anything else replaces. */
function merge(base: unknown, over: unknown): unknown {
  if (!isRecord(base) || !isRecord(over)) return over === undefined ? base : over;
  const keys = new Set([...Object.keys(base), ...Object.keys(over)]);
  return Object.fromEntries([...keys].map((key) => [key, merge(valueAt(base, [key]), valueAt(over, [key]))]));
}
