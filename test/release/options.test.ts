import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { helmPath } from '../support/chart.js';
import { inProduct, isRecording, load, render, run, save } from './support.js';

const COMMANDS = ['audit', 'reconcile', 'status', 'ack', 'cleanup', 'serve', 'watch', 'replay', 'reserve'];
const HIDDEN = '--system-namespace-memory-limit 1 --system-namespace-memory-request 1';

// The parser names the first flag that it does not know. So nothing is run, and a flag may be hidden from the help.
const parseOnly = async (command, line) => (await run([command, ...line.split(' '), '--the-end'])).stderr;
const ALL_KNOWN = "unknown option '--the-end'";

/** Every spelling and choice of every flag in the help, on lines that are halved until no two flags conflict. */
async function linesFor(command) {
  const help = (await run([command, '--help'])).stdout.replace(/\n {4,}/g, ' ');
  const options = help.matchAll(/^ {2}(?:(-\w), )?(--(?!help)[\w-]+)( <)?(?:.*choices: ("[^:]*")[,)])?/gm);
  const flags = [...options].flatMap(([, short, long, takesValue, choices = '1']) => {
    const values = takesValue ? JSON.parse(`[${choices}]`).map((value) => ` ${value}`) : [''];
    return [...(short ? [short + values[0]] : []), ...values.map((value) => long + value)];
  });
  async function halved(some) {
    if (some.length === 1 || (await parseOnly(command, some.join(' '))).includes(ALL_KNOWN)) return [some.join(' ')];
    return [...(await halved(some.slice(0, some.length / 2))), ...(await halved(some.slice(some.length / 2)))];
  }
  return [...(await halved(flags)), ...(flags.includes('--limit 1') ? [HIDDEN] : [])];
}

if (isRecording) {
  save('flags', Object.fromEntries(await Promise.all(COMMANDS.map(async (name) => [name, await linesFor(name)]))));
  save('values', parse(readFileSync(inProduct('deploy/chart/values.yaml'), 'utf8')));
}

it.each(COMMANDS)('%s takes every released flag', async (command) => {
  for (const answer of await Promise.all(load('flags')[command].map((line) => parseOnly(command, line))))
    expect(answer).toContain(ALL_KNOWN);
});

// PORT, HEADROOM_HOST, HEADROOM_FUNCTION, KUBECONFIG and the TLS variables start the servers in cluster.slow.test.ts.
it.each([
  'MEMORY_LIMIT',
  'MEMORY_REQUEST',
  'NAMESPACES',
  'NAMESPACE_SELECTOR',
  'HELMRELEASE_SELECTOR',
  'EXCLUDE',
  'IDENTITY',
  'OVERRIDES',
  'MEMORY_REQUEST_TO_LIMIT_PERCENT',
  'LIMIT_CPU_TO_MEMORY_PERCENT',
  'CPU_REQUEST_TO_LIMIT_PERCENT',
  'CPU_REQUEST_TO_REQUEST_PERCENT',
])('HEADROOM_%s is read', async (name) => {
  const result = await run(['serve', '--function', 'admit'], { [`HEADROOM_${name}`]: 'No such%thing' });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('No such%thing') });
});

describe.skipIf(!helmPath)("the chart, over the release's whole values.yaml,", () => {
  const renderWith = (values) => render(load('values'), ...values.flatMap((value) => ['--set', value]));

  // Each value is set to something that the chart has nowhere else.
  // prettier-ignore
  it.each([
    ['the image', [], ['image.repository=my-repository', 'image.tag=my-tag', 'image.pullPolicy=Never', 'image.pullSecrets[0]=my-secret']],
    ['a digest', [], [`image.digest=sha256:${'a'.repeat(64)}`]],
    ['the settings', ['sources.cozystack.enabled=false'], ['settings.limit=71Gi', 'settings.request=72Mi', 'settings.namespaces[0]=my-name', 'settings.namespaceSelector=my-label', 'settings.helmReleaseSelector=my-release', 'settings.exclude[0]=my-exclusion']],
    ['the resources', [], ['resources.requests.cpu=73m', 'resources.requests.memory=74Mi', 'resources.limits.memory=750Mi']],
    ['Knative', [], ['knative.resyncSchedule=@hourly', 'knative.minScale=7601', 'knative.maxScale=7701', 'knative.queueProxy.memoryRequest=78Mi', 'knative.queueProxy.memoryLimit=79Mi']],
    ['the Broker', ['broker.enabled=true'], ['broker.class=my-class', 'broker.deadLetterSink.uri=/my-sink']],
    ['scheduling', ['mode=deployment'], ['scheduling.priorityClassName=my-priority', 'scheduling.nodeSelector.a=my-node', 'scheduling.tolerations[0].key=my-taint']],
    ['the alerts', ['monitoring.alerts=true'], ['monitoring.unprotectedFor=81m', 'monitoring.labels.a=my-label']],
    ['the webhook', ['admit.enabled=true', 'admit.certificate.certManager=true'], ['admit.replicas=8201', 'admit.certificate.issuerRef.name=my-issuer', 'admit.ratios.memoryRequestToLimitPercent=83', 'admit.ratios.limitCPUToMemoryPercent=84', 'admit.ratios.cpuRequestToLimitPercent=85', 'admit.ratios.cpuRequestToRequestPercent=86']],
  ])('renders the values of %s', async (_, switches, values) => {
    const text = await renderWith([...switches, ...values]);
    expect(values.filter((value) => !text.includes(value.split('=')[1]))).toEqual([]);
  });

  it.each(['knative.minScale=0', 'knative.combined=true', 'broker.enabled=true,reserve.enabled=true'])(
    'gives the released Services with %s',
    async (values) => {
      const objects = parseAllDocuments(await renderWith([values])).map((document) => document.toJS());
      const services = objects.filter((object) => object?.apiVersion === 'serving.knative.dev/v1');
      if (isRecording) save('services', { ...load('services'), [values]: services });
      expect(services).not.toEqual([]);
      const released = load('services')[values];
      // The one difference: apply keeps a pod, since the quotas of all namespaces trigger it.
      for (const { metadata, spec } of released)
        if (metadata.name === 'headroom-apply')
          spec.template.metadata.annotations['autoscaling.knative.dev/min-scale'] = '1';
      expect(services).toEqual(released);
    },
  );

  it.each([
    ['settings.identity=cozystack', /HEADROOM_IDENTITY: "?cozystack/, true],
    ['mode=deployment', /serving\.knative\.dev\/v1/, false],
    ['sources.cozystack.enabled=false', /kind: "?PackageSource/, false],
    ['settings.helmReleaseSelector=a,sources.flux.enabled=false', /kind: "?HelmRelease/, false],
    ['knative.combined=true', /name: headroom-apply$/m, false],
    ['broker.enabled=true,broker.retry=7', /retry: 7/, true],
    ['confinement.enabled=false', /kind: ValidatingAdmissionPolicy/, false],
    ['cleanupOnUninstall=false', /helm\.sh\/hook/, false],
    ['monitoring.podMonitor=true', /kind: PodMonitor/, true],
    ['admit.enabled=true,admit.kind=policy', /kind: MutatingAdmissionPolicy/, true],
    ['reserve.enabled=true', /name: headroom-reserve$/m, true],
  ])('obeys %s', async (values, pattern, isThere) => {
    const [last, ...earlier] = values.split(',').reverse();
    const texts = await Promise.all([renderWith(earlier), renderWith([...earlier, last])]);
    expect(texts.map((text) => pattern.test(text))).toEqual([!isThere, isThere]);
  });
});
