import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { helmPath, ofKind, render, template } from '../support/chart.js';
import { execute, scratchFolder } from '../support/cli.js';

const promtool = inject('promtool');
const PASSED = { code: 0, output: expect.stringContaining('SUCCESS') };

/** `promtool test rules`, on series with a sample a minute. In them, `1x9` is ten ones and `_x9` a gap of nine. */
async function promtoolTest(groups, series, checks) {
  const cwd = scratchFolder();
  const input_series = Object.entries(series).map(([series, values]) => ({ series, values }));
  const tests = [{ interval: '1m', input_series, ...checks }];
  writeFileSync(join(cwd, 'rules.json'), JSON.stringify({ groups }));
  writeFileSync(join(cwd, 'test.json'), JSON.stringify({ rule_files: ['rules.json'], tests }));
  const { code, stdout, stderr } = await execute(promtool, ['test', 'rules', 'test.json'], { cwd });
  return { code, output: stdout + stderr };
}

const samples = (byLabels) => Object.entries(byLabels).map(([labels, value]) => ({ labels, value }));

/** The labels that the PodMonitor gives a pod. */
const target = (component, pod = 0) =>
  `namespace="headroom",pod="${component}-${pod}",app_kubernetes_io_component="${component}"`;

const resyncing = (labels, resyncs = '1+1x400', failed = '0x400') => ({
  [`headroom_resyncs_total{${labels}}`]: resyncs,
  [`headroom_resync_failed{${labels}}`]: failed,
});

/** A function that scales to zero: a new pod every five minutes, scraped once before its resync and once after. */
const podPerResync = (component, failures) =>
  Object.assign(
    {},
    ...failures.map((failed, index) => {
      const life = (value) => `${'_ '.repeat(5 * index)}0 ${value} stale`;
      return resyncing(target(component, index), life(1), life(failed));
    }),
  );

/** The same, with each pod scraped only after its resync. */
const seenOnce = (component, pods) =>
  Object.fromEntries(
    Array.from({ length: pods }, (_, pod) => [
      `headroom_resyncs_total{${target(component, pod)}}`,
      `${'_ '.repeat(5 * pod)}1 stale`,
    ]),
  );

const others = { ...resyncing(target('scan')), ...resyncing(target('cleanup')) };
const applyFails = 'namespace="headroom",component="apply"';
const uncovered = (labels) => `headroom_pods{covered="false",${labels}}`;
const own = (status, pod) => `headroom_namespaces{status="${status}",${target('scan', pod)}}`;
const named = (status, pod = 0, admit = false) =>
  `headroom_namespace_status{namespace="storage",status="${status}",admit="${admit}",pod="${pod}"}`;
const exposed = (killer, labels) => `headroom_pods_exposed{killer="${killer}",${labels}}`;
const onTalos = (labels) => ({ [exposed('talos', labels)]: '1x200' });
const lastKill = (labels) => `headroom_last_kill_timestamp_seconds{${labels},workload="DaemonSet/agent",by="kernel"}`;
const KILLED = 'namespace="cni",workload="DaemonSet/agent",by="kernel"';
const watch = (pod) => `headroom_watch_up{resource="pods",${target('functions', pod)}}`;

