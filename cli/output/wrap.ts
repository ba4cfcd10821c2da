import { printable } from './terminal.js';

/** Cuts from the middle, since names differ at both ends. */
export function shortened(text: string, width: number): string {
  const safe = [...printable(text)];
  if (safe.length <= width) return safe.join('');
  const tail = Math.floor((width - 1) / 2);
  return `${safe.slice(0, width - 1 - tail).join('')}…${safe.slice(safe.length - tail).join('')}`;
}

/** Indented lines, broken between words. */
export function wrapped(text: string, width: number, indent = ''): string[] {
  const lines: string[] = [];
  let line = '';
  for (const word of printable(text).split(' ')) {
    if (line !== '' && indent.length + line.length + 1 + word.length > width) {
      lines.push(line);
      line = '';
    }
    line += line === '' ? word : ` ${word}`;
  }
  return [...lines, line].map((each) => indent + each);
}
