import { readFileSync } from 'node:fs';
import { inCheckout } from '../../tools/manifests.js';

/** What was recorded for this project from real Kubernetes and Knative components. */
export const dataPath = (path) => inCheckout(`test/data/${path}`);

export const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

export const readJsonLines = (file) =>
  readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
