/** These pure functions share a diff out among the parts of a review, and say what has been shown of it. */
import { posix } from 'node:path';
import type { Piece } from '../../protocol/journal.js';
import { boundary } from '../../tools/files/text.js';

export interface Patch {
  path: string;
  bytes: Buffer;
}

/** A piece that is not a whole patch gets a note before it and one after it, which take this much besides the path. */
const NOTES_BYTES = 200;
/** A smaller piece of a large patch would say too little to be judged. */
const LEAST_PIECE_BYTES = 500;
const TEST_AFFIX = /^test[_-]|[._-](tests?|spec)$|(?<=[a-z])(Tests?|Spec)$/;

export const sizeOf = (pieces: Piece[]): number => pieces.reduce((sum, { from, to }) => sum + to - from, 0);

/** Cuts at most `most` bytes. It ends before a hunk or after a line, unless that would lose half of the space. */
export function pieceOf({ path, bytes }: Patch, from: number, most: number): Piece {
  const size = bytes.length;
  if (size - from <= most) return { path, from, to: size, size };
  const window = bytes.subarray(from, from + most);
  const ends = ['\n@@ ', '\n'].map((mark) => window.lastIndexOf(mark) + 1);
  const end = ends.find((each) => each > most / 2);
  return { path, from, to: end ? from + end : boundary(bytes, from + most, 'utf-8'), size };
}

/** Says how far each file's patch has been shown, with no gap from its start. */
function reachOf(shown: Piece[]): Map<string, number> {
  const reach = new Map<string, number>();
  for (const { path, from, to } of shown.toSorted((a, b) => a.from - b.from)) {
    const before = reach.get(path) ?? 0;
    if (from <= before) reach.set(path, Math.max(before, to));
  }
  return reach;
}

export function notShownWhole(paths: string[], shown: Piece[]): string[] {
  const reach = reachOf(shown);
  const whole = new Set(shown.filter(({ path, size }) => reach.get(path) === size).map(({ path }) => path));
  return paths.filter((path) => !whole.has(path));
}

/** Puts each test with the source file that it is named after. The groups stay in the order of their folders. */
function grouped(patches: Patch[]): Patch[][] {
  const stemOf = ({ path }: Patch): string => posix.parse(path).name;
  const placeOf = ({ path }: Patch, stem: string): string => `${posix.dirname(path)}/${stem}`;
  const byStem = new Map(patches.toReversed().map((patch) => [stemOf(patch), patch]));
  const byPlace = new Map(patches.toReversed().map((patch) => [placeOf(patch, stemOf(patch)), patch]));
  const sourceOf = (patch: Patch): Patch => {
    const stem = stemOf(patch).replace(TEST_AFFIX, '');
    return byPlace.get(placeOf(patch, stem)) ?? byStem.get(stem) ?? patch;
  };
  const groups = new Map<Patch, Patch[]>(patches.map((patch) => [patch, []]));
  for (const patch of patches) groups.get(sourceOf(patch))?.push(patch);
  return [...groups.values()].filter((group) => group.length > 0);
}

export interface Sharing {
  /** A part holds this many bytes of patches. */
  space: number;
  mostParts: number;
  /** These paths have a flag, the gravest first. */
  flagged: string[];
  /** Earlier parts have judged these pieces. */
  shown: Piece[];
}

/**
 * Flagged files come first, and then those that belong with them. A patch that is larger than a part comes last, so that
 * it cannot crowd out the rest, but if it is flagged its start comes early. What does not fit is in no part.
 */
export function split(patches: Patch[], { space, mostParts, flagged, shown }: Sharing): Piece[][] {
  const parts: { pieces: Piece[]; free: number }[] = [];
  const reach = reachOf(shown);
  const startOf = ({ path }: Patch): number => reach.get(path) ?? 0;
  const isLeft = (patch: Patch): boolean => startOf(patch) < patch.bytes.length;
  const notesOf = ({ path }: Patch): number => NOTES_BYTES + Buffer.byteLength(path);
  const costOf = (patch: Patch): number =>
    patch.bytes.length - startOf(patch) + (startOf(patch) > 0 ? notesOf(patch) : 0);

  function partWith(bytes: number, firstAllowed = 0): (typeof parts)[number] | undefined {
    const found = parts.slice(firstAllowed).find(({ free }) => free >= bytes);
    if (found || bytes > space || parts.length >= mostParts) return found;
    parts.push({ pieces: [], free: space });
    return parts.at(-1);
  }

  function placeTogether(group: Patch[]): boolean {
    const cost = group.reduce((sum, patch) => sum + costOf(patch), 0);
    const part = group.length > 0 ? partWith(cost) : undefined;
    if (!part) return false;
    part.free -= cost;
    for (const patch of group) {
      part.pieces.push(pieceOf(patch, startOf(patch), Infinity));
      reach.set(patch.path, patch.bytes.length);
    }
    return true;
  }

  /** A piece never goes before the last part, so that a patch is read in order. */
  function placePiece(patch: Patch, most: number): boolean {
    const part = partWith(LEAST_PIECE_BYTES + notesOf(patch), Math.max(0, parts.length - 1));
    if (!part) return false;
    const piece = pieceOf(patch, startOf(patch), Math.min(most, part.free - notesOf(patch)));
    part.pieces.push(piece);
    part.free -= sizeOf([piece]) + notesOf(patch);
    reach.set(patch.path, piece.to);
    return true;
  }

  const isSmall = (patch: Patch): boolean => costOf(patch) <= space;
  const byPath = new Map(patches.map((patch) => [patch.path, patch]));
  const urgent = [...new Set(flagged)].flatMap((path) => byPath.get(path) ?? []).filter(isLeft);
  const large = new Set(patches.filter((patch) => isLeft(patch) && !isSmall(patch)));
  const toBegin = urgent.filter((patch) => !isSmall(patch) && startOf(patch) === 0);
  const groups = grouped(patches);
  const hasFlag = (group: Patch[]): boolean => group.some((patch) => urgent.includes(patch));

  for (const patch of urgent.filter(isSmall)) placeTogether([patch]);
  for (const patch of toBegin) placePiece(patch, Math.max(LEAST_PIECE_BYTES, Math.floor(space / 2 / toBegin.length)));
  for (const group of [...groups.filter(hasFlag), ...groups.filter((each) => !hasFlag(each))]) {
    const wanted = group.filter((patch) => isLeft(patch) && !large.has(patch));
    if (!placeTogether(wanted)) for (const patch of wanted) placeTogether([patch]);
  }
  // What is left is the large patches, and those for which no part had space.
  for (const patch of patches.filter(isLeft).sort((a, b) => costOf(a) - costOf(b))) {
    let hasSpace = true;
    while (hasSpace && isLeft(patch)) hasSpace = placePiece(patch, Infinity);
  }
  return parts.map(({ pieces }) => pieces);
}

/** Gives a piece as the reviewer reads it, with a note wherever it is cut. */
export function pieceInWords({ bytes }: Patch, { path, from, to, size }: Piece): string {
  const text = bytes.toString('utf8', from, to);
  const before = from > 0 ? `[The patch of ${path}, from byte ${from}. diff gives its start.]\n` : '';
  const after = to < size ? `[Cut at byte ${to} of ${size}. For the rest, call diff with offset=${to}.]\n` : '';
  return `${before}${text}${text.endsWith('\n') ? '' : '\n'}${after}`;
}
