import { printable } from '../../../output/terminal.js';

/** HTML that is safe as it stands. */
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
