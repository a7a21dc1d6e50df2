import { createHash } from 'node:crypto';

/** The same numbers for the same seed. */
export function random(seed: number) {
  let drawn = 0;
  const below = (limit: number) => createHash('md5').update(`${seed} ${drawn++}`).digest().readUInt32BE() % limit;
  return { below, pick: <Item>(items: readonly Item[]) => items[below(items.length)] as Item };
}
