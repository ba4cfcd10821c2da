import { expect, it } from 'vitest';
import { HISTORIES, simulate } from './bundle.js';

it(
  `keeps every promise in ${HISTORIES} histories, in which every fault and every turn comes up`,
  { timeout: 600_000 },
  async () => {
    const { code, stdout } = await simulate();
    expect(code, stdout).toBe(0);
    for (const [what, amount] of Object.entries(JSON.parse(/\{.*\}/.exec(stdout)[0])))
      expect(amount, what).toBeGreaterThan(HISTORIES / 10);
  },
);