// Each row: the alert, the case, the series, and for some minutes the labels of every alert that then fires.
// prettier-ignore
const CASES = [
  ['ResyncFailing', 'fires after 20 minutes, and ends with the failure', { ...others, ...resyncing(target('apply'), '1+1x60', '1x29 0x30') }, { 19: [], 21: [applyFails], 31: [] }],
  ['ResyncFailing', 'ignores a failure of 12 minutes', resyncing(target('apply'), '1+1x60', '1x12 0x47'), { 12: [], 20: [], 21: [], 22: [] }],
  ['ResyncFailing', 'follows a function that scales to zero', podPerResync('apply', [1, 1, 1, 1, 1, 1, 0]), { 19: [], 24: [applyFails], 32: [] }],
  ['ResyncFailing', 'ignores a short failure of such a function', podPerResync('apply', [1, 1, 1, 0, 0, 0]), { 20: [], 21: [], 22: [] }],
  ['ResyncMissing', 'names an apply that died beside live functions', { ...others, ...resyncing(target('apply'), '1+1x10 stale') }, { 180: [], 200: [applyFails] }],
  ['ResyncMissing', 'names one that is up and gets no ping', { ...others, ...resyncing(target('apply'), '3x400') }, { 170: [], 200: [applyFails] }],
  ['ResyncMissing', 'names one that never ran', others, { 80: [], 100: [applyFails] }],
  ['ResyncMissing', 'accepts pods that each show one resync', { ...others, ...seenOnce('apply', 40) }, { 100: [], 200: [] }],
  ['ResyncMissing', 'accepts a scrape without the component', resyncing('pod="any"'), { 200: [] }],
  ['ResyncMissing', 'expects only what the mode runs', {}, { 100: ['namespace="headroom",component="functions"', 'namespace="headroom",component="reserve"'] }, { mode: 'deployment', reserve: { enabled: true } }],
  ['WatchDown', 'names the pod whose watch stays down', { [watch(0)]: '0x20 1x9', [watch(1)]: '0x9 1 0x9 1x9' }, { 14: [], 16: ['namespace="headroom",pod="functions-0",resource="pods"'], 21: [] }],
  ['UnsafeTalos', 'fires once for two replicas, until the nodes are upgraded', { 'headroom_unsafe_talos{node="n",pod="a"}': '_x5 1x20 stale', 'headroom_unsafe_talos{node="n",pod="b"}': '_x5 1x20 stale', 'headroom_unsafe_talos{pod="a"}': '0x4 _x21 0x20' }, { 3: [], 7: ['node="n"'], 36: [] }],
  ['PodsUncovered', 'fires once for two replicas, until the pods are covered', { ...onTalos('namespace="cni"'), ...onTalos('namespace="dns"'), [uncovered('namespace="cni",pod="a"')]: '2x99 0x9', [uncovered('namespace="cni",pod="b"')]: '2x99 0x9', [uncovered('namespace="dns",pod="a"')]: '1x60 0x49' }, { 89: [], 91: ['namespace="cni"'], 101: [] }],
  ['PodsUncovered', 'keeps counting across a restart', { ...onTalos('namespace="cni"'), [uncovered('namespace="cni",pod="a"')]: '2x40 stale', [uncovered('namespace="cni",pod="b"')]: '_x47 2x60' }, { 91: ['namespace="cni"'] }],
  ['PodsUncovered', 'names the namespace without honorLabels', { ...onTalos('namespace="headroom",exported_namespace="cni"'), [uncovered('namespace="headroom",exported_namespace="cni"')]: '1x99' }, { 91: ['namespace="cni"'] }],
  ['PodsUncovered', 'is silent where no node has the handler', { [exposed('talos', 'namespace="cni"')]: '0x99', [uncovered('namespace="cni"')]: '1x99' }, { 91: [] }],
  ['PodsExposed', 'names the namespace and the killer', { [exposed('eviction', 'namespace="cni"')]: '1x99 0x9', [exposed('unmeasured', 'namespace="cni"')]: '1x109' }, { 89: [], 91: ['namespace="cni",killer="eviction"'], 102: [] }],
  ['SystemPodKilled', 'fires with the first sample, once for two replicas, and for an hour', { [lastKill('namespace="cni",pod="a"')]: '_x14 600x200', [lastKill('namespace="cni",pod="b"')]: '_x15 600x200' }, { 13: [], 14: [KILLED], 69: [KILLED], 71: [] }],
  ['SystemPodKilled', "outlasts Headroom's pod, without honorLabels", { [lastKill('namespace="headroom",exported_namespace="cni"')]: '_x14 600 stale' }, { 40: [KILLED] }],
  ['SystemPodKilled', 'fires again for the next kill', { [lastKill('namespace="cni"')]: '60x99 5900x9' }, { 99: [], 100: [KILLED] }],
  ...[['NamespaceHeld', 'held'], ['NamespaceInvalid', 'invalid']].flatMap(([alert, status]) => [
    [alert, 'names the namespace across a restart, until its status changes', { [named(status, 0)]: '1x30 stale', [named(status, 1)]: '_x36 1x33 stale', [named('protected', 1)]: '_x70 1x9' }, { 59: [], 61: ['namespace="storage"'], 72: [] }],
    [alert, 'fires once for two replicas', { [named(status, 0)]: '1x70', [named(status, 1)]: '1x70' }, { 61: ['namespace="storage"'] }],
    [alert, 'ignores other statuses', { [named('protected')]: '1x70' }, { 61: [] }],
  ]),
];

