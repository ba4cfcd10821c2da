import type { Block } from './blocks.js';
import { table } from './table.js';
import { printable, styled } from './terminal.js';
import { wrapped } from './wrap.js';

const PROSE_COLUMNS = 110;

/** Lines for a terminal, with an empty one between the blocks. */
export function toScreen(blocks: readonly Block[], width = PROSE_COLUMNS): string[] {
  return blocks.flatMap((block, index) => [...(index === 0 ? [] : ['']), ...linesOf(block, width, '')]);
}

export function linesOf(block: Block, width: number, indent: string): string[] {
  switch (block.kind) {
    case 'section': {
      const title = styled(block.style ?? 'bold', block.title);
      return block.blocks.some(({ kind }) => kind === 'section')
        ? [title, '', ...toScreen(block.blocks, width)]
        : [title, ...block.blocks.flatMap((each) => linesOf(each, width, '  '))];
    }
    case 'table':
      return table(
        block.header.map((title) => title.toUpperCase()),
        block.rows,
      ).map((line) => indent + line);
    case 'text':
      return wrapped(block.text, width, indent).map((line) => styled(block.style, line));
    case 'list':
      return block.items.map((item, index) => indent + printable(block.isOrdered ? `${index + 1}. ${item}` : item));
    case 'command':
      // On one line, so that it can be copied.
      return [`${indent}  ${printable(block.line)}`];
  }
}
