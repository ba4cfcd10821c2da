import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import { InputError } from '../../shared/core/base/errors.js';

export type Style = Parameters<typeof styleText>[0];

// Control characters can rewrite the screen, and the bidirectional ones can reorder a printed command.
const UNPRINTABLE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Outside text as one harmless line. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

/** Colour for a terminal that wants it; the text is made printable first. */
export function styled(style: Style | undefined, text: string): string {
  const hasColour = process.stdout.isTTY && process.stdout.hasColors();
  return style !== undefined && hasColour ? styleText(style, printable(text)) : printable(text);
}

/** Results, on stdout. The lines must be printable already. */
export function print(...lines: readonly string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}

export function printJson(value: unknown): void {
  print(
    JSON.stringify(value, undefined, 2).replace(UNPRINTABLE, (character) =>
      character === '\n' ? character : escaped(character),
    ),
  );
}

/** Progress, warnings and errors, on stderr. */
export function tell(message: string): void {
  process.stderr.write(`${message.split('\n').map(printable).join('\n')}\n`);
}

/** Returns only on a yes. */
export async function confirm(question: string): Promise<void> {
  process.stderr.write(`${printable(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const answer = await new Promise<string | undefined>((resolve) =>
    lines.once('line', resolve).once('close', () => resolve(undefined)),
  );
  lines.close();
  if (!process.stdin.isTTY) process.stderr.write('\n');
  if (answer === undefined)
    throw new InputError('there is nobody to ask, so nothing was changed; pass --yes to go ahead');
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('cancelled; nothing was changed');
}
