import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readInput } from '../../cli/common/source.js';
import { sizeRequests } from '../../shared/core/index.js';
import { asStream, node, podOn } from '../audit/support.js';
import { scratchFolder } from '../support/cli.js';
import { BARE, ownedBy, workload } from '../support/objects.js';

export const sized = (name, memory, osImage = 'Ubuntu 24.04 LTS') =>
  node(name, osImage, { capacity: { memory }, allocatable: { memory } });

/** A workload in sys, and its one pod on the node n. */
export function running(kind, name, spec = BARE, pod = `${name}-x2k4q`) {
  const owner = workload(kind, 'sys', name, spec);
  return [owner, podOn('n', 'sys', pod, spec, ownedBy(owner))];
}

export function fileOf(objects) {
  const file = join(scratchFolder(), 'objects.json');
  writeFileSync(file, asStream(objects));
  return file;
}

export async function sizeOf(objects, { history, ...flags } = {}) {
  return sizeRequests({
    ...(await readInput({ ...flags, filename: [fileOf([sized('n', '16Gi'), ...objects])] })),
    history,
  });
}
