import { isRecord } from '../core/base/json.js';
import type { Document, Reading } from './document.js';
import { Composer } from './yaml-composer.js';
import { invalid, lineAt, parse, type Source, YamlError } from './yaml-events.js';
import { lineOfEvent, locator } from './yaml-lines.js';

type Content = Omit<Document, 'file'>;

/** The first character of a line that is neither blank, a comment nor a directive. */
const CONTENT = /^(?!%(?:YAML|TAG) )[ \t]*[^#\s]/m;
const MARKER = /^---(?=[\s#]|$)/gm;
const PLACEHOLDER = 'read-item-by-item';

/** Reads YAML as kubectl does, which first cuts the text at its `---` lines: a fault ends with its document. */
export function readYamlDocuments(text: string, file: string): Reading {
  const reading: Reading = { documents: [], problems: [] };
  // These end a line for kubectl, and so a comment. A carriage return does that too, and is not counted as a line.
  const whole = { text: text.replace(/[\x85\u2028\u2029]/g, '\r'), line: 1 };
  for (const { text: marked, line } of cutAt(whole, MARKER)) {
    const part = { text: marked.replace(MARKER, ''), line };
    const end = part.text.search(/^\.\.\.(?=\s|$)/m);
    const source = end < 0 ? part : { text: part.text.slice(0, end), line };
    try {
      const content = CONTENT.test(source.text) ? (readListByItem(source) ?? readWhole(source)) : undefined;
      if (content !== undefined && content.value !== null) reading.documents.push({ file, ...content });
      const ignored = end < 0 ? -1 : part.text.slice(end + 3).search(CONTENT);
      if (ignored >= 0) throw invalid(part, end + 3 + ignored, 'kubectl ignores what follows "..." without a "---"');
    } catch (error) {
      if (!(error instanceof YamlError)) throw error;
      reading.problems.push({ file, line: error.line, message: error.message });
    }
  }
  return reading;
}

function* cutAt({ text, line }: Source, pattern: RegExp): Generator<Source> {
  let start = 0;
  for (const { index } of text.matchAll(pattern)) {
    if (index === 0) continue;
    const part = { text: text.slice(start, index), line };
    yield part;
    [start, line] = [index, lineAt(part, Infinity)];
  }
  yield { text: text.slice(start), line };
}

function readWhole(source: Source): Content {
  const parsed = parse(source);
  return { value: new Composer(source.text.length).compose(parsed), lineOf: locator(source, lineOfEvent(parsed, 1)) };
}

/**
 * `kubectl get -o yaml` prints a whole cluster as one document, whose events would take far more memory than its
 * values. Undefined where the text is not laid out like that, or a part cannot be read by itself.
 */
function readListByItem(source: Source): Content | undefined {
  const list = splitList(source);
  // An alias after the items could name an anchor among them.
  if (list === undefined || list.tail.includes('*')) return undefined;
  const { head, body, tail, indent } = list;
  try {
    // Blank lines stand in for the items, so that the lines after them keep their numbers.
    const blankLines = '\n'.repeat(lineAt(body, Infinity) - body.line);
    const frame = readWhole({ ...source, text: `${head}${indent} ${PLACEHOLDER}${blankLines}${tail}` });
    if (!isRecord(frame.value) || frame.value.items !== PLACEHOLDER) return undefined;
    const composer = new Composer(source.text.length);
    const items = Array.from(cutAt(body, new RegExp(`^${indent}-\\s`, 'gm')), (entry) => readItem(entry, composer));
    return {
      value: { ...frame.value, items: items.map(({ value }) => value) },
      lineOf: (path = []) =>
        (path[0] === 'items' ? items[Number(path[1])]?.lineOf(path.slice(2)) : undefined) ?? frame.lineOf(path),
    };
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
}

function splitList(source: Source): { head: string; body: Source; tail: string; indent: string } | undefined {
  const { text } = source;
  const heading = /^items:(?:[ \t]+(?:#.*)?)?\n/m.exec(text);
  if (heading === null) return undefined;
  const afterHeading = heading.index + heading[0].length;
  const from = afterHeading + Math.max(text.slice(afterHeading).search(CONTENT), 0);
  const [head, rest] = [text.slice(0, from), text.slice(from)];
  const indent = /^ *(?=-\s)/.exec(rest)?.[0];
  if (indent === undefined) return undefined;
  const length = rest.search(new RegExp(`^(?!${indent}(?:-\\s| )| *(?:#|$))`, 'm'));
  const body = { text: length < 0 ? rest : rest.slice(0, length), line: lineAt(source, from) };
  return { head, body, tail: rest.slice(body.text.length), indent };
}

/** With its dash, an item is a sequence of one. */
function readItem(entry: Source, composer: Composer): Content {
  const parsed = parse(entry);
  const value = composer.compose(parsed, 1);
  if (!Array.isArray(value) || value.length !== 1) throw new YamlError('expected one item', entry.line);
  const [line, lineOf] = [lineOfEvent(parsed, 2), locator(entry, entry.line)];
  return { value: value[0], lineOf: (path = []) => (path.length === 0 ? line : lineOf([0, ...path])) };
}
