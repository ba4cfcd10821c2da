import { describe, expect, it } from 'vitest';
import { HELM_3, HELM_4 } from '../../tools/control-plane/binaries.js';
import { CHART, objectsIn, ofKind } from '../support/chart.js';
import { cleanEnvironment, execute } from '../support/cli.js';
import { need } from '../support/tools.js';

const helms = [HELM_3, HELM_4].map((toolset) => need(toolset, 'both Helms')?.helm);

const OPTIONAL = {
  serving: ['serving.knative.dev/v1/Service'],
  eventing: ['ApiServerSource', 'PingSource', 'ContainerSource']
    .map((kind) => `sources.knative.dev/v1/${kind}`)
    .concat('eventing.knative.dev/v1/Broker', 'eventing.knative.dev/v1/Trigger'),
  cozystack: ['cozystack.io/v1alpha1/Package', 'cozystack.io/v1alpha1/PackageSource'],
  flux: ['helm.toolkit.fluxcd.io/v2/HelmRelease'],
  cnpg: ['postgresql.cnpg.io/v1/Cluster'],
};
const NAMES = Object.keys(OPTIONAL);
const CLUSTERS = [NAMES, [], ...NAMES.map((missing) => NAMES.filter((name) => name !== missing))];
const ADD_ONS = { reserve: { enabled: true }, admit: { enabled: true, kind: 'policy' } };
const SHAPES = [
  {},
  { ...ADD_ONS, knative: { combined: true } },
  { broker: { enabled: true } },
  { ...ADD_ONS, knative: { source: 'watch' } },
  { knative: { source: 'watch', combined: true } },
  { knative: { source: 'watch' }, broker: { enabled: true } },
  { ...ADD_ONS, mode: 'deployment' },
];

const withoutAdmit = (objects) => objects.filter(({ metadata }) => metadata.name !== 'headroom-admit');

/** What each Helm makes of the chart, which must be the same. */
async function render(values, flags) {
  const args = ['template', 'headroom', CHART, '-n', 'headroom', '-f', '-', ...flags];
  const results = await Promise.all(
    helms.map((helm) => execute(helm, args, { env: cleanEnvironment(), stdin: JSON.stringify(values) })),
  );
  const [third, fourth] = results.map(({ code, stdout, stderr }) => {
    if (code !== 0) throw new Error(stderr);
    // Helm 4 knows more kinds than Helm 3, and so puts them in another order.
    return objectsIn(stdout).toSorted((a, b) => a.kind.localeCompare(b.kind));
  });
  expect(third).toEqual(fourth);
  return fourth;
}

/** Argo CD runs "helm template" with the cluster's version and APIs, which is also all that "helm install" knows of them. */
function flagsFor(kinds, version = '1.34.3') {
  const apis = ['v1/Namespace', ...kinds].flatMap((kind) => [kind, kind.replace(/\/\w+$/, '')]);
  return ['--include-crds', '--kube-version', version, ...apis.flatMap((api) => ['--api-versions', api])];
}

describe.skipIf(helms.includes(undefined))('the chart under Helm 3, Helm 4 and Argo CD', () => {
  it.each(SHAPES)('uses an optional API only where it is served, with %j', async (values) => {
    for (const cluster of CLUSTERS) {
      const served = cluster.flatMap((name) => OPTIONAL[name]);
      const objects = await render(values, flagsFor(served));
      const watched = ofKind(objects, 'ApiServerSource').flatMap(({ spec }) => spec.resources);
      const used = [...objects, ...watched].map(({ apiVersion, kind }) => `${apiVersion}/${kind}`);
      const optional = used.filter((kind) => Object.values(OPTIONAL).flat().includes(kind));
      expect(served, cluster.join()).toEqual(expect.arrayContaining(optional));

      const isKnative = cluster.includes('serving') && cluster.includes('eventing') && values.mode !== 'deployment';
      const runs = ['Service', 'Deployment'].map((kind) => ofKind(withoutAdmit(objects), kind).length > 0);
      expect(runs, cluster.join()).toEqual([isKnative, !isKnative]);
      if (watched.length > 0)
        expect(used).toEqual(expect.arrayContaining(served.filter((kind) => !kind.includes('knative'))));
    }
  });

  it.each(SHAPES)('assumes Knative, Cozystack and Flux in a bare "helm template", with %j', async (values) => {
    const objects = await render(values, ['--kube-version', '1.34.3']);
    expect(ofKind(withoutAdmit(objects), 'Service').length > 0).toBe(values.mode !== 'deployment');
    expect(JSON.stringify(objects)).toContain('packagesources');
  });

  it.each([
    ['1.35.1', 'v1beta1'],
    ['1.36.0', 'v1'],
    ['v1.37.2-eks-1', 'v1'],
  ])('renders the admission policy for %s as %s', async (version, wanted) => {
    const [policy] = ofKind(await render(ADD_ONS, ['--kube-version', version]), 'MutatingAdmissionPolicy');
    expect(policy.apiVersion).toBe(`admissionregistration.k8s.io/${wanted}`);
  });

  it('refuses a Kubernetes before 1.30', async () => {
    await expect(render({}, flagsFor([], '1.29.9'))).rejects.toThrow('kubeVersion');
  });
});
