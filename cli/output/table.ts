import { printable, type Style, styled } from './terminal.js';

export type Cell = string | { readonly text: string; readonly style: Style | undefined };

/** Lines of left-aligned columns. Every cell is made printable. */
export function table(
  header: readonly string[],
  rows: readonly (readonly Cell[])[],
  look: 'styled' | 'plain' = 'styled',
): string[] {
  const grid = [header.map((text): Cell => ({ text, style: 'bold' })), ...rows].map((row) =>
    row.map((cell) =>
      typeof cell === 'string' ? { text: printable(cell), style: undefined } : { ...cell, text: printable(cell.text) },
    ),
  );
  const widths = header.map((_, column) =>
    grid.reduce((widest, row) => Math.max(widest, row[column]?.text.length ?? 0), 0),
  );
  return grid.map((row) =>
    row
      .map(
        ({ text, style }, column) =>
          (look === 'plain' ? text : styled(style, text)) + ' '.repeat((widths[column] ?? text.length) - text.length),
      )
      .join('  ')
      .trimEnd(),
  );
}
