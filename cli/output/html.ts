import { printable } from './terminal.js';
import type { Block } from './blocks.js';
import type { Cell } from './table.js';

/** HTML that is safe as it is. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = Markup | string | number | false | undefined | readonly Part[];

/** A template whose every string is escaped, so that outside text can only be text. Attributes must be quoted. */
export function markup(literals: TemplateStringsArray, ...parts: readonly Part[]): Markup {
  return new Markup(literals.map((literal, index) => literal.replace(/\n\s*/g, '\n') + render(parts[index])).join(''));
}

function render(part: Part): string {
  if (part === undefined || part === false) return '';
  if (part instanceof Markup) return part.source;
  if (typeof part === 'object') return part.map(render).join('');
  return printable(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A coloured label for a status, a verdict or a severity. */
export function badge(word: string): Markup {
  return markup`<span class="badge" data-tone="${word}">${word}</span>`;
}

/** The page's filter hides each [data-row] that does not match, and each [data-group] that has no row left. */
export function toHtmlBlocks(blocks: readonly Block[]): Markup[] {
  return blocks.map(renderBlock);
}

function renderBlock(block: Block): Markup {
  switch (block.kind) {
    case 'section':
      return markup`<section id="${block.title.toLowerCase().replaceAll(' ', '-')}" data-group><h2>${block.title}</h2>${toHtmlBlocks(block.blocks)}</section>`;
    case 'table': {
      const cell = (each: Cell): Markup => markup`<td>${typeof each === 'string' ? each : badge(each.text)}</td> `;
      return markup`<div class="card scrolls"><table>
        <thead><tr>${block.header.map((title) => markup`<th scope="col">${title}</th>`)}</tr></thead>
        <tbody>${block.rows.map((cells) => markup`<tr data-row>${cells.map(cell)}</tr>`)}</tbody>
      </table></div>`;
    }
    case 'text':
      return markup`<p>${block.text}</p>`;
    case 'list': {
      const items = block.items.map((item) => markup`<li>${item}</li>`);
      return block.isOrdered ? markup`<ol>${items}</ol>` : markup`<ul>${items}</ul>`;
    }
    case 'command':
      return markup`<pre>${block.line}</pre>`;
  }
}
