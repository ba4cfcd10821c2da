// A report is laid out once, as blocks. They hold outside text as it came, and each format escapes for itself.
import type { Cell } from './table.js';
import type { Style } from './terminal.js';

export interface Section {
  readonly kind: 'section';
  readonly title: string;
  readonly style?: Style | undefined;
  readonly blocks: readonly Block[];
}

export interface Table {
  readonly kind: 'table';
  readonly header: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

export type Block =
  | Section
  | Table
  | { readonly kind: 'text'; readonly text: string; readonly style?: Style | undefined }
  | { readonly kind: 'list'; readonly items: readonly string[]; readonly isOrdered: boolean }
  | { readonly kind: 'command'; readonly line: string };

// Each of these gives no block where it has nothing to show.

export function section(title: string, blocks: readonly Block[], style?: Style): Section[] {
  return blocks.length === 0 ? [] : [{ kind: 'section', title, blocks, style }];
}

export function table(header: Table['header'], rows: Table['rows']): Table[] {
  return rows.length === 0 ? [] : [{ kind: 'table', header, rows }];
}

export function text(words: string | undefined, style?: Style): Block[] {
  return words ? [{ kind: 'text', text: words, style }] : [];
}

export function list(items: readonly string[], { isOrdered = false } = {}): Block[] {
  return items.length === 0 ? [] : [{ kind: 'list', items, isOrdered }];
}

export function command(line: string | undefined): Block[] {
  return line === undefined ? [] : [{ kind: 'command', line }];
}
