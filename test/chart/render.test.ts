import { readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { IDENTITIES } from '../../shared/core/kube/identity.js';
import { CUSTOM, knownKind, resourceOf } from '../../shared/core/kube/kinds.js';
import { formatSettings, parseSettings, valuesFromVariables } from '../../shared/core/settings/settings.js';
import { KUBERNETES } from '../../tools/control-plane/binaries.js';
import { CHART_DATA, chartData } from '../../tools/chart-data.js';
import { inCheckout } from '../../tools/manifests.js';
import { CHART, helm, helmPath, isHook, objectsIn, ofKind, podOwners, render, template } from '../support/chart.js';
import { dataPath } from '../support/data.js';
import { adapterPod } from '../support/knative.js';
import { limitRange, namespace } from '../support/objects.js';
import { hasReference, referencePath } from '../support/reference.js';
import { describeOnServer } from '../support/world.js';

const EVERYTHING = {
  reserve: { enabled: true },
  admit: { enabled: true, ratios: { memoryRequestToLimitPercent: 50 } },
  monitoring: { podMonitor: true, alerts: true, labels: { release: 'prometheus' } },
  scheduling: {
    priorityClassName: 'system-cluster-critical',
    tolerations: [{ operator: 'Exists' }],
    nodeSelector: { a: 'b' },
  },
  image: { pullSecrets: ['pull'], digest: `sha256:${'0'.repeat(64)}` },
};
const MODES = Object.entries({
  default: {},
  combined: { knative: { combined: true } },
  broker: { ...EVERYTHING, broker: { enabled: true } },
  'broker with a sink of its own': {
    broker: { enabled: true, class: 'Kafka', deadLetterSink: { uri: 'http://letters.invalid' } },
  },
  watch: { ...EVERYTHING, knative: { source: 'watch' } },
  deployment: { ...EVERYTHING, mode: 'deployment' },
  'cert-manager': {
    admit: { enabled: true, certificate: { certManager: true } },
    settings: { identity: 'cozystack', helmReleaseSelector: 'a' },
  },
  policy: { admit: { enabled: true, kind: 'policy' } },
});

// What Knative Serving takes without a feature flag. A bare API server would accept more.
const KNATIVE_POD_FIELDS = ['containers', 'serviceAccountName', 'imagePullSecrets', 'enableServiceLinks'];
const KNATIVE_CONTAINER_FIELDS = [
  'name',
  'image',
  'imagePullPolicy',
  'args',
  'env',
  'resources',
  'securityContext',
  'readinessProbe',
  'livenessProbe',
];
const RESERVED_VARIABLES = ['PORT', 'K_SERVICE', 'K_CONFIGURATION', 'K_REVISION'];

const KNATIVE_APIS = ['v1/Namespace', 'serving.knative.dev/v1', 'sources.knative.dev/v1'];
const OPTIONAL_APIS = [
  'cozystack.io/v1alpha1/Package',
  'cozystack.io/v1alpha1/PackageSource',
  'helm.toolkit.fluxcd.io/v2/HelmRelease',
  ...[...CUSTOM.values()].flatMap(({ group, kind, scanned }) => (scanned ? `${group}/${scanned.at(-1)}/${kind}` : [])),
];

async function objectsFrom(args, values) {
  const { code, stdout, stderr } = await helm([...args, '--kube-version', KUBERNETES], values);
  if (code !== 0) throw new Error(stderr);
  return objectsIn(stdout);
}
const renderFor = (apis, values) =>
  objectsFrom(
    ['template', 'headroom', CHART, '-n', 'headroom', '-f', '-', '-a', [...KNATIVE_APIS, ...apis].join()],
    values,
  );

const minScalesOf = (objects) =>
  ofKind(objects, 'Service', 'serving').map(
    ({ spec }) => spec.template.metadata.annotations['autoscaling.knative.dev/min-scale'],
  );

it("has the functions' declarations as they are now; if not, run npm run generate", () => {
  expect(readFileSync(CHART_DATA, 'utf8')).toBe(chartData());
});

describe.skipIf(!helmPath)('the chart', () => {
  const settingsOf = async (settings) => ofKind(await render({ settings }), 'ConfigMap')[0].data;

  it('passes helm lint, and has the version of the package', async () => {
    expect(await helm(['lint', '--strict', CHART])).toMatchObject({ code: 0 });
    const { version } = JSON.parse(readFileSync(inCheckout('package.json'), 'utf8'));
    expect(readFileSync(`${CHART}/Chart.yaml`, 'utf8')).toContain(`appVersion: ${version}\n`);
  });

  it('passes on the requests that size prints, and leaves the key out without any', async () => {
    const requests = [{ namespace: 'sys', workload: 'DaemonSet/1e3', container: 'app', request: '480Mi' }];
    const { requests: entries } = formatSettings(parseSettings(valuesFromVariables(await settingsOf({ requests }))));
    expect([entries, await settingsOf({})]).toEqual([
      'sys/DaemonSet/1e3/app=480Mi',
      expect.not.objectContaining({ HEADROOM_REQUESTS: expect.anything() }),
    ]);
  });

  it("has the core's default settings, and targets its own namespace", async () => {
    expect(formatSettings(parseSettings(valuesFromVariables(await settingsOf({}))))).toEqual(
      formatSettings(parseSettings({ namespaces: 'headroom' })),
    );
  });

  it('takes 0, numbers, strings for lists and empty lists as they are meant', async () => {
    expect(
      await settingsOf({
        limit: 0,
        request: 33554432,
        namespaces: 'a, b',
        exclude: [],
        namespaceSelector: 'a in (b, c),!d',
      }),
    ).toMatchObject({
      HEADROOM_MEMORY_LIMIT: '0',
      HEADROOM_MEMORY_REQUEST: '33554432',
      HEADROOM_NAMESPACES: 'a,b,headroom',
      HEADROOM_EXCLUDE: ',',
      HEADROOM_NAMESPACE_SELECTOR: 'a in (b, c),!d',
    });
  });

  it.each([
    [{ settings: { request: '33Gi' } }, 'settings.request 33Gi is above settings.limit 32Gi'],
    [{ settings: { limit: '1G', request: '1Gi' } }, 'is above settings.limit'],
    [{ settings: { limit: '32GB' } }, 'did you mean 32Gi?'],
    [{ settings: { request: '512m' } }, 'did you mean 512Mi?'],
    [{ settings: { limit: -1 } }, 'not an amount of memory'],
    [{ settings: { namespaceSelector: 'a in b' } }, 'not a label selector'],
    [{ settings: { namespaces: ['Kube System'] } }, 'lower-case namespace names'],
    [{ knative: { checkPermissions: true } }, 'checkPermissions'],
    [{ settings: { identity: 'other' } }, 'identity'],
    [{ setting: {} }, 'setting'],
    [{ resources: { requests: { memory: '1Gi' } } }, 'the memory request in resources is above its limit'],
    [{ knative: { queueProxy: { memoryRequest: '32MB' } } }, 'did you mean 32Mi?'],
    [{ resources: { limits: { memory: 0 } } }, 'is no limit'],
    [{ resources: { limits: { memory: null } } }, 'memory'],
    [{ knative: { source: 'watch', resyncSchedule: '1,7 * * * *' } }, 'needs a fixed period'],
    [{ knative: { source: 'watch', resyncSchedule: '*/0 * * * *' } }, 'needs a fixed period'],
    [{ mode: 'deployment', broker: { enabled: true } }, 'need mode=knative'],
    [{ admit: { ratios: { cpuRequestToLimitPercent: 101 } } }, 'cpuRequestToLimitPercent'],
    [{ admit: { enabled: true, kind: 'policy', ratios: { cpuRequestToLimitPercent: 1 } } }, 'need admit.kind=webhook'],
  ])('refuses %j', async (values, cause) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  });

  it.each(Object.values(IDENTITIES))(
    "confines the accounts to the core's names for $name",
    async ({ name, ...names }) => {
      const policies = ofKind(await render({ settings: { identity: name } }), 'ValidatingAdmissionPolicy');
      const policy = policies.find(({ metadata }) => metadata.name === 'headroom-confinement');
      for (const each of Object.values(names)) expect(JSON.stringify(policy)).toContain(`'${each}'`);
    },
  );

  it.each(MODES)('%s: every pod is limited, non-root and read-only, and no role reads Secrets', async (_, values) => {
    const objects = await render(values);
    for (const { spec } of podOwners(objects)) {
      expect(spec.template.spec.containers).toMatchObject([
        {
          resources: { limits: { memory: '384Mi' } },
          securityContext: { runAsNonRoot: true, readOnlyRootFilesystem: true },
        },
      ]);
    }
    expect(JSON.stringify(objects.map(({ rules }) => rules))).not.toMatch(/secrets|\*/);
  });

  it.each(MODES.filter(([name]) => name !== 'deployment'))(
    '%s: uses nothing that Knative refuses by default',
    async (_, values) => {
      const objects = await render(values);
      for (const { metadata, spec } of ofKind(objects, 'Service', 'serving')) {
        const [container] = spec.template.spec.containers;
        expect(KNATIVE_POD_FIELDS).toEqual(expect.arrayContaining(Object.keys(spec.template.spec)));
        expect(KNATIVE_CONTAINER_FIELDS).toEqual(expect.arrayContaining(Object.keys(container)));
        expect(container.env.filter(({ name, valueFrom }) => valueFrom || RESERVED_VARIABLES.includes(name))).toEqual(
          [],
        );
        expect(container.securityContext.capabilities).toEqual({ drop: ['ALL'] });
        expect(Object.keys(container.readinessProbe)).toEqual(['httpGet']);
        expect(metadata.labels['networking.knative.dev/visibility']).toBe('cluster-local');
        expect(metadata.annotations).toBeUndefined();
        expect(spec.template.metadata.annotations['queue.sidecar.serving.knative.dev/memory-resource-limit']).toBe(
          '128Mi',
        );
      }
      for (const { spec } of ofKind(objects, 'ApiServerSource')) expect(spec).not.toHaveProperty('filters');
    },
  );

  it.each([
    ['* * * * *', 60],
    ['*/15 * * * *', 900],
    ['@hourly', 3600],
    ['30 */6 * * *', 21_600],
    ['@daily', 86_400],
  ])('with source=watch, runs the resync of %s every %i seconds', async (resyncSchedule, seconds) => {
    const [source] = ofKind(await render({ knative: { source: 'watch', resyncSchedule } }), 'ContainerSource');
    expect(source.spec.template.spec.containers[0].args).toContain(`--resync=${seconds}`);
  });

  it.each([
    [{}, ['0', '0', '0']],
    [{ podMonitor: true }, ['0', '0', '1']],
  ])('with source=watch and monitoring %j, has one source and keeps %j pods', async (monitoring, pods) => {
    const objects = await render({ knative: { source: 'watch' }, monitoring });
    expect(objects.filter(({ apiVersion }) => apiVersion.startsWith('sources.'))).toMatchObject([
      { kind: 'ContainerSource' },
    ]);
    expect(ofKind(objects, 'Job').filter((job) => !isHook(job))).toEqual([]);
    expect(minScalesOf(objects)).toEqual(pods);
  });

  it.each([
    ['no optional API', [], {}, 3],
    ['Cozystack, Flux and every operator', OPTIONAL_APIS, {}, 5],
    ['those and reserve', OPTIONAL_APIS, { reserve: { enabled: true } }, 6],
    ['operators that are switched off', OPTIONAL_APIS, { sources: { custom: { enabled: false } } }, 5],
  ])('with %s has few sources, whose account may read their kinds and no other', async (_, apis, values, count) => {
    const objects = await renderFor(apis, values);
    const sources = ofKind(objects, 'ApiServerSource');
    expect(sources).toHaveLength(count);
    const watched = sources.flatMap(({ spec }) => spec.resources.map((each) => knownKind(each.kind, each.apiVersion)));
    const { rules } = ofKind(objects, 'ClusterRole').find(({ metadata }) => metadata.name === 'headroom-sources');
    const granted = rules.flatMap(({ apiGroups: [group], resources }) =>
      resources.map((each) => (group ? `${each}.${group}` : each)),
    );
    expect(new Set(granted)).toEqual(new Set(watched.map(resourceOf)));
    for (const { verbs } of rules) expect(verbs).toEqual(['get', 'list', 'watch']);
  });

  it("gives func.yaml, by the command in docs/install.md, the wiring of the chart's combined Service", async () => {
    const read = (path) => readFileSync(inCheckout(path), 'utf8');
    const { name, deploy } = parse(read('func.yaml'));
    const [, command] = /^helm (template [^|]*)\|/m.exec(read('docs/install.md'));
    const words = command.replace(/['\\]/g, '').trim().split(/\s+/);
    const byHand = await objectsFrom(words.map((word) => (word === 'deploy/chart' ? CHART : word)));
    const chart = await render({ knative: { combined: true }, settings: { namespaces: ['kube-system'] } });

    const isWiring = ({ kind, metadata }) =>
      kind !== 'Service' &&
      ['settings', 'functions', 'confinement', 'probe', 'sources', 'adapters'].includes(
        metadata.labels['app.kubernetes.io/component'].split('-')[0],
      );
    expect(new Set(byHand)).toEqual(new Set(chart.filter(isWiring)));
    // kubectl applies them in this order.
    const first = (wanted) => byHand.findIndex(({ kind }) => kind === wanted);
    expect(byHand.findIndex(({ metadata }) => metadata.namespace === 'headroom-sources')).toBe(first('Namespace') + 1);
    expect(first('LimitRange')).toBeLessThan(first('ApiServerSource'));

    const [{ metadata, spec }] = ofKind(chart, 'Service', 'serving');
    expect([name, deploy.namespace, deploy.serviceAccountName]).toEqual([
      metadata.name,
      metadata.namespace,
      spec.template.spec.serviceAccountName,
    ]);
    expect(deploy.options.resources).toEqual(spec.template.spec.containers[0].resources);
    expect(spec.template.metadata.annotations).toEqual({
      ...deploy.annotations,
      'autoscaling.knative.dev/min-scale': String(deploy.options.scale.min),
      'autoscaling.knative.dev/max-scale': String(deploy.options.scale.max),
    });
  });

  it('renders the same bytes twice, with admit and the probe on and no Secret', async () => {
    const [first, second] = await Promise.all([template({}), template({})]);
    expect(second.stdout).toBe(first.stdout);
    const objects = objectsIn(first.stdout);
    expect(objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual(
      expect.arrayContaining(['MutatingWebhookConfiguration zz-headroom-admit', 'ClusterRole headroom-probe']),
    );
    expect(ofKind(objects, 'Secret')).toEqual([]);
  });

  it.each([{ confinement: { enabled: false } }, { settings: { probe: false } }])(
    'grants nobody the right to create pods with %j',
    async (values) => {
      const objects = await render(values);
      const rules = objects.flatMap(({ rules = [] }) => rules).filter(({ resources }) => resources.includes('pods'));
      expect(rules.flatMap(({ verbs }) => verbs)).not.toContain('create');
      expect(ofKind(objects, 'ConfigMap')[0].data.HEADROOM_PROBE).toBe('false');
    },
  );

  it('observes everything once the last entry of settings.enforce is removed', async () => {
    const emptied = await objectsFrom(['template', 'headroom', CHART, '-f', dataPath('cases/enforce-emptied.yaml')]);
    for (const objects of [
      emptied,
      await render({ settings: { enforce: [] } }),
      await render({ settings: { enforce: '' } }),
    ])
      expect(ofKind(objects, 'ConfigMap')[0].data.HEADROOM_ENFORCE).toBe(',');
  });

  it.each([
    [
      'a in (x, y),!b',
      [
        ['a', 'In', ['x', 'y']],
        ['b', 'DoesNotExist'],
      ],
    ],
    [
      'example.org/c != d , e,in==1',
      [
        ['example.org/c', 'NotIn', ['d']],
        ['e', 'Exists'],
        ['in', 'In', ['1']],
      ],
    ],
    [
      'f>3,g notin (h),i=',
      [
        ['f', 'Exists'],
        ['g', 'NotIn', ['h']],
        ['i', 'In', ['']],
      ],
    ],
  ])('has admit called for the first pods of the namespaces that %s selects', async (namespaceSelector, expected) => {
    const [{ webhooks }] = ofKind(await render({ settings: { namespaceSelector } }), 'MutatingWebhookConfiguration');
    const own = webhooks.at(-1).namespaceSelector.matchExpressions.filter(({ key }) => !key.startsWith('headroom.dev'));
    expect(own.map(Object.values)).toEqual(expected);
  });

  it('gives each function an account and sources, which watch all namespaces and keep the optional APIs apart', async () => {
    const objects = await render({});
    expect(ofKind(objects, 'Service', 'serving').map(({ spec }) => spec.template.spec.serviceAccountName)).toEqual([
      'headroom-apply',
      'headroom-cleanup',
      'headroom-scan',
    ]);
    expect(minScalesOf(objects)).toEqual(['1', '0', '1']);
    expect(ofKind(objects, 'PingSource')).toHaveLength(3);
    const triggered = {};
    for (const { metadata, spec } of ofKind(objects, 'ApiServerSource')) {
      (triggered[spec.sink.ref.name] ??= []).push(...spec.resources.map(({ kind }) => kind));
      expect([spec.mode, spec.namespaceSelector]).toEqual(['Resource', {}]);
      expect(metadata.annotations).toEqual({ 'features.knative.dev/apiserversource-skip-permissions-check': 'true' });
      expect(new Set(spec.resources.map(({ apiVersion }) => /cozystack|fluxcd/.test(apiVersion))).size).toBe(1);
    }
    expect(
      Object.fromEntries(Object.entries(triggered).map(([name, kinds]) => [name, kinds.sort().join(' ')])),
    ).toEqual({
      'headroom-apply': 'LimitRange Namespace ResourceQuota',
      'headroom-cleanup': 'HelmRelease LimitRange Namespace Package PackageSource',
      'headroom-scan':
        'CronJob DaemonSet Deployment Event HelmRelease HorizontalPodAutoscaler Job LimitRange Namespace Package PackageSource Pod ReplicaSet ReplicationController StatefulSet',
    });
  });
});

/** What Knative makes of a ContainerSource, whose CRD there is no copy of. */
const asDeployment = ({ metadata, spec: { template } }) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata,
  spec: { selector: { matchLabels: template.metadata.labels }, template },
});

const REAL_CRDS = ['knative', 'cert-manager'].map((name) => referencePath(`schemas/crds/${name}`));
const POLICY_FLAGS = [
  '--feature-gates=MutatingAdmissionPolicy=true',
  '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
];

describeOnServer(
  'the chart, with the real CRDs',
  { crds: REAL_CRDS, apiServerFlags: POLICY_FLAGS, skip: !helmPath || !hasReference },
  (world) => {
    it('leaves out the sources of APIs that the cluster lacks', async () => {
      await world.installCrds(inCheckout('examples/crds/flux.yaml'));
      const { stdout } = await helm(
        ['template', 'headroom', CHART, '--dry-run=server'],
        {},
        { KUBECONFIG: world.plane.kubeconfig },
      );
      expect(stdout).toContain('kind: HelmRelease');
      expect(stdout).not.toContain('kind: Package');
    });

    it('has the sources of every optional API accepted, and stored with their empty selector', async () => {
      const objects = await renderFor(OPTIONAL_APIS);
      await world.apply(...ofKind(objects, 'Namespace'));
      for (const source of ofKind(objects, 'ApiServerSource')) {
        const path = `${await world.admin.collectionOf(source)}?dryRun=All&fieldValidation=Strict`;
        expect((await world.admin.must('POST', path, source)).spec).toEqual(source.spec);
      }
    });

    it.each([
      ['kube-system', []],
      ['ruled', [limitRange('ruled', 'theirs', [{ type: 'Container', min: { memory: '1Mi' } }])]],
    ])("limits an adapter's first pod after an install into %s, and no other pod", async (home, policies) => {
      const run = (...args) => helm([...args, '-n', home], {}, { KUBECONFIG: world.plane.kubeconfig });
      await world.apply(namespace(home), ...policies);
      onTestFinished(() => run('uninstall', home, '--no-hooks'));
      expect(await run('install', home, CHART)).toMatchObject({ code: 0 });
      const { items } = await world.get('/apis/sources.knative.dev/v1/apiserversources');
      expect(items).not.toEqual([]);
      for (const source of items) {
        const { body } = await world.tryPod(source.metadata.namespace, adapterPod(source).spec);
        expect(body.spec.containers[0].resources).toEqual({ limits: { memory: '32Gi' }, requests: { memory: '64Mi' } });
      }
      expect((await world.get(`/api/v1/namespaces/${home}/limitranges`)).items).toHaveLength(policies.length);
    });

    it('installs on Knative and is disabled, although none of its pods ever runs', async () => {
      const run = (...args) =>
        helm(
          [...args, '-n', 'live', '--set', 'cleanupOnUninstall=false', '--timeout', '20s'],
          {},
          { KUBECONFIG: world.plane.kubeconfig },
        );
      const jobs = async () =>
        (await world.get('/apis/batch/v1/namespaces/live/jobs')).items.map(({ metadata }) => metadata.name);
      onTestFinished(() => helm(['uninstall', 'live', '-n', 'live'], {}, { KUBECONFIG: world.plane.kubeconfig }));
      expect(await run('install', 'live', CHART, '--create-namespace')).toMatchObject({
        code: 0,
        stdout: expect.not.stringContaining('delete pods'),
      });
      const before = await jobs();
      const { code, stdout } = await run('upgrade', 'live', CHART, '--set', 'settings.limit=0');
      expect([code, stdout]).toEqual([0, expect.stringContaining('is disabled')]);
      expect(stdout).not.toMatch(/It starts|rollout|is protected/);
      const after = await jobs();
      expect([before.length, after.length, before[0] === after[0]]).toEqual([1, 1, false]);
    });

    it.each(MODES)('%s is accepted with strict validation', async (_, values) => {
      await world.apply(namespace('headroom'), namespace('headroom-sources'));
      // There is no copy of the Prometheus operator's CRDs to hold these against.
      for (const rendered of (await render(values)).filter(({ apiVersion }) => !apiVersion.startsWith('monitoring'))) {
        // The chart's own Namespace has to exist for what is in it, so its twin is tried.
        const twin = rendered.kind === 'Namespace' && { metadata: { ...rendered.metadata, name: 'twin' } };
        const object = rendered.kind === 'ContainerSource' ? asDeployment(rendered) : { ...rendered, ...twin };
        const { status, body } = await world.admin.send(
          'POST',
          `${await world.admin.collectionOf(object)}?dryRun=All&fieldValidation=Strict`,
          object,
        );
        expect(status, `${object.kind} ${object.metadata.name}: ${body.message}`).toBe(201);
      }
    });
  },
);
