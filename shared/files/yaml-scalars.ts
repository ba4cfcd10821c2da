export type Scalar = string | number | boolean | null;

const spelt = (words: string, value: Scalar): [string, Scalar][] => words.split(' ').map((word) => [word, value]);
const WORDS = new Map([
  ['', null],
  ...spelt('~ null Null NULL', null),
  ...spelt('y Y yes Yes YES true True TRUE on On ON', true),
  ...spelt('n N no No NO false False FALSE off Off OFF', false),
  ...spelt('.inf .Inf .INF +.inf +.Inf +.INF', Infinity),
  ...spelt('-.inf -.Inf -.INF', -Infinity),
  ...spelt('.nan .NaN .NAN', NaN),
]);
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[oO]?[0-7]+|0[bB][01]+)$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const TYPE_OF_TAG = new Map(Object.entries({ bool: 'boolean', int: 'number', float: 'number', null: 'object' }));

/** An unquoted scalar as kubectl's go-yaml 2 reads it: YAML 1.1, with Go's numbers and neither dates nor base 60. */
export function plainScalar(text: string): Scalar {
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  // Underscores may stand anywhere in a number, but only between digits where it begins with a point.
  if (!/^[-+.\d]/.test(text) || (text.startsWith('.') && /\D_|_(?!\d)/.test(text))) return text;
  const digits = text.replaceAll('_', '').replace(/^0b([-+])(?=[01]+$)/, (_, sign: string) => `${sign}0b`);
  const number = prefixedInteger(digits) ?? (FLOAT.test(digits) ? Number(digits) : NaN);
  return Number.isFinite(number) ? number : text;
}

function prefixedInteger(text: string): number | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const size = Number(digits.replace(/^0(?=\d)/, '0o'));
  if (size > 2 ** (sign === '' ? 64 : 63)) return undefined;
  return sign === '-' ? -size : size;
}

/** Undefined where the text does not fit the tag. A tag that kubectl does not know leaves the text as it is. */
export function taggedScalar(text: string, tag: string): Scalar | undefined {
  const name = /^(?:!!|!<tag:yaml\.org,2002:)(\w+)>?$/.exec(tag)?.[1] ?? '';
  if (name === 'binary') return Buffer.from(text, 'base64').toString();
  if (!TYPE_OF_TAG.has(name)) return text;
  const value = plainScalar(text);
  return typeof value === TYPE_OF_TAG.get(name) && (name !== 'int' || Number.isInteger(value)) ? value : undefined;
}
