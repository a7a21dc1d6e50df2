/** Decides how often GitHub is asked. A hundred tasks that wait must fit its limit of 5,000 requests an hour. */

const SHORTEST_MS = 1000;
const LONGEST_MS = 360_000;
/** News is noticed within this share of the time for which there had been none. */
const SHARE = 0.1;
/** Once CI has given its verdict and all has been quiet for an hour, only one look in this many asks for it. */
const CI_EVERY = 5;
const QUIET_MS = 3_600_000;

export function untilNextLook(newsAt: number, now: number, retryAt = now): number {
  const usual = Math.min(Math.max((now - newsAt) * SHARE, SHORTEST_MS), LONGEST_MS);
  return Math.round(Math.max(usual, retryAt - now));
}

export function isTimeToAskCiAgain(newsAt: number, now: number): boolean {
  return now - newsAt < QUIET_MS || Math.floor(now / LONGEST_MS) % CI_EVERY === 0;
}
