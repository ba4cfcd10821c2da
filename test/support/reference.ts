import { readFileSync } from 'node:fs';
import { inject } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';

/** Whether the reference data (vectors, real CRDs, the Cozystack snapshot, Knative's events) lies beside the checkout. */
export const hasReference = inject('hasReference');

export const referencePath = (path) => inCheckout(`../shared/${path}`);

/** The cases of a vector file; none where there is no reference data. */
export const vectors = (name) =>
  hasReference ? JSON.parse(readFileSync(referencePath(`vectors/${name}.json`), 'utf8')) : [];
