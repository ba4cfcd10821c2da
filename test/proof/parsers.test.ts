import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseRecording } from '../../cli/common/recording.js';
import { parseOverrides } from '../../shared/core/admit/ratio-settings.js';
import { InputError } from '../../shared/core/base/errors.js';
import { mayMatter } from '../../shared/core/protect/event-filter.js';
import { Evidence, EVIDENCE_KINDS } from '../../shared/core/protect/evidence.js';
import { explainHold } from '../../shared/core/protect/explain.js';
import { IDENTITIES } from '../../shared/core/kube/identity.js';
import { parseQuantity, suggestQuantity } from '../../shared/core/kube/quantity.js';
import { quotesRefusal } from '../../shared/core/protect/refusal.js';
import { readScan } from '../../shared/core/protect/scan.js';
import { parseSelector } from '../../shared/core/kube/selector.js';
import { parseSettings, SETTINGS } from '../../shared/core/settings/settings.js';
import { readState } from '../../shared/core/protect/state.js';
import { parseDocuments } from '../../shared/files/read-files.js';
import { decodeEvents } from '../../shared/server/decode.js';
import { objectEventOf } from '../../shared/reconcile/event.js';

const settings = parseSettings();
const annotated = (text) => ({ labels: {}, annotations: { 'headroom.dev/state': text, 'headroom.dev/scan': text } });
const ENVELOPE = {
  'ce-specversion': '1.0',
  'ce-id': '1',
  'ce-source': '/',
  'ce-type': 'dev.knative.apiserver.resource.add',
};
const events = (type) => (body) =>
  decodeEvents({ headers: { ...ENVELOPE, 'content-type': type }, body }).map(objectEventOf);
const asJson = (use) => (text) => parseDocuments(text, 'input').documents.map(({ value }) => use(value));

const PARSERS = Object.entries({
  quantities: (text) => [parseQuantity(text), suggestQuantity(text)],
  selectors: parseSelector,
  ...Object.fromEntries(
    Object.keys(SETTINGS).map((name) => [`the setting ${name}`, (text) => parseSettings({ [name]: text })]),
  ),
  annotations: (text) => [
    readState(annotated(text), IDENTITIES.headroom),
    readScan(annotated(text)),
    explainHold({ reason: text }),
  ],
  'messages of Events': (text) => quotesRefusal(text, settings.limit),
  'binary events': events('application/json'),
  'structured events': events('application/cloudevents+json'),
  batches: events('application/cloudevents-batch+json'),
  recordings: (text) => parseRecording(text, 'input'),
  manifests: (text) => parseDocuments(text, 'input'),
  overrides: asJson(parseOverrides),
  workloads: asJson((value) =>
    EVIDENCE_KINDS.map((kind) => {
      const evidence = new Evidence([settings]);
      evidence.add(kind, {
        metadata: {},
        ...(typeof value?.metadata === 'object' && value.metadata !== null && value),
      });
      return [mayMatter({ kind, object: value, isUpdate: true }, settings, undefined), evidence.conclude()];
    }),
  ),
});

const PIECES = [
  ...'0123456789.eE+-=!(),<>/ \n\t"\\{}[]:*&?#',
  'Gi',
  'm',
  ' in ',
  'a',
  '999999999',
  '---\n',
  '- ',
  ': ',
  '<<',
  '__proto__',
  'null',
];
const KEYS = [
  'version',
  'lastLimit',
  'hold',
  'target',
  'blockers',
  'limit',
  'kind',
  'metadata',
  'name',
  'spec',
  'containers',
  'resources',
  'requests',
  'memory',
  'headers',
  'body',
  'type',
  'data',
  '__proto__',
  'constructor',
];
const pieced = fc.array(fc.constantFrom(...PIECES), { maxLength: 30 }).map((pieces) => pieces.join(''));
const values = [fc.constantFrom(1, null, true, '32Gi', 'Pod', 1e308), pieced];
const anyText = fc.oneof(
  pieced,
  fc.string({ unit: 'binary' }),
  fc.anything({ key: fc.constantFrom(...KEYS), values, maxDepth: 6 }).map((value) => JSON.stringify(value)),
);

/** 'result' or 'own error'; anything else is thrown on. */
function outcomeOf(parse, text) {
  try {
    parse(text);
    return 'result';
  } catch (error) {
    if (error instanceof InputError && error.message !== '') return 'own error';
    throw error;
  }
}

it.each(PARSERS)('any text gives a result or its own error: %s', (_, parse) => {
  fc.assert(
    fc.property(anyText, (text) => void expect(['result', 'own error']).toContain(outcomeOf(parse, text))),
    { numRuns: 2000 },
  );
});

const LONG = 500_000;
const HOSTILE = [
  '1e999999999',
  '-1e-999999999',
  `1e${'9'.repeat(LONG)}`,
  `${'9'.repeat(LONG)}Ei`,
  `0.${'0'.repeat(LONG)}1`,
  `${'1'.repeat(LONG)}x`,
  `x${' '.repeat(LONG)}x`,
  `${'a-'.repeat(LONG / 2)}/a`,
  'a,'.repeat(LONG / 10),
  '['.repeat(LONG),
  `${'{"a":'.repeat(LONG / 10)}1${'}'.repeat(LONG / 10)}`,
  `{"version":1,"x":${'['.repeat(LONG / 10)}${']'.repeat(LONG / 10)}}`,
  '{"version":1,"lastLimit":"1e999999999"}',
  `[memory].limits: Invalid value: ${'\\'.repeat(LONG)}`,
  'must be less than or equal to memory limit of 1e999999999 '.repeat(LONG / 100),
];

it.each(PARSERS)('no hostile text hangs: %s', (_, parse) => {
  for (const text of HOSTILE) {
    // No measure of speed: this only turns a hang, which a test's own timeout cannot interrupt, into a failure.
    const outcome = runInNewContext('run()', { run: () => outcomeOf(parse, text) }, { timeout: 60_000 });
    expect(['result', 'own error']).toContain(outcome);
  }
});
