import {
  type AliasEvent,
  COLLECTION_STYLE,
  type Event,
  EVENT_ID,
  getScalarValue,
  type MappingEvent,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
} from 'js-yaml';
import { quote } from '../core/base/errors.js';
import { isRecord } from '../core/base/json.js';
import { MAX_DEPTH, TOO_DEEP } from './document.js';
import { invalid, lineAt, offsetOf, type Parsed, YamlError } from './yaml-events.js';
import { plainScalar, type Scalar, taggedScalar } from './yaml-scalars.js';

const MAX_ALIASES = 5000;
/** How many values aliases may stand for: for each character of the document, and in all. */
const MAX_EXPANSION = { perCharacter: 100, total: 10_000_000 };
const RUNAWAY_ALIASES = 'its aliases expand without bound; write the values out';
const TOO_MANY_ALIASES = `more than ${MAX_ALIASES} aliases in one document; split it, or write the values out`;
const MERGE_TAGS = ['!', '!!merge', '!<tag:yaml.org,2002:merge>'];

/** Aliases share their values, so a short document can still be vast or deep for whoever walks it. */
interface Anchor {
  value: unknown;
  size: number;
  height: number;
}

/**
 * Builds the values of one document from its events, whole or part by part. js-yaml's own constructor merges by the
 * specification, where kubectl takes `<<` in its turn like any other key.
 */
export class Composer {
  private readonly anchors = new Map<string, Anchor>();
  private expansionLeft: number;
  private parsed: Parsed = { text: '', line: 1, events: [] };
  private next = 0;
  private aliases = 0;
  /** The values so far, with aliases written out. */
  private size = 0;
  private deepest = 0;

  constructor(documentLength: number) {
    this.expansionLeft = Math.min((documentLength + 1000) * MAX_EXPANSION.perCharacter, MAX_EXPANSION.total);
  }

  /** `depth` is the number of collections around this part. */
  compose(parsed: Parsed, depth = 0): unknown {
    // The first event opens the document.
    [this.parsed, this.next, this.aliases] = [parsed, 1, 0];
    return this.node(depth);
  }

  private node(depth: number): unknown {
    const event = this.parsed.events[this.next++];
    if (event === undefined || !('anchorStart' in event)) return null;
    if (event.type === EVENT_ID.ALIAS) return this.alias(event, depth);
    if (event.anchorStart < 0) return this.content(event, depth);
    // Until its node ends an anchor has no bounded size, which refuses a circle.
    const anchor: Anchor = { value: null, size: Infinity, height: 0 };
    this.anchors.set(this.parsed.text.slice(event.anchorStart, event.anchorEnd), anchor);
    const { size, deepest } = this;
    this.deepest = depth;
    anchor.value = this.content(event, depth);
    [anchor.size, anchor.height] = [this.size - size, this.deepest - depth];
    this.reach(deepest, event);
    return anchor.value;
  }

  private alias(event: AliasEvent, depth: number): unknown {
    const name = this.parsed.text.slice(event.anchorStart, event.anchorEnd);
    const anchor = this.anchors.get(name);
    if (anchor === undefined) throw this.invalid(event, `no anchor ${quote(name)} comes before its alias`);
    if (++this.aliases > MAX_ALIASES) throw this.excess(event, TOO_MANY_ALIASES);
    if ((this.expansionLeft -= anchor.size) < 0) throw this.excess(event, RUNAWAY_ALIASES);
    this.size += anchor.size;
    this.reach(depth + anchor.height, event);
    return anchor.value;
  }

  private content(event: ScalarEvent | SequenceEvent | MappingEvent, depth: number): unknown {
    this.size++;
    if (event.type === EVENT_ID.SCALAR) return this.scalar(event);
    this.reach(depth + 1, event);
    if (event.type === EVENT_ID.MAPPING) return this.mapping(event, depth + 1);
    const items: unknown[] = [];
    while (this.nextMember()) items.push(this.node(depth + 1));
    // An array that grew has room to spare, which a copy has not.
    return items.slice();
  }

  private scalar(event: ScalarEvent): Scalar {
    const text = getScalarValue(this.parsed.text, event);
    const tag = this.tagOf(event);
    const value = tag ? taggedScalar(text, tag) : event.style === SCALAR_STYLE.PLAIN ? plainScalar(text) : text;
    if (value === undefined) throw this.invalid(event, `${quote(text)} is not a ${tag}`);
    return value;
  }

  private mapping({ style }: MappingEvent, depth: number): Record<string, unknown> {
    const mapping: Record<string, unknown> = {};
    for (let event = this.nextMember(); event; event = this.nextMember()) {
      const key = this.node(depth);
      if (typeof key !== 'string' && typeof key !== 'number' && typeof key !== 'boolean')
        throw this.invalid(event, 'a key cannot be null, a list or a mapping');
      // Otherwise a stray line, such as a // comment in JSON, would become part of the next key and hide its value.
      if (style === COLLECTION_STYLE.FLOW && spansLines(event)) throw this.invalid(event, 'a key must be on one line');
      const isWrittenOut = this.parsed.events[this.next]?.type === EVENT_ID.SEQUENCE;
      const value = this.node(depth);
      if (key === '<<' && this.isMergeKey(event))
        this.merge(mapping, isWrittenOut && Array.isArray(value) ? value : [value], event);
      else put(mapping, String(key), value);
    }
    return mapping;
  }

  /** Within one list of mappings the first wins. */
  private merge(mapping: Record<string, unknown>, sources: readonly unknown[], event: Event): void {
    for (const source of sources.toReversed()) {
      if (!isRecord(source)) throw this.invalid(event, '<< takes a mapping, or a list of them written out');
      for (const [key, value] of Object.entries(source)) put(mapping, key, value);
    }
  }

  private isMergeKey(event: Event): boolean {
    if (event.type !== EVENT_ID.SCALAR) return false;
    return event.tagStart < 0 ? event.style === SCALAR_STYLE.PLAIN : MERGE_TAGS.includes(this.tagOf(event));
  }

  private tagOf({ tagStart, tagEnd }: ScalarEvent): string {
    return tagStart < 0 ? '' : this.parsed.text.slice(tagStart, tagEnd);
  }

  /** Undefined at the end of a collection, which it steps over. */
  private nextMember(): Event | undefined {
    const event = this.parsed.events[this.next];
    if (event?.type !== EVENT_ID.POP) return event;
    this.next++;
    return undefined;
  }

  private reach(depth: number, event: Event): void {
    if (depth > MAX_DEPTH) throw this.excess(event, TOO_DEEP);
    this.deepest = Math.max(this.deepest, depth);
  }

  private invalid(event: Event, reason: string): YamlError {
    return invalid(this.parsed, this.offsetNear(event), reason);
  }

  private excess(event: Event, message: string): YamlError {
    return new YamlError(message, lineAt(this.parsed, this.offsetNear(event)));
  }

  /** An empty node has no offset, but one before it has. */
  private offsetNear(event: Event): number {
    const { events } = this.parsed;
    return Math.max(offsetOf(events.slice(0, events.indexOf(event) + 1).findLast((each) => offsetOf(each) >= 0)), 0);
  }
}

function spansLines(event: Event): boolean {
  return event.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN && event.valueStart >= 0 && !event.fast;
}

function put(mapping: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') mapping[key] = value;
  else Object.defineProperty(mapping, key, { value, enumerable: true, writable: true, configurable: true });
}
