import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { pod } from '../../tools/bench/fixtures.js';
import { peakMemoryOf } from '../../tools/bench/measure.js';
import { Background } from '../../tools/processes.js';
import { BIN, cleanEnvironment, scratchFolder } from '../support/cli.js';

it.skipIf(process.platform !== 'linux')('audits 20 MB of small Deployments within 350 MiB', async () => {
  const sample = stringify({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'app-INDEX', namespace: 'system-GROUP' },
    spec: { template: { spec: pod('', '').spec } },
  });
  const copies = Array.from({ length: Math.ceil(20e6 / sample.length) }, (_, index) =>
    sample.replace('INDEX', index).replace('GROUP', Math.floor(index / 40)),
  );
  const file = join(scratchFolder(), 'deployments.yaml');
  writeFileSync(file, copies.join('---\n'));
  const audit = new Background(process.execPath, [BIN, 'audit', '-f', file], { env: cleanEnvironment() });
  expect(await peakMemoryOf(audit)).toBeLessThan(350);
  expect(audit.output.replaceAll(',', '')).toContain(`${copies.length} workloads`);
});
