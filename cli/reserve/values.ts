import { InputError, quote } from '../../shared/core/base/errors.js';
import { isRecord, parseWith } from '../../shared/core/base/json.js';
import { describeReserveProblem } from '../../shared/core/reserve/input.js';
import { type NodeGroup, readNodeGroups } from '../../shared/core/reserve/node-groups.js';
import { groupIn, isPoolValues } from '../../shared/core/reserve/pool.js';
import {
  describeMove,
  KERNEL_OVERHEAD_ANNOTATION,
  movedGroups,
  type Release,
  releaseSchema,
} from '../../shared/core/reserve/release.js';
import { describeProblem, type Document } from '../../shared/files/document.js';
import { tell } from '../output/terminal.js';
import { kindOf } from './documents.js';
import { overrideFlags, type ReserveFlags } from './flags.js';
import { type ValuesFrom, valuesFromIn } from './values-from.js';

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
  const sources = [...valuesSource(documents), ...releaseSources(documents)];
  const groups = sources.flatMap((source) => {
    const read = readNodeGroups(source.nodeGroups, flags.kernelOverhead ?? source.kernelOverhead);
    if (!read.ok) throw new InputError(`${source.locate([])}: ${describeReserveProblem(read.problem)}`);
    return read.groups.map((group): FileGroup => ({
      ...group,
      name: sources.length > 1 ? `${source.title}/${group.name}` : group.name,
      input: { ...group.input, kubelet: withFlags(group.input.kubelet, flags), disk: flags.disk ?? group.input.disk },
      diskField: flags.disk === undefined ? group.diskField : 'disk',
      locate: (field) => source.locate([group.name, ...field.split('.')]),
    }));
  });
  if (groups.length === 0) {
    throw new InputError(
      `no node groups in ${flags.filename?.join(', ')}; give Helm values or a HelmRelease with nodeGroups, or those of a kubernetes-nodes pool`,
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

function releaseSources(documents: readonly Document[]): Source[] {
  const valuesFromOf = valuesFromIn(documents);
  const found = documents
    .filter((each) => kindOf(each) === 'HelmRelease')
    .map((document) => ({ document, release: parseRelease(document, valuesFromOf(document)) }));
  const pools = found.map(({ release }) => release).filter(({ pool }) => pool);
  return found.flatMap(({ document, release }) => {
    const { metadata, nodeGroups, pool } = release;
    const locate: Source['locate'] = (path) =>
      `${document.file}:${document.lineOf(['spec', 'values', ...(pool ? path.slice(1) : ['nodeGroups', ...path])])}`;
    const moved = movedGroups(release, pools);
    for (const [group, name] of moved) tell(`notice: ${locate([group])}: ${describeMove(group, name)}`);
    const own = isRecord(nodeGroups) ? Object.entries(nodeGroups).filter(([group]) => !moved.has(group)) : undefined;
    if (nodeGroups === undefined || own?.length === 0) return [];
    return {
      title: [metadata.namespace, metadata.name].filter(Boolean).join('/'),
      nodeGroups: own ? Object.fromEntries(own) : nodeGroups,
      kernelOverhead: metadata.annotations[KERNEL_OVERHEAD_ANNOTATION],
      locate,
    };
  });
}

function parseRelease(document: Document, { layers, unread }: ValuesFrom): Release {
  const values = [...layers, valueAt(document.value, ['spec', 'values'])].reduce(merge, undefined);
  const parsed = parseWith(
    releaseSchema,
    layers.length === 0 ? document.value : merge(document.value, { spec: { values } }),
  );
  const located = (message: string): string =>
    describeProblem({ file: document.file, line: document.lineOf(), message });
  if (!parsed.ok) throw new InputError(located(`not a valid HelmRelease: ${parsed.problem}`));
  if (unread.length === 0) return parsed.value;
  const lack = located(
    `HelmRelease ${parsed.value.metadata.name} takes values from ${unread.join(' and ')}, which cannot be read; ` +
      'add that to -f, as plain YAML without a targetPath',
  );
  if (parsed.value.nodeGroups !== undefined) throw new InputError(lack);
  tell(`warning: ${lack}`);
  return parsed.value;
}

/** Values with `nodeGroups`, or else those of one pool, which have no name for it. */
function valuesSource(documents: readonly Document[]): Source[] {
  const grouped = documents.filter(({ value }) => valueAt(value, ['nodeGroups']) !== undefined);
  const isPool = grouped.length === 0;
  const layers = isPool ? documents.filter(({ value }) => isPoolValues(value)) : grouped;
  const nodeGroups = layers
    .map(({ value }) => (isPool ? { pool: groupIn(value) } : valueAt(value, ['nodeGroups'])))
    .reduce(merge, undefined);
  if (layers.length === 0 || nodeGroups === null) return [];
  const locate = (inGroups: readonly string[]): string => {
    const path = isPool ? inGroups.slice(1) : ['nodeGroups', ...inGroups];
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
