/** `*` is any run of characters and `?` any one. No regular expression, so no pattern can take exponential time. */
export function matchesGlob(pattern: string, name: string): boolean {
  let inPattern = 0;
  let inName = 0;
  let star: { inPattern: number; inName: number } | undefined;
  while (inName < name.length) {
    const wanted = pattern[inPattern];
    if (wanted === '*') {
      star = { inPattern: ++inPattern, inName };
    } else if (wanted === '?' || wanted === name[inName]) {
      inPattern++;
      inName++;
    } else if (star !== undefined) {
      inPattern = star.inPattern;
      inName = ++star.inName;
    } else {
      return false;
    }
  }
  while (pattern[inPattern] === '*') inPattern++;
  return inPattern === pattern.length;
}
