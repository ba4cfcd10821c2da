import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { inCheckout } from '../../tools/manifests.js';
import { execute, headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { binaries } from '../support/world.js';

const NODE = ['--memory', '8Gi', '--cpu', '4'];
const [VALUES, TYPES, RELEASE] = ['values', 'instance-types', 'release'].map((name) =>
  inCheckout(`examples/reserve/${name}.yaml`),
);
const HARD = {
  'nodefs.available': '10%',
  'nodefs.inodesFree': '5%',
  'imagefs.available': '15%',
  'imagefs.inodesFree': '5%',
};

const reserve = (args, options) => headroom(['reserve', ...args], options);
const caseOf = (name) => ['-f', dataPath(`cases/${name}.yaml`)];
const manifest = async (format) => parse((await reserve([...NODE, '-o', format])).stdout);
const capacities = ({ nodeGroups }) =>
  Object.fromEntries(
    Object.entries(nodeGroups).map(([name, { autoscaler }]) => [name, `${autoscaler.memory} ${autoscaler.cpu}`]),
  );

function file(content, name = 'values.yaml') {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

describe('the outputs', () => {
  it('show where the memory goes, in a bar of a fixed width', async () => {
    const { code, stdout } = await reserve([...NODE, '--compare', '--max-pods', '30']);
    expect(code).toBe(0);
    expect(stdout).toContain(`\n▓▓▓▒▒▒░░░░${'█'.repeat(50)}\n`);
    expect(stdout).toMatch(/allocatable +6800Mi +83\.0% +3600m/);
    expect(stdout).toMatch(/EKS +585Mi +100Mi +7507Mi +80m +3920m/);
  });

  it("keep the kubelet's disk thresholds, and Talos's pid and disk reservations", async () => {
    const [kubelet, talos, list, map] = await Promise.all(
      ['kubelet', 'talos', 'kubeadm-list', 'kubeadm-map'].map(manifest),
    );
    const { extraConfig } = talos.machine.kubelet;
    expect(kubelet).toMatchObject({ evictionHard: HARD, enforceNodeAllocatable: ['pods'] });
    expect(extraConfig.evictionHard).toMatchObject(HARD);
    expect(extraConfig.systemReserved).toEqual({
      memory: '409Mi',
      cpu: '200m',
      pid: '100',
      'ephemeral-storage': '256Mi',
    });
    const flags = map.nodeRegistration.kubeletExtraArgs;
    expect(flags['eviction-hard'].split(',')).toEqual(
      expect.arrayContaining(Object.entries(HARD).map((pair) => pair.join('<'))),
    );
    expect(list.nodeRegistration.kubeletExtraArgs).toEqual(
      Object.entries(flags).map(([name, value]) => ({ name, value })),
    );
  });

  it('tell the autoscaler what is allocatable, less the kernel overhead', async () => {
    const { stdout } = await reserve([...NODE, '--kernel-overhead', '192Mi', '-o', 'autoscaler']);
    expect(parse(stdout).metadata.annotations).toEqual({
      'capacity.cluster-autoscaler.kubernetes.io/memory': '6622Mi',
      'capacity.cluster-autoscaler.kubernetes.io/cpu': '3600m',
    });
  });

  it('tell the autoscaler of the disk, and warn where it is promised too much or too little', async () => {
    const [bare, disk, whole] = await Promise.all(
      [caseOf('kernel-overhead'), caseOf('ephemeral-disk'), [...NODE, '--disk', '100Gi', '--kernel-overhead', '0']].map(
        (args) => reserve([...args, '-o', 'autoscaler']),
      ),
    );
    expect(bare.stderr).toMatch(/no kernel overhead.*\n.*ephemeral-disk is left out/);
    expect(parse(disk.stdout).metadata.annotations['capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk']).toBe(
      '91904Mi',
    );
    expect([parse(whole.stdout), whole.stderr]).toEqual([parse(disk.stdout), '']);
  });

  it('offer Talos 1.14 its own document, and say when the other form applies', async () => {
    const [plain, older, newer] = await Promise.all(
      [[], ['--talos-version', 'v1.13.6'], ['--talos-version', '1.14']].map((args) =>
        reserve([...caseOf('talos-1.14-documents'), '-o', 'talos', ...args]),
      ),
    );
    const config = parse(plain.stdout).machine.kubelet.extraConfig;
    expect(parse(newer.stdout)).toEqual({ apiVersion: 'v1alpha1', kind: 'KubeletConfig', config });
    expect(older).toMatchObject({ stdout: plain.stdout, stderr: '' });
    expect(plain.stderr).toContain('--talos-version 1.14');
    expect(newer.stderr).toContain('--talos-version 1.13');
  });

  it('warn of a percentage that comes to many Gi', async () => {
    expect((await reserve(['--memory', '512Gi', '--cpu', '64'])).stderr).toMatch(
      /--eviction-hard-memory is 7%.*35\.8Gi/,
    );
  });

  it("keep a group's name as text", async () => {
    const name = 'a\n---\nb: \u001b[2J\u0085c';
    const stdin = JSON.stringify({ nodeGroups: { [name]: { resources: { memory: '8Gi', cpu: 4 } } } });
    const [yaml, table] = await Promise.all(
      ['kubelet', 'table'].map((format) => reserve(['-f', '-', '-o', format], { stdin })),
    );
    expect(parseAllDocuments(yaml.stdout).map((document) => document.toJS())).toEqual([await manifest('kubelet')]);
    expect((yaml.stdout + table.stdout).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  });

  it('warn of an override that seems to lack its unit', async () => {
    const { code, stderr } = await reserve([...NODE, '--kube-reserved-memory', '512', '--kube-reserved-cpu', '1']);
    expect([code, stderr]).toEqual([0, 'warning: --kube-reserved-memory is 512 bytes; add a unit if more was meant\n']);
  });

  it('warn of a node of unknown size', async () => {
    const { code, stderr, json } = await reserve(['--cpu', '4', '-o', 'json']);
    expect([code, json().autoscaler]).toEqual([0, { cpu: '3600m' }]);
    expect(stderr).toMatch(/no known memory.*give --memory, or --instance-type/);
  });
});

describe.skipIf(!binaries)('kubeadm config validate', () => {
  // kubeadm would otherwise look for the host's default route, and for the latest version online.
  const context = (version) =>
    `localAPIEndpoint: {advertiseAddress: 192.0.2.1}\n---\napiVersion: kubeadm.k8s.io/${version}\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.0\n`;
  const validate = (text) => execute(binaries.kubeadm, ['config', 'validate', '--config', file(text)]);
  const output = async (format) =>
    (await reserve([...NODE, '--kube-reserved-memory', '1e9', '--kube-reserved-cpu', '1', '-o', format])).stdout;

  it.each([
    ['kubeadm-list', 'v1beta4'],
    ['kubeadm-map', 'v1beta3'],
  ])('accepts %s together with the KubeletConfiguration', async (format, version) => {
    const { code, stdout } = await validate(
      `${await output(format)}${context(version)}---\n${await output('kubelet')}`,
    );
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'ok\n' });
  });

  it('would refuse a KubeletConfiguration with a figure that is not quoted', async () => {
    const broken = (await output('kubelet')).replace('"1"', '1');
    const { code, stderr } = await validate(`${await output('kubeadm-list')}${context('v1beta4')}---\n${broken}`);
    expect(code).not.toBe(0);
    expect(stderr).toContain('kubeReserved');
  });
});

describe('files', () => {
  const EXAMPLE = { md0: '6800Mi 1800m', builders: '28426Mi 3600m', databases: '61440Mi 15000m' };

  it('give every node group, however they were saved', async () => {
    const saved = Buffer.from(`\ufeff${readFileSync(VALUES, 'utf8').replaceAll('\n', '\r\n')}`, 'utf16le');
    for (const path of [VALUES, file(saved)])
      expect(capacities((await reserve(['-f', path, '--instance-types', TYPES, '-o', 'json'])).json())).toEqual(
        EXAMPLE,
      );
  });

  it('are layered as Helm layers them, under the flags', async () => {
    const over = file('nodeGroups:\n  builders: null\n  databases: {resources: {cpu: 4}}\n');
    const { json } = await reserve(['-f', VALUES, '-f', over, '-f', TYPES, '--system-reserved-cpu', '1', '-o', 'json']);
    expect(capacities(json())).toEqual({ md0: '6800Mi 900m', databases: '61440Mi 2800m' });
  });

  it('may hold a List of releases, whose groups are told apart', async () => {
    const release = parse(readFileSync(RELEASE, 'utf8'));
    const metadata = { name: 'other', namespace: 'b', annotations: { 'headroom.dev/kernel-overhead': '192Mi' } };
    const stdin = JSON.stringify({ kind: 'List', items: [release, { ...release, metadata }] });
    expect(capacities((await reserve(['-f', '-', '-o', 'json'], { stdin })).json())).toEqual({
      'tenant-shop/kubernetes-shop/md0': '6800Mi 3600m',
      'b/other/md0': '6622Mi 3600m',
    });
  });

  it("give a pool that is a release of its own, and not its parent's stale entry", async () => {
    const values = file('cluster: demo\nresources: {cpu: 16, memory: 64Gi}\n');
    const [releases, plain] = await Promise.all(
      [caseOf('node-pool-releases'), ['-f', values]].map((args) => reserve([...args, '-o', 'json'])),
    );
    expect(capacities(releases.json())).toEqual({ md0: '58900Mi 15000m' });
    expect(releases.stderr).toMatch(/:9: node group "md0" is left out.*kubernetes-nodes-demo-md0/);
    expect(capacities(plain.json())).toEqual({ pool: '58900Mi 15000m' });
  });

  it('give a pool that names no cluster, and one that leaves its size to the chart', async () => {
    const releases = readFileSync(dataPath('cases/node-pool-releases.yaml'), 'utf8');
    for (const [from, to, memory] of [
      [/ +cluster: demo\n/, '', '58900Mi'],
      [/cluster: demo[^]*/, 'minReplicas: 1\n', undefined],
    ]) {
      const { json, stderr } = await reserve(['-f', file(releases.replace(from, to)), '-o', 'json']);
      expect(Object.entries(json().nodeGroups).map(([name, { autoscaler }]) => [name, autoscaler.memory])).toEqual([
        ['demo-md0', memory],
      ]);
      expect(stderr).toContain('node group "md0" is left out');
    }
  });

  it('give one group, or one instance type, as the flags give one node', async () => {
    const sizes = file('{"big": {"cpu": 4, "memory": "8Gi"}}', 'sizes.json');
    const runs = [NODE, ['-f', RELEASE, '--group', 'md0'], ['--instance-type', 'big', '--instance-types', sizes]];
    const [first, ...others] = await Promise.all(
      runs.map(async (args) => (await reserve([...args, '-o', 'json'])).json()),
    );
    expect(others).toEqual([first, first]);
  });

  it('have all their faults told together, each at its line', async () => {
    const path = file(
      'nodeGroups:\n  a:\n    resources:\n      memory: 8GB\n  b:\n    instanceType: u9\n    kubelet:\n      kubeReservedCpu: 0\n',
    );
    const { code, stderr, json } = await reserve(['-f', path, '--instance-types', TYPES, '-o', 'json']);
    expect(code).toBe(2);
    expect(stderr.trimEnd().split('\n')).toEqual([
      'headroom: 3 problems:',
      `  ${path}:4: node group "a": resources.memory is "8GB": not a Kubernetes quantity; did you mean 8Gi?`,
      expect.stringContaining(`${path}:6: node group "b": instanceType is "u9": there is no such`),
      expect.stringContaining(`${path}:8: node group "b": kubelet.kubeReservedCpu is "0": it must be above zero`),
    ]);
    expect(json()).toMatchObject({
      rejected: true,
      problems: [{ group: 'a', field: 'resources.memory', value: '8GB' }, {}, {}],
    });
  });
});

it.each([
  [['--memory', '8', '--cpu', '4'], /--memory is "8".*add a unit/],
  [[...NODE, '--kernel-overhead', '100%'], /--kernel-overhead is "100%".*below 100/],
  [[...NODE, '--kernel-overhead', '3'], /--kernel-overhead is "3".*add % or a unit/],
  [['--instance-type', 'u1.large'], /no kubeconfig.*--instance-types/s],
  [['--instance-type', 'u1.large', '--instance-types', RELEASE], /no instance types in/],
  [[...caseOf('half-an-annotation'), '-o', 'autoscaler'], /no known cpu, and the autoscaler needs both/],
  [[...NODE, '--disk', '20GB'], /--disk is "20GB".*did you mean 20Gi/],
  [[...NODE, '--disk', '100'], /--disk is "100".*add a unit/],
  [[...NODE, '--talos-version', '1.14'], /add -o talos/],
  [['-f', TYPES], /no node groups in/],
  [['-f', RELEASE, '--group', 'md1'], /pick one of "md0"/],
  [['-f', RELEASE, '--memory', '8Gi'], /cannot be used with/],
  [[...NODE, '--compare', '-o', 'talos'], /use -o table or -o json/],
  [['--check', '--eviction-hard-memory', '12%'], /--eviction-hard-memory is "12%".*must be below/],
])('exits 2 for %j', async (args, message) => {
  const { code, stdout, stderr } = await reserve(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/\n\s+at /);
});
