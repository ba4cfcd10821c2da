import type { ReadError } from '../core/base/errors.js';

export type Path = readonly (string | number)[];

/** One YAML document or JSON value of a file. */
export interface Document {
  readonly file: string;
  readonly value: unknown;
  /** The line of the value at `path`, or of the nearest thing above it that exists. */
  lineOf(path?: Path): number;
}

export interface FileProblem extends ReadError {
  readonly file: string;
}

/** What could be read, and what could not: a bad document does not stop the rest. */
export interface Reading {
  readonly documents: Document[];
  readonly problems: FileProblem[];
}

export const MAX_DEPTH = 100;
export const TOO_DEEP = `nested more than ${MAX_DEPTH} levels deep`;

export function describeProblem({ file, line, message }: FileProblem): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}`;
}

/** Turns offsets in a text into line numbers, from 1. */
export function lineFinder(text: string): (offset: number) => number {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, starts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}
