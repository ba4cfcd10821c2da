import type { Block } from './blocks.js';
import { printable } from './terminal.js';

/** GitHub-flavoured, for a pull request or a job summary. */
export function toMarkdown(blocks: readonly Block[], level = 1): string {
  return blocks.map((block) => render(block, level)).join('\n\n');
}

function render(block: Block, level: number): string {
  switch (block.kind) {
    case 'section':
      return `${'#'.repeat(level)} ${escaped(block.title)}\n\n${toMarkdown(block.blocks, level + 1)}`;
    case 'table':
      return [block.header, block.header.map(() => '---'), ...block.rows]
        .map((cells) => `| ${cells.map((cell) => escaped(typeof cell === 'string' ? cell : cell.text)).join(' | ')} |`)
        .join('\n');
    case 'text':
      return block.style === undefined ? paragraph(block.text) : `**${escaped(block.text)}**`;
    case 'list':
      return block.items
        .map((item, index) => `${block.isOrdered ? `${index + 1}.` : '-'} ${paragraph(item)}`)
        .join('\n');
    case 'command':
      // A line that begins with a program's name cannot close the fence.
      return ['```sh', printable(block.line), '```'].join('\n');
  }
}

/** A file's name may begin like a list of its own. */
function paragraph(outside: string): string {
  return escaped(outside).replace(/^\s*(\d*)([-+]|(?<=\d)[.)])/, '$1\\$2');
}

/** Outside text on one line, with nothing left that could begin markup or a link. */
function escaped(outside: string): string {
  return printable(outside).replace(/[\\`*_[\]<>|~&#$@]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}
