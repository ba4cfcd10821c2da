/** One word of a POSIX shell command, whatever the text. */
function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function shellCommand(...words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}
