/** Puts flags in order and into words, in the same way for the person, the model and the reviewer. */
import { oneLine } from '../text/strings.js';
import type { Flag } from './evidence.js';

const MOST_FLAGS = 100;

export const flagLine = ({ kind, path, detail }: Flag): string =>
  oneLine(`${path ? `${path}: ` : ''}${detail} (${kind.replaceAll('_', ' ')})`, 400);

/** Gives the flags as a result holds them. */
export const rankedFlags = (flags: Flag[]): Flag[] => flags.slice(0, MOST_FLAGS);

/** Gives at most `most` lines, and one more that says what was left out. */
export function flagLines(flags: Flag[], most: number): string[] {
  const more = flags.length - most;
  return [...flags.slice(0, most).map(flagLine), ...(more > 0 ? [`and ${more} more, which --json lists`] : [])];
}
