/**
 * Tells when the model goes in circles. `recent` holds the fingerprints of the latest actions, and `TURN_END` after
 * those of each turn. It is a part of the state, so it outlasts compaction.
 */

const TURN_END = -1;
/** This is enough for six rounds of 25 turns. Every checkpoint holds the list, so it must stay short. */
const MOST_ITEMS = 300;
/** A repeated turn is noticed however many calls it has. */
const LEAST_TURNS = 6;

export function withAction(recent: number[], fingerprint: number, endsTurn: boolean): number[] {
  if (!endsTurn) return [...recent, fingerprint];
  const all = [...recent, fingerprint, TURN_END];
  // Both of these are the start of a turn.
  const fitting = all.length > MOST_ITEMS ? all.indexOf(TURN_END, all.length - MOST_ITEMS - 1) + 1 : 0;
  let least = all.length;
  for (let turns = 0; turns < LEAST_TURNS && least > 0; turns++) least = all.lastIndexOf(TURN_END, least - 2) + 1;
  return all.slice(Math.min(fitting, least));
}

/**
 * Counts how many times over the model has lately done the same things. That is the largest number such that, in some
 * stretch of the latest turns, every action was in that many turns. Their order and grouping do not matter.
 */
export function repeats(recent: number[]): number {
  const turnsWith = new Map<number, number>();
  const ended = recent.slice(0, recent.lastIndexOf(TURN_END) + 1);
  let most = Math.min(ended.length, 1);
  for (let end = ended.length - 1; end > 0; ) {
    const start = ended.lastIndexOf(TURN_END, end - 1) + 1;
    for (const action of new Set(ended.slice(start, end))) {
      // No stretch with an action that was done only once can count, so most turns stop here.
      if (ended.indexOf(action) === ended.lastIndexOf(action)) return most;
      turnsWith.set(action, (turnsWith.get(action) ?? 0) + 1);
    }
    most = Math.max(most, Math.min(...turnsWith.values()));
    end = start - 1;
  }
  return most;
}
