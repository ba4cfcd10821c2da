import { BaseSequencer } from 'vitest/node';

const LONGEST = ['proof/memory.slow.test.ts', 'package.slow.test.ts'];

const isLong = ({ moduleId }) => LONGEST.some((file) => moduleId.endsWith(`/test/${file}`));

/** In a fresh clone Vitest takes a small file for a quick one, and these would run last, beside an idle worker. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    return [...sorted.filter(isLong), ...sorted.filter((file) => !isLong(file))];
  }
}
