/** Reads the history of a kept entry, which is an ignored file, a file of git's or a ref. */
import type { Version } from '../store/version.js';
import type { Edit } from '../track/lines.js';
import { standsAt } from './edits.js';

/** A run is a series of the task's edits with nobody else's in between. It turned `theirs` into `left`. */
export interface Run {
  name: string;
  theirs: string;
  left: Version;
  edits: Edit[];
  /** Only a background job ran at the time, so the person may have made these edits. */
  isUnsure: boolean;
  /** The person has changed the entry since. */
  isOvertaken: boolean;
}

/** Gives the runs after line `since` that replaced something and have not been undone, with the latest first. */
export function runsOf(name: string, chain: Edit[], since = 0): Run[] {
  const series: Edit[][] = [];
  let open: Edit[] | undefined;
  for (const edit of chain) {
    if (edit.by === 'person') open = undefined;
    if (edit.seq <= since || !standsAt(Infinity)(edit)) continue;
    const last = open?.at(-1);
    if (!open || last?.to !== edit.from || last.unsure !== edit.unsure) {
      open = [];
      series.push(open);
    }
    open.push(edit);
  }
  return series.reverse().flatMap((edits) => {
    const { from: theirs = null, unsure } = edits[0] ?? {};
    const { to: left = null, seq = 0 } = edits.at(-1) ?? {};
    const isOvertaken = chain.some((edit) => edit.by === 'person' && edit.seq > seq);
    return theirs && theirs !== left ? [{ name, theirs, left, edits, isUnsure: unsure === true, isOvertaken }] : [];
  });
}
