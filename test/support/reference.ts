import { inject } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { readJson } from './data.js';

/** Whether other projects' data (their vectors, real CRDs, the Cozystack snapshot) lies beside the checkout. */
export const hasReference = inject('hasReference');

export const referencePath = (path) => inCheckout(`../shared/${path}`);

/** The cases of a vector file; none where there is no reference data. */
export const vectors = (name) => (hasReference ? readJson(referencePath(`vectors/${name}.json`)) : []);
