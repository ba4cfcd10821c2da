import { type Event, parseEvents, YAMLException } from 'js-yaml';
import { quote } from '../core/base/errors.js';
import { MAX_DEPTH, TOO_DEEP } from './document.js';

/** Each repair parses the text again, so this many characters are parsed at most. */
const MAX_REPARSED = 50_000_000;
const UNINDENTED = 'deficient indentation';
/** The usual causes of a fault, which the parser's own words do not name. */
const ADVICE: readonly [RegExp, string][] = [
  [/\{\{-? /, '; if this is a template, render it first with helm template'],
  [/^```/m, '; remove the ``` lines of Markdown'],
  [/^ *\u00a0|[:-]\u00a0/m, '; replace the no-break spaces (U+00A0) with plain ones'],
  [/^ *\/\/ /m, '; a comment begins with #, and JSON has none'],
];

/** A part of a file, and the line on which it begins. */
export interface Source {
  readonly text: string;
  readonly line: number;
}

/** The events hold offsets into `text`, which has the lines of the source but may have been repaired. */
export interface Parsed extends Source {
  readonly events: readonly Event[];
}

export class YamlError extends Error {
  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

export function parse(source: Source): Parsed {
  let { text } = source;
  let hint = '';
  for (let reparsed = 0; ; reparsed += text.length) {
    try {
      // The parser also counts a scalar, and a collection that it first tries as a key.
      return { text, line: source.line, events: parseEvents(text, { maxDepth: MAX_DEPTH + 2 }) };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const [failed, at] = [{ ...source, text }, error.mark?.position ?? 0];
      if (error.reason.includes('maxDepth')) throw new YamlError(TOO_DEEP, lineAt(failed, at));
      const repaired = reparsed < MAX_REPARSED ? repair(text, at, error.reason) : undefined;
      if (repaired === undefined) throw invalid(failed, Math.min(at, text.trimEnd().length), error.reason, hint);
      if (error.reason === UNINDENTED && /[^\]}]/.test(text.charAt(at)))
        hint ||= `; a quote or bracket is still open at line ${lineAt(failed, at)}`;
      text = repaired;
    }
  }
}

/** Rewrites, to the same meaning, what kubectl accepts at `at` although the YAML specification forbids it. */
function repair(text: string, at: number, reason: string): string | undefined {
  const [before, after] = [text.slice(0, at), text.slice(at)];
  if (reason === 'unknown escape sequence') return after.startsWith("'") ? before.slice(0, -1) + after : undefined;
  if (after.startsWith('#') && /\S/.test(before.slice(-1))) return `${before} ${after}`;
  if (reason !== UNINDENTED) return undefined;
  // Inside brackets and quotes kubectl ignores indentation, and takes a tab for a space.
  const start = Math.max(before.lastIndexOf('\n'), before.lastIndexOf('\r')) + 1;
  if (before.slice(start).trim() === '') return text.slice(0, start) + ' '.repeat(MAX_DEPTH) + text.slice(start);
  const tab = before.lastIndexOf('\t');
  return tab < start ? undefined : `${text.slice(0, tab)} ${text.slice(tab + 1)}`;
}

export function invalid(source: Source, at: number, reason: string, hint = ''): YamlError {
  const { text } = source;
  const excerpt = text.slice(text.lastIndexOf('\n', at - 1) + 1).split('\n', 1)[0] ?? '';
  const advice = ADVICE.find(([sign]) => sign.test(text))?.[1] ?? hint;
  return new YamlError(`not valid YAML: ${reason}, at ${quote(excerpt.trim())}${advice}`, lineAt(source, at));
}

export function lineAt({ text, line }: Source, offset: number): number {
  let breaks = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) breaks++;
  return line + breaks;
}

/** Where a node begins; negative for one with no text. */
export function offsetOf(event: Event | undefined): number {
  if (event === undefined) return -1;
  if ('start' in event) return event.start;
  // The value of a block scalar begins on the line after its header.
  if ('valueStart' in event) return event.valueStart - Number(event.indent >= 0);
  return 'anchorStart' in event ? event.anchorStart : -1;
}
