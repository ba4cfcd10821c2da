import { availableParallelism, cpus } from 'node:os';
import { table } from '../../cli/output/table.js';
import { print, tell } from '../../cli/output/terminal.js';
import { type Binaries, CONTROL_PLANE, howToGet, locate } from '../control-plane/binaries.js';
import { admission } from './admission.js';
import { audit } from './audit.js';
import { burst, coldStart, throughput } from './events.js';
import { type Rig, withRig } from './fixtures.js';
import { flood } from './flood.js';
import { knative, outage } from './knative.js';
import type { Row } from './measure.js';
import { memory, realResync } from './real-size.js';
import { resync } from './resync.js';
import { rollout } from './rollout.js';
import { withdrawal } from './withdrawal.js';
import { yaml } from './yaml.js';
import { size } from './size.js';
import { render } from './render.js';

const BENCHMARKS: Record<string, (rig: Rig, binaries: Binaries) => Promise<Row[]>> = {
  throughput,
  start: coldStart,
  withdrawal,
  knative,
  outage,
  flood,
  resync,
  'real-resync': realResync,
  memory,
  burst,
  audit,
  yaml,
  admission,
  rollout,
  size,
  render,
};

const asked = process.argv.slice(2);
const binaries = locate(CONTROL_PLANE);
if (binaries === undefined || asked.some((name) => !(name in BENCHMARKS))) {
  tell(binaries === undefined ? howToGet(CONTROL_PLANE) : `The benchmarks are: ${Object.keys(BENCHMARKS).join(', ')}`);
  process.exit(2);
}

const rows: Row[] = [];
for (const [name, run] of Object.entries(BENCHMARKS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  tell(`Measuring ${name}...`);
  rows.push(...(await withRig(binaries, (rig) => run(rig, binaries))));
}
print(
  `Node ${process.version} on ${availableParallelism()} cores of ${cpus()[0]?.model}`,
  ...table(
    ['WORK', 'HEADROOM', 'BASELINE', 'RATIO', 'TARGET', ''],
    rows.map(({ work, ours, baseline, result, target, isMet }) => [
      work,
      ours,
      baseline,
      result,
      target,
      isMet === undefined ? '' : isMet ? 'met' : 'MISSED',
    ]),
  ),
);
