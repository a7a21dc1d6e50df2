/**
 * A three-way merge, which takes one author's change out of a file or puts it in,
 * and keeps what the other has done since.
 */
import { diffArrays } from 'diff';
import type { Objects } from '../store/objects.js';
import { isPointer, isUncopied, partsOf, type Version } from '../store/version.js';

const MAX_MERGED_BYTES = 4 * 2 ** 20;
const MAX_EDIT_LENGTH = 4000;
const MARKERS = { ours: '<<<<<<< yours', theirs: '>>>>>>> landed' };
const IS_MARKER = new RegExp(`^(${MARKERS.ours}|${MARKERS.theirs})$`, 'gm');

/** Lines `from` up to `to` of the base become `lines`. */
type Hunk = { from: number; to: number; lines: string[] };

function hunksOf(base: string[], other: string[]): Hunk[] {
  const parts = diffArrays(base, other, { maxEditLength: MAX_EDIT_LENGTH });
  if (!parts) return [{ from: 0, to: base.length, lines: other }];
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    const next = added ? at : at + value.length;
    if (added || removed) {
      const hunk = hunks.at(-1)?.to === at ? hunks.pop() : undefined;
      hunks.push({ from: hunk?.from ?? at, to: next, lines: added ? value : (hunk?.lines ?? []) });
    }
    at = next;
  }
  return hunks;
}

/**
 * Unlike in git's merge, changes to neighbouring lines do not conflict. Where two changes overlap, the wanted one wins.
 */
export function mergeText(base: string, wanted: string, present: string): { text: string; clashed: boolean } {
  const lines = base.split('\n');
  const ours = hunksOf(lines, wanted.split('\n'));
  const theirs = hunksOf(lines, present.split('\n'));
  const textOfHunk = (hunk: Hunk): string => `\n${hunk.lines.map((line) => `${line}\n`).join('')}`;
  const includes = (a: Hunk, b: Hunk): boolean =>
    a.from === b.from &&
    a.to === b.to &&
    (b.lines.length > 0 ? textOfHunk(a).includes(textOfHunk(b)) : a.lines.length === 0);
  // A wanted change that the present text already has is not made twice.
  const needed = ours.filter((hunk) => !theirs.some((other) => includes(other, hunk)));
  const kept = theirs.filter((hunk) => !needed.some(({ from, to }) => from < hunk.to && hunk.from < to));
  const pieces: string[][] = [];
  let at = 0;
  for (const hunk of [...needed, ...kept].sort((a, b) => a.from - b.from || a.to - b.to)) {
    pieces.push(lines.slice(at, hunk.from), hunk.lines);
    at = hunk.to;
  }
  return { text: [...pieces, lines.slice(at)].flat().join('\n'), clashed: kept.length < theirs.length };
}

/** A conflict is wherever it matters which side wins. */
export function markConflicts(base: string | undefined, ours: string, theirs: string): string {
  const winning = (one: string, other: string): string[] =>
    (base === undefined ? one : mergeText(base, one, other).text).split('\n');
  const lines = winning(ours, theirs);
  const pieces: string[][] = [];
  let at = 0;
  for (const { from, to, lines: others } of hunksOf(lines, winning(theirs, ours))) {
    pieces.push(lines.slice(at, from), [MARKERS.ours], lines.slice(from, to), ['======='], others, [MARKERS.theirs]);
    at = to;
  }
  return [...pieces, lines.slice(at)].flat().join('\n');
}

const mayBeText = (version: Version): boolean =>
  !version ||
  (!isUncopied(version) &&
    !isPointer(version) &&
    !partsOf(version).isLink &&
    partsOf(version).size <= MAX_MERGED_BYTES);

/** Gives undefined unless all the versions are text. */
async function textsOf(objects: Objects, ...versions: Version[]): Promise<string[] | undefined> {
  if (!versions.every(mayBeText)) return undefined;
  const contents = await objects.contents(...versions);
  return contents.some((bytes) => bytes.includes(0)) ? undefined : contents.map((bytes) => bytes.toString('latin1'));
}

/** Merges two versions that conflict, with markers. It gives undefined unless both exist and are text. */
export async function mergeWithMarkers(
  objects: Objects,
  base: Version,
  ours: Version,
  theirs: Version,
): Promise<string | undefined> {
  const texts = ours && theirs && (await textsOf(objects, base, ours, theirs));
  if (!ours || !texts) return undefined;
  const [baseText, ourText = '', theirText = ''] = texts;
  const text = markConflicts(base ? baseText : undefined, ourText, theirText);
  return objects.put(partsOf(ours).mode, Buffer.from(text, 'latin1'));
}

/** Counts the markers of `mergeWithMarkers` in each version. */
export async function countMarkers(objects: Objects, versions: Version[]): Promise<Map<Version, number>> {
  const texts = versions.flatMap((version) => (version && mayBeText(version) ? version : []));
  const contents = objects.read(texts);
  const counts = new Map<Version, number>();
  for (const version of texts)
    counts.set(version, (await contents.next()).value?.toString('latin1').match(IS_MARKER)?.length ?? 0);
  return counts;
}

export interface Merged {
  version: Version;
  /** There was a conflict, so some change that was made to the file since `base` is missing from the result. */
  clashed: boolean;
}

/** What `present` becomes when the change from `base` to `wanted` is made to it. */
export async function merge(objects: Objects, base: Version, wanted: Version, present: Version): Promise<Merged> {
  if (present === wanted || base === wanted) return { version: present, clashed: false };
  if (present === base || !present) return { version: wanted, clashed: false };
  const replacedWhole = { version: wanted, clashed: true };
  const texts = base && (await textsOf(objects, base, wanted, present));
  if (!base || !texts) return replacedWhole;
  const [baseText = '', wantedText = '', presentText = ''] = texts;
  const { text, clashed } = mergeText(baseText, wantedText, presentText);
  if (!wanted && text === '') return { version: null, clashed };
  const { mode } = partsOf(wanted && partsOf(wanted).mode !== partsOf(base).mode ? wanted : present);
  return { version: await objects.put(mode, Buffer.from(text, 'latin1')), clashed };
}
