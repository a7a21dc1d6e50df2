/** A candidate is a number in a run's output that may be the metric. */
import type { Quantity } from '../../protocol/units.js';
import { oneLine } from '../../text/strings.js';

const MAX_LINE = 120;

export interface Found {
  /** Its value is not finite where the output has `nan` or the like. */
  quantity: Quantity;
  /** This is its offset in the output. */
  at: number;
}

export interface Candidate extends Found {
  tool?: string;
  /** The same number has the same label in every run. */
  label: string;
  /** It numbers or qualifies something else, as in `epoch 3` or `± 0.2`, so it is never chosen unasked. */
  isAside?: boolean;
  /** Gives patterns that may pick it, with the plainest first. */
  patterns(): string[];
}

/** Gives the offsets at which the line around an offset starts and ends. */
export function lineBounds(text: string, at: number): [start: number, end: number] {
  const end = text.indexOf('\n', at);
  return [at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1, end < 0 ? text.length : end];
}

/** Gives the line around an offset, short enough to show. The cut never hides what is at the offset. */
export function shownLine(text: string, at: number): string {
  const [start, end] = lineBounds(text, at);
  const before = text.slice(start, at).replace(/\s+/g, ' ');
  const kept = before.length > MAX_LINE - 30 ? `…${before.slice(-MAX_LINE / 2)}` : before;
  return oneLine(`${kept}${text.slice(at, end)}`.toWellFormed(), MAX_LINE);
}

/** Groups candidates by their tool and label, in the order in which they first appear. */
export function byLabel(candidates: Candidate[]): Candidate[][] {
  const groups = new Map<string, Candidate[]>();
  for (const candidate of candidates) {
    const key = `${candidate.tool}\n${candidate.label}`;
    const group = groups.get(key) ?? [];
    group.push(candidate);
    groups.set(key, group);
  }
  return [...groups.values()];
}

/** Gives a regular expression's source that matches the text as it is. */
export const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
