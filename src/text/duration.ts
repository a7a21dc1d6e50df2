import parseDuration from 'parse-duration';

/** The seconds in a duration such as "90s" or "1h 30m", where a bare number is seconds. NaN or 0 if it is none. */
export function secondsIn(written: string): number {
  const text = /^[\d.]+$/.test(written) ? `${written}s` : written;
  const parts = /^(\d*\.?\d+ ?[a-z]+ ?)+$/i.test(text) ? (text.match(/[\d.]+ ?[a-z]+/gi) ?? []) : [];
  return parts.reduce((sum, part) => sum + (parseDuration(part, 's') ?? Number.NaN), 0);
}
