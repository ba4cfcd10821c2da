import {
  Composer,
  type CST,
  type Document as YamlDocument,
  isNode,
  Lexer,
  Parser,
  Schema,
  type Tags,
  type YAMLError,
} from 'yaml';
import { messageOf, quote } from '../core/errors.js';
import { MAX_DEPTH, type Path, TOO_DEEP } from './document.js';

/** Far more uses of anchors than a person writes, and far fewer than a bomb needs. */
const MAX_ALIAS_WEIGHT = 10_000;
/** The parser looks each alias up among all before it. */
const MAX_ALIASES = 5000;
/** How many values a document may grow to, for each character of its source. */
const MAX_EXPANSION = 100;
const RUNAWAY_ALIASES = 'its aliases expand without bound; write the values out';
const TOO_MANY_ALIASES = `more than ${MAX_ALIASES} aliases in one document; split it, or write the values out`;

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

/** Offsets count from the start of the source. */
export type YamlResult =
  { readonly value: unknown; offsetOf(path: Path): number } | { readonly problem: string; readonly offset: number };

/** A syntax tree is many times the size of its text, so none is kept: a line is found by parsing again. */
export function readSource(source: string): YamlResult[] {
  const results: YamlResult[] = [];
  try {
    for (const document of compose(source)) {
      const [error] = document.errors;
      results.push(
        error === undefined
          ? located(valueOf(document, source.length), offsetIn(document, []), source, results.length)
          : { problem: describeError(error, source), offset: error.pos[0] },
      );
    }
  } catch (error) {
    results.push({ problem: messageOf(error), offset: Math.max(source.search(/^(?!---) *[^#\s]/m), 0) });
  }
  return results;
}

function located(value: unknown, offset: number, source: string, index: number): YamlResult {
  let tree: YamlDocument | undefined;
  const offsetOf = (path: Path): number => {
    if (path.length > 0) tree ??= [...compose(source)][index];
    return tree === undefined ? offset : offsetIn(tree, path);
  };
  return { value, offsetOf };
}

function describeError({ message, pos: [at] }: YAMLError, source: string): string {
  const line = source.slice(source.lastIndexOf('\n', at - 1) + 1).split('\n', 1)[0] ?? '';
  const hint = /\{\{-? /.test(source) ? '; if this is a template, render it first with helm template' : '';
  return `not valid YAML: ${message}, at ${quote(line.trim())}${hint}`;
}

function compose(source: string): Iterable<YamlDocument> {
  return new Composer(OPTIONS).compose(tokensOf(source));
}

/** Stops at the first token that is too deep, before anything recurses. */
function* tokensOf(source: string): Generator<CST.Token> {
  const parser = new Parser();
  let aliases = 0;
  for (const lexeme of new Lexer().lex(source)) {
    if (lexeme.startsWith('*') && ++aliases > MAX_ALIASES) throw new Error(TOO_MANY_ALIASES);
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw new Error(TOO_DEEP);
  }
  yield* parser.end();
}

function valueOf(document: YamlDocument, sourceLength: number): unknown {
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: MAX_ALIAS_WEIGHT });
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

function offsetIn(document: YamlDocument, path: Path): number {
  const node: unknown = document.getIn(path, true);
  if (isNode(node)) return node.range?.[0] ?? 0;
  return path.length === 0 ? 0 : offsetIn(document, path.slice(0, -1));
}
