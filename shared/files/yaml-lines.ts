import { EVENT_ID, getScalarValue } from 'js-yaml';
import { type Document, lineFinder } from './document.js';
import { lineAt, offsetOf, parse, type Parsed, type Source } from './yaml-events.js';

interface Outline {
  readonly line: number;
  readonly members: Map<string, Outline>;
}

/** The line of the event at `index`. The first opens the document, so the second is its value. */
export function lineOfEvent(parsed: Parsed, index: number): number {
  return lineAt(parsed, offsetOf(parsed.events[index]));
}

/** Events are many times the size of their text, so none are kept: a line below the top is found by parsing again. */
export function locator(source: Source, topLine: number): Document['lineOf'] {
  let top: Outline | undefined;
  return (path = []) => {
    if (path.length === 0) return topLine;
    let outline = (top ??= outlineOf(parse(source)));
    for (const step of path) {
      const member = outline.members.get(String(step));
      if (member === undefined) break;
      outline = member;
    }
    return outline.line;
  };
}

function outlineOf({ text, line: firstLine, events }: Parsed): Outline {
  const lineInText = lineFinder(text);
  let [next, offset] = [1, 0];
  const node = (): Outline => {
    const event = events[next++];
    // An empty value stands where its key does.
    offset = Math.max(offset, offsetOf(event));
    const outline: Outline = { line: firstLine + lineInText(offset) - 1, members: new Map() };
    if (event?.type !== EVENT_ID.MAPPING && event?.type !== EVENT_ID.SEQUENCE) return outline;
    for (let first = events[next]; first && first.type !== EVENT_ID.POP; first = events[next]) {
      const isKeyed = event.type === EVENT_ID.MAPPING;
      if (isKeyed) node();
      const key = isKeyed ? first.type === EVENT_ID.SCALAR && getScalarValue(text, first) : outline.members.size;
      outline.members.set(String(key), node());
    }
    next++;
    return outline;
  };
  return node();
}
