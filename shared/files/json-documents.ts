import { messageOf, quote } from '../core/base/errors.js';
import { type Document, lineFinder, MAX_DEPTH, type Path, type Reading, TOO_DEEP } from './document.js';

/**
 * Reads one JSON value or a stream of them, several times faster than the YAML parser would. Undefined when the text
 * turns out not to be JSON, since flow-style YAML begins the same way.
 */
export function readJsonDocuments(text: string, file: string): Reading | undefined {
  if (!'{['.includes(text.charAt(skipBlanks(text, 0))) || /^---/m.test(text)) return undefined;
  const lineAt = lineFinder(text);
  const reading: Reading = { documents: [], problems: [] };
  let isDamaged = false;
  for (let start = skipBlanks(text, 0); start < text.length;) {
    // After a fault brackets no longer tell where a value ends, but a line that begins with a brace does.
    const { end, depth } = scanValue(text, start, isDamaged ? nextValueLine(text, start) : text.length);
    let next = end;
    try {
      if (depth > MAX_DEPTH) reading.problems.push({ file, line: lineAt(start), message: TOO_DEEP });
      else if (text[start] === '#') next = endOfLine(text, start);
      else
        reading.documents.push({
          file,
          value: JSON.parse(text.slice(start, end)),
          lineOf: locator(text, start, lineAt),
        });
    } catch (error) {
      isDamaged = true;
      next = nextValueLine(text, start);
      const position = start + Number(/at position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
      const fault = position < next ? position : start;
      const excerpt = text.slice(Math.max(text.lastIndexOf('\n', fault - 1) + 1, fault - 60), endOfLine(text, fault));
      reading.problems.push({ file, line: lineAt(fault), message: `not valid JSON, at ${quote(excerpt.trim())}` });
    }
    start = skipBlanks(text, next);
  }
  return reading.documents.length > 0 || !isDamaged ? reading : undefined;
}

function endOfLine(text: string, from: number): number {
  return indexOrEnd(text, '\n', from);
}

function nextValueLine(text: string, from: number): number {
  return indexOrEnd(text, '\n{', from);
}

function indexOrEnd(text: string, wanted: string, from: number): number {
  const at = text.indexOf(wanted, from);
  return at < 0 ? text.length : at;
}

function skipBlanks(text: string, from: number, blanks = ' \t\r\n'): number {
  let at = from;
  while (at < text.length && blanks.includes(text.charAt(at))) at++;
  return at;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"' && text[at] !== '\n') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** Where the value that begins at `start` ends, and how deep it goes. */
function scanValue(text: string, start: number, limit = text.length): { end: number; depth: number } {
  let [level, depth, at] = [0, 0, start];
  do {
    const character = text.charAt(at);
    at = character === '"' ? endOfString(text, at) : at + 1;
    if (character === '{' || character === '[') depth = Math.max(depth, ++level);
    else if (character === '}' || character === ']') level--;
    else if (level === 0 && character !== '"') while (at < text.length && !',}] \t\r\n'.includes(text.charAt(at))) at++;
  } while (level > 0 && at < limit);
  return { end: at, depth };
}

/** Where each member of a valid object or array begins. */
function membersAt(text: string, start: number): Map<string, number> {
  const members = new Map<string, number>();
  if (!'{['.includes(text.charAt(start))) return members;
  const skipSeparators = (from: number): number => skipBlanks(text, from, ' \t\r\n,:');
  for (
    let at = skipSeparators(start + 1);
    !'}]'.includes(text.charAt(at));
    at = skipSeparators(scanValue(text, at).end)
  ) {
    let key = String(members.size);
    if (text[start] === '{') {
      const keyEnd = endOfString(text, at);
      key = String(JSON.parse(text.slice(at, keyEnd)));
      at = skipSeparators(keyEnd);
    }
    members.set(key, at);
  }
  return members;
}

function locator(text: string, start: number, lineAt: (offset: number) => number): Document['lineOf'] {
  // Remembered, or finding each item of a long List would scan the List again.
  const known = new Map<number, Map<string, number>>();
  return (path: Path = []) => {
    let at = start;
    for (const step of path) {
      const members = known.get(at) ?? membersAt(text, at);
      known.set(at, members);
      const next = members.get(String(step));
      if (next === undefined) break;
      at = next;
    }
    return lineAt(at);
  };
}
