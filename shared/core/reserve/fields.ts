import { type Amount, type AmountReader, isObjection } from './amounts.js';
import { isUnset, type Objection, type Problem, problemAt, textOf } from './input.js';

/** Undefined when it is not set. A field that was refused is left out of further checks, which would only echo it. */
export type Field = Amount | 'refused' | undefined;

export function isAmount(field: Field): field is Amount {
  return typeof field === 'object';
}

/** Reads the fields of one input, and keeps every problem met on the way. */
export class Fields {
  readonly problems: Problem[] = [];

  read(field: string, value: unknown, reader: AmountReader): Field {
    if (isUnset(value)) return undefined;
    // Neither a list nor a boolean spells a quantity, so the reader refuses them in its own words.
    const result = reader(textOf(value));
    return isObjection(result) ? this.refuse(field, value, result) : result;
  }

  refuse(field: string, value: unknown, objection: Objection): 'refused' {
    this.problems.push(problemAt(field, value, objection));
    return 'refused';
  }
}
