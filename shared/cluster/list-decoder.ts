import { DEFAULTED_ANNOTATION } from '../core/kube/identity.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const MANAGED_FIELDS = Buffer.from('"managedFields":');
/** The managedFields of a pod with this annotation say when it was resized. */
const DEFAULTED = Buffer.from(`"${DEFAULTED_ANNOTATION}"`);
const BEFORE_KEY = /^\]\}?,"[a-z]/;

// How deep a value lies in {"items": [{"metadata": {"managedFields": [...]}}]}.
const IN_LIST = 1;
const IN_ITEMS = 2;
const IN_METADATA = 4;

/**
 * Cuts the JSON of a Kubernetes list into the JSON of its items as the bytes arrive, so that a list of any length costs
 * the memory of one object. It only finds the brackets: `JSON.parse` does the rest, and rejects what is malformed.
 */
export class ListDecoder {
  private readonly envelopeParts: Buffer[] = [];
  private itemParts: Buffer[] = [];
  private place: 'envelope' | 'between items' | 'item' | 'managedFields' = 'envelope';
  private depth = 0;
  private isInString = false;
  /** 1 when the last chunk ended on a backslash. */
  private skip = 0;

  /** `managedFields` can be half of an object and the slowest half to parse, so it is emptied unless it is wanted. */
  constructor(private readonly keepsManagedFields: boolean) {}

  /** The items that this chunk completes. */
  push(chunk: Buffer): string[] {
    const items: string[] = [];
    let from = 0;
    const moveTo = (place: typeof this.place, at: number): void => {
      if (this.place === 'envelope') this.envelopeParts.push(Buffer.from(chunk.subarray(from, at)));
      else if (this.place === 'item') this.itemParts.push(chunk.subarray(from, at));
      [this.place, from] = [place, at];
    };
    const open = (at: number, depth: number): void => {
      if (depth === IN_LIST && chunk[at] === OPEN_BRACKET) moveTo('between items', at + 1);
      else if (depth === IN_ITEMS && this.place === 'between items') moveTo('item', at);
      else if (depth === IN_METADATA && this.place === 'item' && this.skipsValueAt(chunk, from, at))
        moveTo('managedFields', at + 1);
    };
    const close = (at: number, depth: number): void => {
      if (depth === IN_LIST && this.place === 'between items') moveTo('envelope', at);
      else if (depth === IN_METADATA && this.place === 'managedFields') moveTo('item', at);
      else if (depth === IN_ITEMS && this.place === 'item') {
        moveTo('between items', at + 1);
        items.push(Buffer.concat(this.itemParts).toString());
        this.itemParts = [];
      }
    };
    for (let at = this.nextBracket(chunk, this.skip); at < chunk.length; at = this.nextBracket(chunk, at + 1)) {
      if (chunk[at] === OPEN_BRACE || chunk[at] === OPEN_BRACKET) open(at, this.depth++);
      else close(at, --this.depth);
      if (this.place === 'managedFields') at += plainLength(chunk, at + 1);
    }
    moveTo(this.place, chunk.length);
    return items;
  }

  /** The list without its items, once every chunk has been pushed. */
  envelope(): string {
    return Buffer.concat(this.envelopeParts).toString();
  }

  /** The next bracket or brace that is outside a string and no deeper than `managedFields`, or the chunk's length. */
  private nextBracket(chunk: Buffer, from: number): number {
    const { length } = chunk;
    let { depth } = this;
    let at = this.isInString ? endOfString(chunk, from) + 1 : from;
    for (; at < length; at++) {
      const byte = chunk[at];
      if (byte === QUOTE) at = endOfString(chunk, at + 1);
      else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        if (depth <= IN_METADATA) break;
        depth++;
      } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
        if (depth <= IN_METADATA + 1) break;
        depth--;
      }
    }
    this.depth = depth;
    this.isInString = at > length;
    this.skip = Math.max(0, at - length - 1);
    return at;
  }

  /** A key that is cut by the edge of a chunk is missed, which only costs time. */
  private skipsValueAt(chunk: Buffer, from: number, at: number): boolean {
    const start = at - MANAGED_FIELDS.length;
    if (this.keepsManagedFields || chunk[at] !== OPEN_BRACKET || start < 0) return false;
    if (MANAGED_FIELDS.compare(chunk, start, at) !== 0) return false;
    const here = chunk.subarray(from, at);
    return !(this.itemParts.length === 0 ? here : Buffer.concat([...this.itemParts, here])).includes(DEFAULTED);
  }
}

/** Where the closing quote is. Without one it is the chunk's length, or one more if the chunk ends on a backslash. */
function endOfString(chunk: Buffer, from: number): number {
  const { length } = chunk;
  let at = from;
  for (let byte; at < length && (byte = chunk[at]) !== QUOTE; at++) if (byte === BACKSLASH) at++;
  return at;
}

/**
 * The length of an array's content where a search for the bracket tells it, and else 0. That is far quicker than a look
 * at each byte. A bracket before the next key is in no string, since no letter can follow a string's closing quote.
 */
function plainLength(chunk: Buffer, from: number): number {
  const end = chunk.indexOf(CLOSE_BRACKET, from);
  const isFlat = end >= 0 && !chunk.subarray(from, end).includes(OPEN_BRACKET);
  return isFlat && BEFORE_KEY.test(chunk.toString('latin1', end, end + 5)) ? end - from : 0;
}
