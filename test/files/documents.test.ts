import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { manifestsOf, problemIn } from '../../shared/files/manifests.js';
import { parseDocuments } from '../../shared/files/read-files.js';

const read = (text) => parseDocuments(text, 'input');
const valuesOf = (text) => read(text).documents.map(({ value }) => value);
const manifestsIn = (text, folder = []) => manifestsOf({ ...read(text), foundInFolders: new Set(folder) });
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n');

describe('documents', () => {
  it.each([
    ['empty documents', '---\n# Source: x\n---\na: 1\n---\n\n---\nb: 2\n---\n', [{ a: 1 }, { b: 2 }]],
    ['end markers and directives', '%YAML 1.1\n---\na: 1\n...\n--- # next\nb: 2\n', [{ a: 1 }, { b: 2 }]],
    ['anchors and merge keys', 'a: &a {x: 1, z: 2}\nb: {<<: *a, z: 3}', [{ a: { x: 1, z: 2 }, b: { x: 1, z: 3 } }]],
    [
      "kubectl's scalars",
      'a: [yes, off, 0777, 1_000, 2026-01-02, 1:30]',
      [{ a: [true, false, 511, 1000, '2026-01-02', '1:30'] }],
    ],
    ['a repeated key', 'a: 1\na: 2', [{ a: 2 }]],
    ['a comment that touches its marker', 'a: 1\n---#c\nb: 2', [{ a: 1 }, { b: 2 }]],
    ['a comment that a line separator ends', 'a: 1 # c\u2028b: 2', [{ a: 1, b: 2 }]],
    ['what only looks like a List', 'a: "\nitems:\n- b\n"\nitems:\n', [{ a: ' items: - b ', items: null }]],
    ['an anchor that an item sets again', 'a: &a 1\nitems:\n- &a 2\nb: *a', [{ a: 1, items: [2], b: 2 }]],
    ['dashes inside a block scalar', 'a: |\n  ---\n  b\n', [{ a: '---\nb\n' }]],
    ['a JSON stream', '{"a":1}{"b":2}\n\n{\n  "c": "}"\n}\n', [{ a: 1 }, { b: 2 }, { c: '}' }]],
    ['JSON between markers', '{"a":1}\n---\n{"b":2}', [{ a: 1 }, { b: 2 }]],
    ['JSON with a comment after it', '{"a":1}\n# the end\n', [{ a: 1 }]],
    ['flow-style YAML', '{a: 1, b: [x]}', [{ a: 1, b: ['x'] }]],
    ['files that were joined with their byte-order marks', '\ufeffa: 1\r\n---\r\n\ufeffb: 2\r\n', [{ a: 1 }, { b: 2 }]],
    ['nothing', '', []],
  ])('reads %s', (_, text, want) => {
    expect(read(text).problems).toEqual([]);
    expect(valuesOf(text)).toEqual(want);
  });

  it.each([
    ['YAML', 'a: 1\n---\nb: 1\nc: d: e\n---\nf: 1\n', 4, 'c: d: e'],
    ['an unclosed quote', 'a: 1\n---\nb: "open\n---\nf: 1\n', 3, 'b: \\"open'],
    ['an unknown alias', 'a: 1\n---\n\nb: *nowhere\n---\nf: 1\n', 4, 'nowhere'],
    ['a quote that the next one closes', 'a: 1\n---\nb: "open\nc: 1\nd: "x"\n---\nf: 1\n', 5, 'still open at line 4'],
    ['text after an end marker', 'a: 1\n...\n# c\nb: 1\n---\nf: 1\n', 4, 'kubectl ignores'],
    ['a merge of no mapping', 'a: 1\n---\nb:\n  <<: 5\n---\nf: 1\n', 4, '<< takes a mapping'],
    ['a placeholder of a template', 'a: 1\n---\nb: 1\nc: {{ .Values.c }}\n---\nf: 1\n', 4, 'helm template'],
    ['an item of a List', 'a: 1\n---\nitems:\n  - b: 1\n  - c: d: e\n---\nf: 1\n', 5, 'c: d: e'],
    ['a line of JSON that is cut short', '{"a":1}\n{"b":[1,\n{"f":1}\n', 2, '[1,'],
    ['a missing comma in JSON', '{"a":1}\n{\n "b": 1\n "c": 2\n}\n{"f":1}', 4, 'c'],
    ['a stray line among JSON', '{"a":1}\nWarning: deprecated\n{"f":1}', 2, 'Warning: deprecated'],
  ])('reports bad %s at its line, and reads on', (_, text, line, excerpt) => {
    expect(read(text).problems).toEqual([{ file: 'input', line, message: expect.stringContaining(excerpt) }]);
    expect(valuesOf(text)).toEqual([{ a: 1 }, { f: 1 }]);
  });

  it.each([
    ['```yaml\na: 1\n```\n', 'Markdown'],
    ['a: 1\nb:\u00a02\nc: 3\n', 'no-break spaces'],
    ['{\n  // why\n  "a": 1\n}\n', 'a comment begins with #'],
  ])('names what is wrong with %j', (text, cause) => {
    expect(read(text).problems).toMatchObject([{ message: expect.stringContaining(cause) }]);
  });

  it('says to render a Helm template', () => {
    expect(read('{{- if .Values.on }}\nkind: Pod\n{{- end }}\n').problems[0].message).toContain('helm template');
  });

  it.each([
    ['YAML', (depth) => `a: ${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}`],
    ['block YAML', (depth) => `${'- '.repeat(depth)}x`],
    ['JSON', (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`],
  ])('reads 100 levels of %s and no more', (_, nested) => {
    expect(read(nested(100))).toMatchObject({ documents: [{}], problems: [] });
    for (const depth of [101, 1_000_000])
      expect(read(nested(depth))).toMatchObject({
        documents: [],
        problems: [{ message: 'nested more than 100 levels deep' }],
      });
  });

  it('counts the levels that aliases add', () => {
    const nested = (depth) => `a0: &a0 []\n${lines(depth - 2, (i) => `a${i + 1}: &a${i + 1} [*a${i}]`)}`;
    expect(read(nested(100)).problems).toEqual([]);
    expect(read(nested(101)).problems).toMatchObject([{ line: 100, message: 'nested more than 100 levels deep' }]);
  });

  it.each([
    ['lists', `a0: &a0 [x]\n${lines(40, (i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`)}`],
    ['empty lists', `a0: &a0 []\n${lines(40, (i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`)}`],
    ['merges', `a0: &a0 {x: 1}\n${lines(40, (i) => `a${i + 1}: &a${i + 1} {<<: [*a${i}, *a${i}, *a${i}]}`)}`],
    ['the items of a List', `items:\n- &a0 [x]\n${lines(40, (i) => `- &a${i + 1} [*a${i}, *a${i}, *a${i}]`)}`],
    ['a circle', 'a: &a {<<: *a}'],
    ['sheer number', lines(6000, (i) => `a${i}: &a${i} 1\nb${i}: *a${i}`)],
  ])('refuses aliases that run away by %s', (_, text) => {
    expect(read(text)).toEqual({
      documents: [],
      problems: [expect.objectContaining({ message: expect.stringContaining('aliases') })],
    });
  });
});

describe('manifests', () => {
  const object = (name) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name } });
  const list = { apiVersion: 'v1', items: [object('a'), object('b')], kind: 'List' };
  const flush = (value) => stringify(value, { indentSeq: false });

  it.each([
    ["kubectl's List", flush(list), [3, 7]],
    ['an indented List', stringify(list), [3, 7]],
    ['a JSON List', JSON.stringify(list, undefined, 2), [4, 11]],
    ['a List in a List', flush({ apiVersion: 'v1', kind: 'List', items: [list] }), [6, 10]],
    ['an array', JSON.stringify(list.items), [1, 1]],
    ['a PodList', 'apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n# b\n- metadata: {name: b}', [4, 6]],
    [
      'items that share an anchor',
      'apiVersion: v1\nkind: PodList\nitems:\n- &a\n  metadata: {name: a}\n- <<: *a\n  metadata: {name: b}\n',
      [5, 6],
    ],
    ['a List with comments', stringify(list).replace('items:\n', 'items: # all\n\n# a\n'), [5, 9]],
    ['a list by another name', flush({ ...list, kind: 'Bundle' }), [3, 7]],
    ['what helm pulled', `Pulled: chart:1\nDigest: sha256:0\n---\n${flush(list)}`, [6, 10]],
  ])('finds the objects of %s, with their lines', (_, text, [first, second]) => {
    const { manifests, problems } = manifestsIn(text);
    expect(problems).toEqual([]);
    expect(manifests.map((each) => [each.kind, each.value.metadata.name, each.lineOf()])).toEqual([
      ['Pod', 'a', first],
      ['Pod', 'b', second],
    ]);
  });

  it.each(['replicas: 3', 'just text', '- a', 'kind: Pod', 'apiVersion: v1\nkind: List\nitems: 5'])(
    'refuses %j in a named file',
    (text) => expect(manifestsIn(text)).toMatchObject({ manifests: [], skipped: [], problems: [{ line: 1 }] }),
  );

  it('skips in a folder only what has neither apiVersion nor kind', () => {
    expect(manifestsIn('replicas: 3\n---\n- a\n---\nkind: Pod\n', ['input'])).toMatchObject({
      skipped: [{ line: 1 }, { line: 3 }],
      problems: [{ line: 5 }],
    });
  });

  it('finds a block scalar, an empty value and an alias at their keys, below lines that were repaired', () => {
    const [{ lineOf }] = read('a: &a [\n1\n]\nb: |\n  text\nc:\nd: *a\n').documents;
    expect([['a', 0], ['b'], ['c'], ['d', 0]].map((path) => lineOf(path))).toEqual([2, 4, 6, 7]);
  });

  it('places an objection at its value, under a key with dots', () => {
    const text = 'apiVersion: v1\nkind: PodList\nitems:\n- limits:\n    a: 1\n    a.io/gpu: [2]\n';
    expect(problemIn(manifestsIn(text).manifests[0], 'limits.a.io/gpu: expected a quantity')).toEqual({
      file: 'input',
      line: 6,
      message: 'limits.a.io/gpu: expected a quantity (found [2])',
    });
  });
});

describe('any input', () => {
  const fragments = fc.constantFrom(
    ...[
      '---',
      '...',
      '\n',
      '\n',
      '\r\n',
      '  ',
      '\t',
      '- ',
      ': ',
      '? ',
      ',',
      '{',
      '}',
      '[',
      ']',
      '"',
      "'",
      '\\',
      '#',
      '|',
      '>',
    ],
    ...['&a ', '*a', '<<: ', '!!binary ', '!!set ', '!!omap ', '%YAML 1.1', '\ufeff', '"a"', '1', 'null', '__proto__'],
    ...['apiVersion: v1\n', 'kind: List\n', 'kind: Pod\n', 'items:\n', '{"kind":"List","apiVersion":"v1","items":['],
  );
  const texts = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string({ unit: fragments, maxLength: 40, size: 'max' }),
    fc
      .tuple(fc.json(), fc.nat(), fragments)
      .map(([json, at, extra]) => json.slice(0, at % json.length) + extra + json.slice(at % json.length)),
  );

  it('gives documents or problems of its own, each at a line of the text', () => {
    fc.assert(
      fc.property(texts, fc.boolean(), (text, isInFolder) => {
        const { manifests, problems, skipped } = manifestsIn(text, isInFolder ? ['input'] : []);
        const places = [
          ...[...manifests, ...read(text).documents].map((each) => each.lineOf(['items', 0, 'a'])),
          ...[...problems, ...skipped].map(({ line }) => line),
        ];
        expect(places.filter((line) => !(line >= 1 && line <= text.split(/\r\n?|\n/).length))).toEqual([]);
        expect(
          problems.filter(
            ({ message }) =>
              !/^(not valid (YAML|JSON)|nested|its aliases|expected a|a manifest|the items)/.test(message),
          ),
        ).toEqual([]);
      }),
      { numRuns: 1000 },
    );
  });

  it('reads a List item by item as it would read it whole', () => {
    fc.assert(
      fc.property(fc.array(fc.jsonValue({ maxDepth: 3 }), { minLength: 1 }), fc.boolean(), (items, indentSeq) => {
        const text = stringify({ apiVersion: 'v1', items, kind: 'List' }, { indentSeq, compat: 'yaml-1.1' });
        expect(valuesOf(text)).toEqual([parse(text, { merge: true })]);
      }),
      { numRuns: 300 },
    );
  });
});
