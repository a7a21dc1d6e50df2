/** Puts a change into words, quoting the line that matters most. */
import { diffArrays } from 'diff';
import { counted } from '../../text/strings.js';
import { quoted } from './work.js';

const QUOTED_LENGTH = 100;
const LEAD = 30;
const MAX_EDIT_LENGTH = 3000;
const MAX_CANDIDATES = 200;

/** Some lines that were taken away, and those that took their place. */
export interface Edit {
  removed: string[];
  added: string[];
}

/** Gives the lines of `lines` that `others` does not have as often. */
function missingFrom(others: string[], lines: string[]): string[] {
  const left = new Map<string, number>();
  const keyOf = (line: string): string => line.replace(/,$/, '');
  for (const line of others) left.set(keyOf(line), (left.get(keyOf(line)) ?? 0) + 1);
  return lines.filter((line) => {
    const count = left.get(keyOf(line)) ?? 0;
    left.set(keyOf(line), count - 1);
    return count <= 0;
  });
}

/** Gives the line that is most like this one, if any has at least half of its words and signs. */
function likeliest(line: string, candidates: string[]): string | undefined {
  const piecesOf = (text: string): string[] => text.slice(0, 2000).match(/\w+|\S/g) ?? [];
  const own = piecesOf(line);
  const scored = candidates.slice(0, MAX_CANDIDATES).map((candidate) => {
    const pieces = piecesOf(candidate);
    return { candidate, score: 1 - missingFrom(pieces, own).length / own.length, size: pieces.length };
  });
  const [best] = scored.sort((a, b) => b.score - a.score || a.size - b.size);
  return best && (best.score >= 0.5 || candidates.length === 1) ? best.candidate : undefined;
}

/** Quotes two versions of a line. Long lines are quoted from near where they first differ. */
export function became(before: string, after: string): string {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const isHidden = same > LEAD * 2 && Math.max(before.length, after.length) > QUOTED_LENGTH;
  const part = (line: string): string => quoted(isHidden ? `…${line.slice(same - LEAD).toWellFormed()}` : line);
  return `${part(before)} became ${part(after)}`;
}

/**
 * Describes the edit that matters most, and counts the others. A lost line matters more than a new one,
 * and among lost lines, those that match the first of `weighty` matter most.
 */
export function describeEdits(edits: Edit[], weighty: RegExp[] = []): string {
  const allAdded = edits.flatMap(({ added }) => added);
  const allRemoved = edits.flatMap(({ removed }) => removed);
  const pick = (lines: string[]): string | undefined =>
    [...weighty, /\w/, /./].map((pattern) => lines.find((line) => pattern.test(line.slice(0, 600)))).find(Boolean);
  const others = edits.length > 1 ? `, with ${counted(edits.length - 1, 'more change')}` : '';
  const lost = pick(missingFrom(allAdded, allRemoved));
  const gained = missingFrom(allRemoved, allAdded);
  if (lost === undefined) {
    const line = pick(gained);
    return line
      ? `now has ${quoted(line)}${others}`
      : `has ${quoted(pick(allRemoved) ?? '')} in another place${others}`;
  }
  const { removed = [], added = [] } = edits.find((edit) => edit.removed.includes(lost)) ?? {};
  const successor = likeliest(lost, missingFrom(removed, added));
  return `${successor ? became(lost, successor) : `lost ${quoted(lost)}`}${others}`;
}

export function editsOf(before: string[], after: string[]): Edit[] {
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDIT_LENGTH });
  if (!parts) return [{ removed: before, added: after }];
  return parts.flatMap((part, at): Edit[] => {
    const next = parts[at + 1];
    if (part.removed) return [{ removed: part.value, added: next?.added ? next.value : [] }];
    return part.added && !parts[at - 1]?.removed ? [{ removed: [], added: part.value }] : [];
  });
}

/** Describes the change to a file of data. */
export function describeChange(before: string, after: string): string {
  const linesOf = (text: string): string[] => text.split('\n').flatMap((line) => line.trim() || []);
  // A change that is only in the spacing must not be quoted in place of one to a value.
  const squeezed = (lines: string[]): string => lines.join('').replace(/\s|,$/g, '');
  const edits = editsOf(linesOf(before), linesOf(after));
  const real = edits.filter(({ removed, added }) => squeezed(removed) !== squeezed(added));
  return edits.length === 0 ? 'was changed only in its white space' : describeEdits(real.length > 0 ? real : edits);
}
