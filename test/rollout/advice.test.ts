import { expect, it } from 'vitest';
import { auditOf } from '../audit/support.js';
import { headroom } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { BARE, ownedBy, pod, workload } from '../support/objects.js';

const audit = (format) => headroom(['audit', '-f', dataPath('cases/delete-pod-advice.yaml'), '--wide', '-o', format]);

it('offers a rollout, and no command for a pod that an unknown operator owns', async () => {
  const findings = (await audit('json')).json().findings.filter(({ rule }) => rule === 'predates-default');
  expect(findings.map(({ kind, command }) => [kind, command])).toEqual([
    ['DaemonSet', 'headroom rollout storage'],
    ['InstanceManager', undefined],
  ]);
});

it.each(['table', 'json', 'markdown', 'sarif', 'html'])('prints no deletion and no restart as %s', async (format) => {
  const { stdout } = await audit(format);
  expect(stdout).toContain('headroom rollout storage');
  expect(stdout).not.toMatch(/kubectl (delete|rollout)/);
});

it("tells an operator's own way, for its pods and for its workloads", async () => {
  const custom = (apiVersion, kind) => ownedBy({ apiVersion, kind, metadata: { name: 'main' } });
  const osd = workload('Deployment', 'system', 'osd', BARE, { metadata: custom('ceph.rook.io/v1', 'CephCluster') });
  const { findings } = await auditOf([
    osd,
    pod('system', 'osd-a', BARE, ownedBy(osd)),
    pod('system', 'launcher', BARE, custom('kubevirt.io/v1', 'VirtualMachineInstance')),
  ]);
  expect(findings.map(({ mend, command }) => [mend, command])).toEqual([
    [expect.stringContaining('Set spec.resources on the CephCluster'), undefined],
    [expect.stringContaining('Live-migrate'), undefined],
  ]);
});