describe.skipIf(!helmPath || !promtool)('monitoring', () => {
  const renderOne = async (kind, monitoring, values) => ofKind(await render({ ...values, monitoring }), kind).at(0);
  const rendered = new Map();
  const groupsOf = async (values) => {
    if (!rendered.has(values))
      rendered.set(values, await renderOne('PrometheusRule', { alerts: true, uncoveredFor: '90m' }, values));
    return rendered.get(values).spec.groups;
  };

  it.for(CASES)('%s %s', async ([alert, , series, firing, values]) => {
    const promql_expr_test = Object.entries(firing).map(([minute, alerts]) => ({
      expr: `sum without (alertname, alertstate, severity) (ALERTS{alertname="Headroom${alert}",alertstate="firing"})`,
      eval_time: `${minute}m`,
      exp_samples: alerts.map((labels) => ({ labels: `{${labels}}`, value: 1 })),
    }));
    expect(await promtoolTest(await groupsOf(values), series, { promql_expr_test })).toEqual(PASSED);
  });

  it.each(
    [
      ['warning', 'admit may give no default', false],
      ['info', 'admit covers the other pods', true],
      ['warning', 'admit is off', true, { admit: { enabled: false } }],
    ].map(([severity, title, admit, values]) => ({ severity, title, admit, values })),
  )('gives a hold the severity $severity where $title', async ({ severity, admit, values }) => {
    const labels = `{namespace="storage",severity="${severity}"}`;
    const expr = 'sum by (namespace, severity) (ALERTS{alertname="HeadroomNamespaceHeld",alertstate="firing"})';
    const promql_expr_test = [{ expr, eval_time: '61m', exp_samples: [{ labels, value: 1 }] }];
    const series = { [named('held', 0, admit)]: '1x70' };
    expect(await promtoolTest(await groupsOf(values), series, { promql_expr_test })).toEqual(PASSED);
  });

  it('pages for a kill alone, says what was killed, and links every alert to the runbook', async () => {
    const runbookUrl = 'https://example.invalid/runbook';
    const { groups } = (await renderOne('PrometheusRule', { alerts: true, runbookUrl })).spec;
    const { rules } = groups[0];
    expect(new Set(rules.map(({ annotations }) => annotations.runbook_url))).toEqual(new Set([`${runbookUrl}#alerts`]));
    const [{ alert, annotations }, ...others] = rules.filter(({ labels }) => labels.severity === 'critical');
    expect([alert, others]).toEqual(['HeadroomSystemPodKilled', []]);
    const exp_labels = { namespace: 'cni', workload: 'DaemonSet/agent', by: 'kernel', severity: 'critical' };
    const exp_annotations = {
      ...annotations,
      summary: 'A pod of DaemonSet/agent in cni was killed for memory (kernel)',
    };
    const alert_rule_test = [{ alertname: alert, eval_time: '2m', exp_alerts: [{ exp_labels, exp_annotations }] }];
    expect(await promtoolTest(groups, { [lastKill('namespace="cni"')]: '_ 30x9' }, { alert_rule_test })).toEqual(
      PASSED,
    );
  });

  it('scrapes with the labels that the rules need', async () => {
    expect((await renderOne('PodMonitor', { podMonitor: true })).spec).toMatchObject({
      podTargetLabels: ['app.kubernetes.io/component'],
      podMetricsEndpoints: [{ honorLabels: true }, { port: 'https', tlsConfig: { insecureSkipVerify: true } }],
    });
  });

  it.each(['namespace', 'namespace="headroom",exported_namespace'])('draws every panel from %s', async (label) => {
    const objects = await render({ monitoring: { dashboard: true, labels: { team: 'a' } } });
    const { metadata, data } = objects.find(({ metadata }) => metadata.name === 'headroom-dashboard');
    expect(metadata.labels).toMatchObject({ grafana_dashboard: '1', team: 'a' });
    const replica = (pod) => ({
      [`headroom_pods{${label}="cni",covered="true",pod="${pod}"}`]: '1x9',
      [`headroom_pods{${label}="cni",covered="false",pod="${pod}"}`]: '2x9',
      [`headroom_pods{${label}="dns",covered="true",pod="${pod}"}`]: '5x9',
      [`headroom_pods{${label}="dns",covered="false",pod="${pod}"}`]: '0x9',
      [lastKill(`${label}="cni",pod="${pod}"`)]: '60x9',
      [exposed('kernel', `${label}="cni",pod="${pod}"`)]: '2x9',
      [exposed('kernel', `${label}="dns",pod="${pod}"`)]: '1x9',
      [own('held', pod)]: '3x9',
      [watch(pod)]: `${pod}x9`,
      ...resyncing(target('apply', pod), '1x9', `${pod}x9`),
      [`headroom_events_total{outcome="changed",pod="${pod}"}`]: '0+60x9',
      [`headroom_api_requests_total{code="200",pod="${pod}"}`]: '0+120x9',
      [`headroom_admissions_total{outcome="patched",pod="${pod}"}`]: '0+240x9',
    });
    const expected = {
      'Workloads killed for memory': { [`{${KILLED}}`]: 1 },
      'Exposed pods': { '{killer="kernel"}': 3 },
      'Pods covered': { '{}': 0.75 },
      'Uncovered pods': { '{namespace="cni"}': 2 },
      Namespaces: { '{status="held"}': 3 },
      'Failing resyncs': { '{app_kubernetes_io_component="apply"}': 1 },
      'Watches up': { '{resource="pods"}': 0 },
      'Events a second': { '{outcome="changed"}': 2 },
      'API requests a second': { '{code="200"}': 4 },
      'Admissions a second': { '{outcome="patched"}': 8 },
    };
    const { panels } = JSON.parse(data['headroom.json']);
    expect(panels.map(({ title }) => title)).toEqual(Object.keys(expected));
    const promql_expr_test = panels.flatMap(({ title, targets }) =>
      targets.map(({ expr }) => ({
        expr: expr.replaceAll('$__rate_interval', '4m'),
        eval_time: '8m',
        exp_samples: samples(expected[title]),
      })),
    );
    expect(await promtoolTest([], { ...replica(0), ...replica(1) }, { promql_expr_test })).toEqual(PASSED);
  });

  it('refuses an uncoveredFor that is no duration', async () => {
    const { code, stderr } = await template({ monitoring: { uncoveredFor: 'soon' } });
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('uncoveredFor') });
  });
});
