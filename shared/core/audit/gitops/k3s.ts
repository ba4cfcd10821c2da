import * as z from 'zod';
import { isGiven, optional, scalarText as text } from '../../kube/objects.js';
import type { Sources } from './sources.js';
import { assignment, chartIn, type Plan, refuse } from './step.js';
import { type ManifestObject, nameIn, specOf } from './written.js';

/** A HelmChart, or the HelmChartConfig that overrides its values. */
const schema = z.object({
  chart: text,
  repo: text,
  version: text,
  plainHTTP: isGiven,
  chartContent: isGiven,
  targetNamespace: text,
  values: z.unknown().optional(),
  valuesContent: text,
  valuesSecrets: isGiven,
  set: optional(z.record(z.string(), text)),
});

export function planHelmChart(object: ManifestObject, sources: Sources): Plan {
  const spec = specOf(object, schema);
  const { chart = '', repo, version, targetNamespace: namespace = object.namespace ?? 'default' } = spec;
  if (spec.chartContent || chart.includes('%{')) refuse('its chart is embedded in it, or served by the cluster');
  const config = sources.exactly({ kind: 'HelmChartConfig', name: nameIn(object) }, object);
  const layers = [spec, ...(config ? [specOf(config, schema)] : [])];
  const flags = Object.entries(spec.set ?? {}).map(
    ([path, value = '']) =>
      [/^(-?\d+|true|false|null)$/.test(value) ? 'set' : 'set-string', assignment(path, value)] as const,
  );
  const remote = { ...(repo ? chartIn(repo, chart, version) : { name: chart, version }), isPlainHttp: spec.plainHTTP };
  const values = layers.flatMap((each) => [each.valuesContent ?? '', JSON.stringify(each.values ?? {})]);
  return {
    steps: [{ tool: 'helm', chart: remote, release: nameIn(object), namespace, values, flags }],
    missing: layers.some(({ valuesSecrets }) => valuesSecrets) ? ['its valuesSecrets'] : [],
  };
}

export function planHelmChartConfig(object: ManifestObject, sources: Sources): Plan {
  const chart = sources.exactly({ kind: 'HelmChart', name: nameIn(object) }, object);
  return chart ? { steps: [], missing: [] } : refuse('the HelmChart whose values it sets is not in the input');
}
