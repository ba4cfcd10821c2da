import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { uniformInt } from 'pure-rand/distribution/uniformInt';

/** Everything that is left to chance in a history comes from here, so that its seed replays it. */
export function randomFrom(seed) {
  const generator = xoroshiro128plus(seed);
  const below = (bound) => uniformInt(generator, 0, bound - 1);
  // Neighbouring seeds begin alike.
  for (let i = 0; i < 16; i++) generator.next();
  return {
    below,
    chance: (percent) => below(1000) < percent * 10,
    pick: (items) => items[below(items.length)],
    take: (items) => items.splice(below(items.length), 1)[0],
  };
}
