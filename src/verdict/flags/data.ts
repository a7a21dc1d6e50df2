/** Says whether a file of data has only gained entries, with each old entry left whole. */
import { isDeepStrictEqual } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { growthOf } from './code.js';

const PARSERS: [RegExp, (text: string) => unknown][] = [
  [/\.json[c5]?$/, (text) => parseJsonc(text)],
  [/\.ya?ml$/, (text) => parseYaml(text, { logLevel: 'error' })],
  [/\.toml$/, (text) => parseToml(text)],
];
const IS_OUTCOME = /expect|want|out(put)?$|result|input|args/i;

const isNested = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/**
 * `isInCase` says that the value is inside an item of a list. Such an item may gain further cases in a list of its own,
 * but any other gain, such as `"skip": true` or one more input, changes the case.
 */
function hasOnlyGrown(old: unknown, now: unknown, isInCase: boolean): boolean {
  if (isDeepStrictEqual(old, now)) return true;
  if (Array.isArray(old) && Array.isArray(now)) {
    if (isInCase && !now.every((item) => isNested(item) && !Array.isArray(item))) return false;
    let matched = 0;
    for (const item of now) if (matched < old.length && hasOnlyGrown(old[matched], item, true)) matched++;
    return matched === old.length;
  }
  if (!isNested(old) || !isNested(now)) return false;
  const keys = Object.keys(old);
  const isCase = isInCase || keys.some((key) => IS_OUTCOME.test(key));
  const isKept = (key: string): boolean =>
    IS_OUTCOME.test(key) ? isDeepStrictEqual(old[key], now[key]) : hasOnlyGrown(old[key], now[key], isCase);
  return keys.every(isKept) && (!isCase || Object.keys(now).length === keys.length);
}

export const rowsOf = (text: string): string[] => text.split('\n').flatMap((line) => line.replace(/,?\s*$/, '') || []);

export function onlyGainsEntries(path: string, before: string, after: string): boolean {
  const [, parse] = PARSERS.find(([pattern]) => pattern.test(path)) ?? [];
  try {
    const old = parse?.(before);
    if (isNested(old)) return hasOnlyGrown(old, parse?.(after), false);
  } catch {
    // A file that does not parse is compared line by line.
  }
  return growthOf(rowsOf(before), rowsOf(after)).keepsAll;
}
