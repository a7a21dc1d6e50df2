/** Gives the form of a word that stays the same from run to run. */
import { literally } from './candidate.js';

/** Each checkout and each temporary folder has a path of its own. */
const LOCAL_FOLDER =
  /^(?:~|\/(?:tmp|var|private|home|Users|root|mnt|opt|srv|work\w*))\/(?:.*\/)?(?:[^/]+$(?<!\.[a-z]{1,5}))?/;
/** Bundlers name a file after a hash of its content. */
const HASH = /(?<=[-.])(?:[\w-]{8}|[\da-f]{6,32})(?=\.(?:[cm]?js|css|wasm)\b)/;
const MAX_WORD = 200;

/** Splits a word around the parts that vary. */
const steadyParts = (word: string): string[] =>
  word.slice(0, MAX_WORD).replace(LOCAL_FOLDER, '\0').replace(HASH, '\0').split('\0');

/** A count of one changes the noun beside it, as in `1 error`. Short words are spared, since `ms` is no plural. */
const stemOf = (word: string): string =>
  /^[A-Za-z]{3,}$/.test(word) ? word.replace(/(?<=..)(?:ies|y|(?<=ch|sh|ss|x)es|(?<!s)s)$/, '') : word;

export const labelWord = (word: string): string => steadyParts(word).map(stemOf).join('*');

/** Gives a pattern for a word. `isCounted` says that it follows a number, and so may be singular or plural. */
export function wordPattern(word: string, isCounted: boolean): string {
  if (!isCounted || !/^[a-z]{3,}$/.test(word)) return steadyParts(word).map(literally).join('\\S*');
  const stem = stemOf(word);
  if (/(y|ies)$/.test(word) && stem !== word) return `${stem}(?:y|ies)`;
  if (/ed$/.test(word)) return word;
  return /(ch|sh|ss|x)$/.test(stem) ? `${stem}(?:es)?` : `${stem}s?`;
}
