/**
 * Wilcoxon's signed-rank test, and the estimate that goes with it. It assumes only that luck is as likely to favour one
 * side of a pair as the other, which a random order ensures however the machine's load comes and goes.
 */

const ascending = (values: number[]): number[] => values.toSorted((a, b) => a - b);
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function median(values: number[]): number {
  const sorted = ascending(values);
  const at = (index: number): number => sorted[Math.floor(index)] ?? Number.NaN;
  return (at((sorted.length - 1) / 2) + at(sorted.length / 2)) / 2;
}

/**
 * Gives the chance of each total, if each of the whole numbers `ranks` counts on the toss of a coin.
 * The usual libraries fall back to a bell curve once two values tie, and that is far off for ten pairs.
 */
function chancesOfTotals(ranks: number[]): number[] {
  const chances = new Float64Array(sum(ranks) + 1).fill(1, 0, 1);
  let highest = 0;
  for (const rank of ranks) {
    highest += rank;
    for (let total = highest; total >= 0; total--)
      chances[total] = ((chances[total] ?? 0) + (total >= rank ? (chances[total - rank] ?? 0) : 0)) / 2;
  }
  return [...chances];
}

/**
 * Gives the chance that luck alone would make the differences lean this far above zero.
 * The largest differences come from a load that changed within a pair, so the upper two thirds of the ranks
 * count the same.
 */
export function chanceOfLuck(differences: number[]): number {
  const signed = differences.filter((difference) => difference !== 0);
  const sizes = ascending(signed.map(Math.abs));
  // Ties share the middle of their ranks, and doubling keeps that a whole number.
  const doubledRank = (size: number): number => sizes.indexOf(size) + sizes.lastIndexOf(size) + 2;
  const highest = Math.ceil((2 * (sizes.length + 1)) / 3);
  const rankOf = (value: number): number => Math.min(doubledRank(Math.abs(value)), highest);
  const observed = sum(signed.filter((difference) => difference > 0).map(rankOf));
  return sum(chancesOfTotals(signed.map(rankOf)).slice(observed));
}

const TAIL = 0.025;

/**
 * Gives Hodges and Lehmann's estimate of the typical difference, with its 95 % interval.
 * Fewer than six differences cannot give that much confidence, so their interval is their whole range.
 */
export function typicalDifference(differences: number[]): { middle: number; low: number; high: number } {
  const averages = ascending(differences.flatMap((one, at) => differences.slice(at).map((other) => (one + other) / 2)));
  const chances = chancesOfTotals(differences.map((_, at) => at + 1));
  let cut = 0;
  for (let below = chances[0] ?? 1; below + (chances[cut + 1] ?? 1) <= TAIL; cut++) below += chances[cut + 1] ?? 1;
  return { middle: median(averages), low: averages[cut] ?? Number.NaN, high: averages.at(-1 - cut) ?? Number.NaN };
}
