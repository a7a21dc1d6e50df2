/**
 * Runs a metric's command once, and reads its number as the tool that printed it means it.
 * The first run decides which number that is. Later runs are read by the same label, and in the same unit.
 */
import type { ReadAs } from '../../protocol/reading.js';
import { inUnit } from '../../protocol/units.js';
import { clip } from '../../text/strings.js';
import type { CommandResult } from '../observer.js';
import { type Candidate, type Found, lineBounds, shownLine } from './candidate.js';
import { bareLastLine, chooseAgain, chooseFirst, MAX_QUOTED } from './choose.js';
import { failedSource, healthOf, neverFinished } from './failures.js';
import { printedIn } from './output.js';
import { readByPattern } from './pattern.js';
import { type Report, watched } from './watch.js';

export interface Reading {
  value: number;
  line: string;
  readAs: ReadAs;
}

interface How {
  pattern?: string;
  first?: ReadAs;
}

/** A `problem` completes the sentence "The metric cannot be read, since". */
export async function runMetric(
  command: string,
  run: (bash: string) => Promise<CommandResult>,
  how: How,
): Promise<Reading | { problem: string; exitCode: number | null } | { status: 'cancelled' | 'unknown' }> {
  const { bash, split } = watched(command);
  const { status, exitCode, output } = await run(bash);
  if (status === 'cancelled' || status === 'unknown') return { status };
  if (exitCode === null) return { problem: `it failed:\n${clip(output, MAX_QUOTED)}`, exitCode };
  const { text, reports } = split(printedIn(output));
  if (exitCode !== 0 && !mayFail(command, text, exitCode, how.first)) {
    const ending = output.slice(Math.max(0, output.lastIndexOf('\n[exit code')));
    return { problem: `it failed:\n${clip(`${text}${ending}`.trimStart(), MAX_QUOTED)}`, exitCode };
  }
  const reading = read(text, reports, exitCode, how);
  return typeof reading === 'string' ? { problem: reading, exitCode } : reading;
}

/**
 * A run that exits with an error has no number, unless its last line is a bare number and one of these holds:
 * - It exits as the `first` run did, or is itself the first. A linter exits with 1 whenever it counts any problem.
 * - It is a `grep -c` that printed 0, since grep exits with 1 when nothing matches.
 */
function mayFail(command: string, text: string, exitCode: number, first: ReadAs | undefined): boolean {
  const last = bareLastLine(text)?.quantity;
  if (!last || last.unit || neverFinished(exitCode)) return false;
  const countsNothing = exitCode === 1 && last.value === 0 && /grep\b/.test(command);
  return countsNothing || (first?.exitCode ?? exitCode) === exitCode;
}

function find(text: string, { pattern, first }: How): (Found & Partial<Candidate>) | string {
  if (pattern === undefined) return first?.label === undefined ? chooseFirst(text) : chooseAgain(text, first);
  const found = readByPattern(pattern, text);
  return typeof found === 'string' ? `${found}:\n${clip(text, MAX_QUOTED)}` : found;
}

/** Gives the reading, or a string that says why there is none. */
function read(text: string, reports: Report[], exitCode: number, how: How): Reading | string {
  const found = find(text, how);
  const { first } = how;
  // A source that failed is the better reason for a number that is missing.
  if (typeof found === 'string') return failedSource(reports, text, first) ?? found;
  const { quantity, at, tool, label } = found;
  const line = shownLine(text, at);
  if (!Number.isFinite(quantity.value)) return `it printed no number in "${line}"`;
  const before = text.slice(0, lineBounds(text, at)[0]);
  const health = healthOf({ text, before, value: quantity.value, reports }, first);
  if (typeof health === 'string') return health;

  const unit = first ? first.unit : quantity.unit;
  const hasLostUnit = unit !== undefined && quantity.unit === undefined;
  const value = hasLostUnit ? undefined : inUnit(quantity, unit);
  if (value === undefined) return `its first run had ${unit ? `the unit ${unit}` : 'no unit'}, unlike "${line}"`;
  const readAs = first ?? {
    ...(tool && { tool }),
    ...(label !== undefined && { label }),
    ...(unit && { unit }),
    exitCode,
    ...health,
  };
  return { value, line, readAs };
}
