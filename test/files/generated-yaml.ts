import fc from 'fast-check';

const oneOf = (words) => fc.constantFrom(...words.split(' '));
const often = (weight, arbitrary) => ({ weight, arbitrary });
const rarely = (arbitrary) => fc.oneof(often(5, fc.constant('')), often(1, arbitrary));

const numberLike = fc
  .tuple(
    rarely(oneOf('- + _')),
    oneOf('0 0 1 43 . 0x 0X 0o 0b 0b-'),
    fc.string({ unit: oneOf('0 1 1 7 9 000 _ _ . e E+ e- F :3 Gi 7777777777'), maxLength: 4 }),
  )
  .map((parts) => parts.join(''));
const word = oneOf('~ null Null nULL y N yes yEs On OFF true False 2026-01-02 2026-01-02T03:04:05Z << = a café');
const plain = fc.oneof(often(3, numberLike), often(2, word));
const tag = fc.oneof(often(4, oneOf('!!str ! !own')), often(1, oneOf('!!float !!bool !!null')));
const scalar = fc.oneof(
  often(12, plain),
  often(
    2,
    fc.tuple(oneOf(`' "`), plain).map(([mark, text]) => mark + text + mark),
  ),
  often(
    2,
    fc.tuple(tag, plain).map((parts) => parts.join(' ')),
  ),
  often(
    1,
    fc.constantFrom(
      '"a\n b"',
      "'a\n\nb'",
      `"it\\'s\\t\\u00e9"`,
      "'it''s # a'",
      '"a\\\nb"',
      '!!binary aGk=',
      '!!int "0x1F"',
      '!!int 1.5',
    ),
  ),
);
const key = fc.oneof(often(8, oneOf('a b c')), often(1, oneOf('"a" "<<" y 010 1.5 __proto__')));
const name = oneOf('p q');
const alias = name.map((each) => ({ text: `*${each}` }));

/** A tree of `text`, `block`, `items` and `pairs`, with the choices of how each is written. */
const { node } = fc.letrec((tie) => {
  const written = {
    anchor: rarely(name.map((each) => `&${each} `)),
    isFlow: fc.boolean(),
    gap: fc.constantFrom('', ' ', ' ', '\t', '\n', '\n  ', '\n\t', ' # c\n', '\n' + ' '.repeat(20)),
    step: fc.nat(3),
    comment: rarely(fc.constantFrom(' # c', '\n', '\n# c', '  ')),
  };
  const depth = { maxDepth: 3, depthIdentifier: 'node' };
  const source = fc.oneof(depth, alias, tie('mapping'));
  const sources = fc.record({ ...written, items: fc.array(source, { maxLength: 3 }) });
  const merge = fc.tuple(fc.constant('<<'), fc.oneof(often(30, source), often(15, sources), often(1, tie('node'))));
  const pair = fc.oneof(often(2, fc.tuple(key, tie('node'))), often(1, merge));
  return {
    mapping: fc.record({ ...written, pairs: fc.array(pair, { maxLength: 4 }) }),
    node: fc.oneof(
      depth,
      often(4, fc.record({ ...written, text: scalar })),
      often(1, fc.record({ ...written, text: fc.constant('~'), block: oneOf('| |- |+ > >-') })),
      often(1, fc.record({ ...written, items: fc.array(tie('node'), { maxLength: 3 }) })),
      often(1, alias),
      often(5, tie('mapping')),
    ),
  };
});

function flow({ anchor = '', text, items, pairs, gap }) {
  const members = items?.map(flow) ?? pairs?.map(([key, value]) => `${key}: ${flow(value)}`);
  const [open, close] = items ? '[]' : '{}';
  // kubectl refuses a line that begins with a tab after an unquoted scalar, which Headroom reads all the same.
  return anchor + (text ?? `${open}${gap}${members.join(`,${gap}`)}${gap.replace('\n\t', '\n')}${close}`);
}

/** What follows a colon or a dash that stands at `column`. */
function block(tree, column, isItem = false) {
  const { anchor, items, pairs, step, comment = '' } = tree;
  const inner = column + (items && !isItem ? step : step + 1);
  const newLine = `\n${' '.repeat(inner)}`;
  if (tree.block)
    return ` ${anchor}${tree.block}${['a', '# b', '  ]', '', '- c', ''].map((line) => newLine + line).join('')}`;
  if (tree.isFlow || !(items ?? pairs)?.length) return ` ${flow(tree)}${comment}`;
  const members =
    items?.map((item) => `-${block(item, inner, true)}`) ??
    pairs.map(([key, value]) => `${key}:${block(value, inner)}`);
  return ` ${anchor}${comment}${newLine}${members.join(newLine)}`;
}

const ANCHORS = 'p: &p {a: p, b: p}, q: &q {b: q, c: q}';

/** Given a name, the text of an object or of a List of two, where the second may use the anchors of the first. */
export const generatedYaml = fc.tuple(node, node, fc.constantFrom(undefined, 0, 2)).map(([a, b, column]) => (name) => {
  const object = (pad, anchors, tree) =>
    [
      'apiVersion: example.invalid/v1',
      'kind: Sample',
      `metadata: {name: ${name}}`,
      `anchors: {${anchors}}`,
      `spec:${block(tree, pad.length)}\n`,
    ].join(`\n${pad}`);
  if (column === undefined) return `${object('', ANCHORS, a)}status:${block(b, 0)}\n`;
  const item = (anchors, tree) => `${' '.repeat(column)}- ${object(' '.repeat(column + 2), anchors, tree)}`;
  return `apiVersion: v1\nitems:\n${item(ANCHORS, a)}${item('', b)}kind: List\n`;
});
