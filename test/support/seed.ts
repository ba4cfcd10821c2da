import fc from 'fast-check';

export const SEED = Number(process.env.SEED ?? 20_261_225);
if (!Number.isInteger(SEED)) throw new Error(`SEED must be a whole number, not "${process.env.SEED}"`);

// Loaded before every test file, so that the same commit always gets the same cases.
fc.configureGlobal({ seed: SEED });
