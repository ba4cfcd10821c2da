import type * as z from 'zod';

/** Input that a person can fix. The message names the cause and the fix; the command line exits 2. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The first thing a schema objected to, with the path to it. */
export function describeIssue(error: z.ZodError): string {
  const [issue] = error.issues;
  if (issue === undefined) return 'invalid';
  return issue.path.length === 0 ? issue.message : `${issue.path.map(String).join('.')}: ${issue.message}`;
}

/** Quotes outside text for a message: escaped, and short however long the input is. */
export function quote(input: string): string {
  const text = withoutLogins(input);
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}...` : text);
}

/** A URL with its login may turn up wherever a flag was mistyped. */
export function withoutLogins(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]{1,2000}@/g, '***@');
}

/** Something that could not be read or understood. A report names it, and goes on with the rest. */
export interface ReadError {
  readonly message: string;
  readonly kind?: string | undefined;
  readonly file?: string | undefined;
  readonly line?: number | undefined;
}
