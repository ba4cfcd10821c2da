import { parseArgs } from 'node:util';
import { simulate } from './history.js';

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, histories: { type: 'string', default: '100000' } },
});
const [firstSeed, histories] = [Number(values.seed), Number(values.histories)];
if (!Number.isSafeInteger(firstSeed) || !(histories > 0)) {
  console.error('--seed and --histories take whole numbers');
  process.exit(2);
}

const onProgress = (done) => done % 5000 === 0 && console.error(`${done} of ${histories}`);
const { tally, failure } = await simulate({ firstSeed, histories, onProgress });
console.log(
  failure
    ? [...failure.trace, failure.replay].join('\n')
    : `${histories} histories kept every promise: ${JSON.stringify(tally)}`,
);
process.exitCode = failure ? 1 : 0;
