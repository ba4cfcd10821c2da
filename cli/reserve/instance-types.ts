import * as z from 'zod';
import { readInstanceTypes } from '../../shared/cluster/instance-types.js';
import { InputError, messageOf } from '../../shared/core/base/errors.js';
import { parseWith } from '../../shared/core/base/json.js';
import { scalarSchema } from '../../shared/core/reserve/input.js';
import { type InstanceSize, type InstanceTypes, instanceTypeSchema } from '../../shared/core/reserve/instance-types.js';
import { describeProblem, type Document } from '../../shared/files/document.js';
import { withCluster } from '../common/session.js';
import { kindOf, readItems } from './documents.js';
import type { ReserveFlags } from './flags.js';

const KIND = 'VirtualMachineClusterInstancetype';
const sizesByNameSchema = z.record(z.string(), z.object({ memory: scalarSchema, cpu: scalarSchema }));

/** From `--instance-types` and from among the values; the cluster is asked only when no file has any. */
export async function loadInstanceTypes(flags: ReserveFlags, values: readonly Document[]): Promise<InstanceTypes> {
  const paths = flags.instanceTypes ?? [];
  const listed = (await readItems(paths)).flatMap((document) =>
    kindOf(document) === undefined
      ? Object.entries(sizesByNameSchema.safeParse(document.value).data ?? {})
      : typesIn(document),
  );
  if (paths.length > 0 && listed.length === 0) {
    throw new InputError(
      `no instance types in ${paths.join(', ')}; give ${KIND} objects, or a map of names to {memory, cpu}`,
    );
  }
  const inFiles = [...values.flatMap(typesIn), ...listed];
  return inFiles.length > 0 ? new Map(inFiles) : fromCluster(flags);
}

function typesIn(document: Document): [string, InstanceSize][] {
  if (kindOf(document) !== KIND) return [];
  const parsed = parseWith(instanceTypeSchema, document.value);
  if (parsed.ok) return [parsed.value];
  const message = `not a valid ${KIND}: ${parsed.problem}`;
  throw new InputError(describeProblem({ file: document.file, line: document.lineOf(), message }));
}

async function fromCluster({ kubeconfig, context }: ReserveFlags): Promise<InstanceTypes> {
  try {
    return await withCluster({ kubeconfig, context }, readInstanceTypes);
  } catch (error) {
    const message = `${messageOf(error)}\nInstance types are read from the cluster, unless --instance-types names a file of them.`;
    throw new (error instanceof InputError ? InputError : Error)(message, { cause: error });
  }
}
