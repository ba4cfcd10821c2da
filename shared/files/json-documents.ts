import { type Document, lineFinder, MAX_DEPTH, type Path, type Reading, TOO_DEEP } from './document.js';

/**
 * Reads one JSON value or a stream of them, several times faster than the YAML parser would. Undefined when the text
 * turns out not to be JSON, since flow-style YAML begins the same way.
 */
export function readJsonDocuments(text: string, file: string): Reading | undefined {
  const lineAt = lineFinder(text);
  const reading: Reading = { documents: [], problems: [] };
  for (let start = skipBlanks(text, 0); start < text.length;) {
    if (!'{['.includes(text.charAt(start))) return undefined;
    const { end, depth } = scanValue(text, start);
    if (depth > MAX_DEPTH) {
      reading.problems.push({ file, line: lineAt(start), message: TOO_DEEP });
    } else {
      try {
        reading.documents.push({
          file,
          value: JSON.parse(text.slice(start, end)),
          lineOf: locator(text, start, lineAt),
        });
      } catch {
        const excerpt = text.slice(start, end).replace(/\s+/g, ' ').slice(0, 60);
        reading.problems.push({ file, line: lineAt(start), message: `not valid JSON: ${excerpt}` });
      }
    }
    start = skipBlanks(text, end);
  }
  const isJson = reading.documents.length > 0 || reading.problems.every(({ message }) => message === TOO_DEEP);
  return isJson ? reading : undefined;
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
function scanValue(text: string, start: number): { end: number; depth: number } {
  let [level, depth, at] = [0, 0, start];
  do {
    const character = text.charAt(at);
    at = character === '"' ? endOfString(text, at) : at + 1;
    if (character === '{' || character === '[') depth = Math.max(depth, ++level);
    else if (character === '}' || character === ']') level--;
    else if (level === 0 && character !== '"') while (at < text.length && !',}] \t\r\n'.includes(text.charAt(at))) at++;
  } while (level > 0 && at < text.length);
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
