import type { Quantity } from './quantity.js';

/** What a container without memory settings of its own is given. */
export interface Defaults {
  readonly limit: Quantity;
  readonly request: Quantity;
}
