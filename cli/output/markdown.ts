import { printable } from './terminal.js';

export function section(title: string, blocks: readonly string[]): string[] {
  const filled = blocks.filter((block) => block !== '');
  return filled.length === 0 ? [] : [`## ${title}`, ...filled];
}

export function list(items: readonly string[]): string {
  // A file's name may begin like a list of its own.
  return items.map((item) => `- ${text(item).replace(/^\s*(\d*)([-+]|(?<=\d)[.)])/, '$1\\$2')}`).join('\n');
}

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return '';
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.map(text).join(' | ')} |`).join('\n');
}

/** Outside text on one line, with nothing left that could begin markup or a link. */
export function text(outside: string): string {
  return printable(outside).replace(/[\\`*_[\]<>|~&#$@]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

/** Lines that begin with a program's name cannot close the fence. */
export function commandBlock(...commands: readonly (string | undefined)[]): string {
  const lines = commands.flatMap((command) => (command === undefined ? [] : printable(command)));
  return lines.length === 0 ? '' : ['```sh', ...lines, '```'].join('\n');
}
