import type * as z from 'zod';
import { describeIssue } from './errors.js';

export type Parsed<T> = { readonly ok: true; readonly value: T } | { readonly ok: false; readonly problem: string };

export function parseWith<T>(schema: z.ZodType<T>, input: unknown): Parsed<T> {
  const result = schema.safeParse(input);
  return result.success ? { ok: true, value: result.data } : { ok: false, problem: describeIssue(result.error) };
}

/** The problem never quotes the text, which may be an event's body and so must stay out of the logs. */
export function parseJson<T>(schema: z.ZodType<T>, text: string): Parsed<T> {
  let input: unknown;
  try {
    input = JSON.parse(text);
  } catch {
    return { ok: false, problem: 'not valid JSON' };
  }
  return parseWith(schema, input);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
