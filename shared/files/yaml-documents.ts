import { Composer, type CST, type Document as YamlDocument, isNode, Lexer, Parser, Schema, type Tags } from 'yaml';
import { messageOf, quote } from '../core/errors.js';
import { lineFinder, MAX_DEPTH, type Path, type Reading, TOO_DEEP } from './document.js';

/** Far more uses of anchors than a person writes, and far fewer than a bomb needs. */
const MAX_ALIASES = 10_000;
/** How many values a document may grow to, for each character of its source. */
const MAX_EXPANSION = 100;
const RUNAWAY_ALIASES = 'its aliases expand without bound';

// kubectl reads YAML 1.1 booleans and integers (yes, on, 0777, 1_000), but neither dates nor base 60.
const KUBECTL_TAGS: Tags = new Schema({ schema: 'yaml-1.1' }).tags.filter(
  ({ tag, format }) => /:(bool|int)$/.test(tag) && format !== 'TIME',
);
const OPTIONS = {
  customTags: (tags: Tags): Tags => [...KUBECTL_TAGS, ...tags],
  merge: true,
  uniqueKeys: false,
  logLevel: 'silent',
} as const;

/** Reads YAML as kubectl does, which first cuts the text at its `---` lines: a fault ends with its document. */
export function readYamlDocuments(text: string, file: string): Reading {
  const lineAt = lineFinder(text);
  const reading: Reading = { documents: [], problems: [] };
  const cuts = [0, ...Array.from(text.matchAll(/^---(?=\s|$)/gm), ({ index }) => index), text.length];
  for (const [index, start] of cuts.slice(0, -1).entries()) {
    const source = text.slice(start, cuts[index + 1]);
    if (/^%YAML\b/m.test(source) && !/^[^%#\s]/m.test(source)) continue;
    const lineOfOffset = (offset = 0): number => lineAt(start + offset);
    try {
      for (const document of new Composer(OPTIONS).compose(tokensOf(source))) {
        const lineOf = (path: Path = []): number => lineOfOffset(offsetOf(document, path));
        const [error] = document.errors;
        if (error !== undefined) {
          const excerpt = source.slice(source.lastIndexOf('\n', error.pos[0] - 1) + 1).split('\n', 1)[0] ?? '';
          reading.problems.push({
            file,
            line: lineOfOffset(error.pos[0]),
            message: `not valid YAML: ${error.message}, at ${quote(excerpt.trim())}`,
          });
          continue;
        }
        const value = valueOf(document, source.length);
        if (value !== null) reading.documents.push({ file, value, lineOf });
      }
    } catch (error) {
      reading.problems.push({ file, line: lineOfOffset(), message: messageOf(error) });
    }
  }
  return reading;
}

/** Stops at the first token that is too deep, before anything recurses. */
function* tokensOf(source: string): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(source)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw new Error(TOO_DEEP);
  }
  yield* parser.end();
}

function valueOf(document: YamlDocument, sourceLength: number): unknown {
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (error) {
    const isRunaway = error instanceof RangeError || messageOf(error).includes('alias count');
    throw new Error(isRunaway ? RUNAWAY_ALIASES : `not valid YAML: ${messageOf(error)}`, { cause: error });
  }
  // Aliases share their values, so a short document can still be vast, deep or circular for whoever walks it.
  let budget = (sourceLength + 1000) * MAX_EXPANSION;
  const walk = (node: unknown, depth: number): void => {
    if (--budget < 0) throw new Error(RUNAWAY_ALIASES);
    if (typeof node !== 'object' || node === null) return;
    if (depth >= MAX_DEPTH) throw new Error(TOO_DEEP);
    for (const child of Object.values(node)) walk(child, depth + 1);
  };
  walk(value, 0);
  return value;
}

function offsetOf(document: YamlDocument, path: Path): number | undefined {
  const node: unknown = document.getIn(path, true);
  if (isNode(node)) return node.range?.[0];
  return path.length === 0 ? undefined : offsetOf(document, path.slice(0, -1));
}
