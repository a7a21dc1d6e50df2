/** Tells a count of nothing from a count whose tool never ran, or did not run to its end. */
import type { ReadAs } from '../../protocol/reading.js';
import { simpleCommands } from '../../text/shell.js';
import { oneLine } from '../../text/strings.js';
import { countsIn } from '../counts.js';
import { whyCannotRun } from '../runnable.js';
import { MAX_REPORTED, type Report } from './watch.js';

/** A check that says one of these may be failing rightly, but a count that follows one is not to be trusted. */
const COMPLAINTS = [
  /^(?:\S*\/)?(?:cat|[ef]?grep|rg|wc|find|du|stat|gzip|sed|[gm]?awk|head|tail|sort|xargs|env|timeout|jq): .*(?:No such file|Is a directory|[Cc]annot open|not open)/,
  /^\S+: (?:line )?\d+: .*(?:not found|No such file|Permission denied|bad interpreter|cannot execute)/,
  /^(?:\S+: (?:line \d+: )? *\d+ )?(?:Segmentation fault|Killed|Aborted|Abort trap|Bus error|Illegal instruction)(?:$|:| +\(core| {2})/,
  /^npm (?:error|ERR!) (?:code E(?!LIFECYCLE)|npx canceled|canceled)|This is not the tsc command/,
  /^Error: Cannot find module|^Oops! Something went wrong|^FATAL ERROR: .*memory|^INTERNALERROR>|error: INTERNAL ERROR/,
  /^error TS(?:5023|5057|5058|6053|18003):|^mypy: (?:error: )?can(?:'t|not) read file|^pyenv: .*command not found/i,
  /^error: '\S+' is not installed for the toolchain|^fatal: not a git repository/,
];
/** A report of failed tests has stack traces too, so these count only at the very end of the output. */
const CRASHES = [
  /(?:^|\n) {2}File ".*", line \d+.*\n(?: {4}.*\n){0,9}(?!BrokenPipe)[\w.]+(?::.*)?$/,
  /(?<!EPIPE[\s\S]{0,99})\nNode\.js v\d\S*$/,
  /(?:^|\n)thread '(?:main|rustc)'.* panicked at.*(?:\n.*){0,3}$/,
  /\ngoroutine \d+ \[running\]:(?:\n.+){1,40}$/,
  /(?:^|\n)Exception in thread "main".*(?:\n(?:\t|Caused by).*)*$/,
  /\n!+ Interrupted: .* during collection.*(?:\n.*)?$/,
];
/** The shell gives these for a program that it could not start, and for one that a signal ended. SIGPIPE is no fault. */
const NEVER_FINISHED = new Set([126, 127, 129, 130, 132, 133, 134, 135, 136, 137, 138, 139, 143]);
const TIMED_OUT = 124;
/** These pass on text that is not their own, so what they print says nothing of how they fared. */
const PASSES_TEXT = /^(?:cat|zcat|echo|printf|tee|head|tail|sed|[gm]?awk|sort|uniq|cut|tr|[efz]?grep|rg|ag|git grep)\b/;
/** A search exits with 1 if it finds nothing, and `xargs` turns that into 123. */
const FOUND_NOTHING = new Set([1, 123]);
const SEARCHES = /\b(?:[efzp]?grep|rg|ag|ack)\b/;
/** `ls` fails when a wildcard matches nothing. */
const LISTS_MATCHES = /^ls\b.*[*?]/;
/** A tool that cannot start says little. In a longer output, a complaint is part of what the tool reports. */
const MAX_COMPLAINT_LINES = 25;
const MAX_LINE = 300;

export const neverFinished = (exitCode: number): boolean => NEVER_FINISHED.has(exitCode);

function isComplaint(line: string): boolean {
  const output = line.slice(0, MAX_LINE).trim();
  if (output === '') return false;
  const asFailure = { command: '', passed: false, exitCode: 1, output };
  return COMPLAINTS.some((pattern) => pattern.test(output)) || whyCannotRun(asFailure) !== undefined;
}

/** Gives the lines which say that something could not run. */
export const complaintsIn = (text: string): string[] => text.split('\n').filter(isComplaint);

function crashIn(text: string): string | undefined {
  const end = text.trimEnd().slice(-MAX_REPORTED);
  if (!CRASHES.some((pattern) => pattern.test(end))) return undefined;
  const lines = end.split('\n');
  return lines.findLast((line) => /^\S*(?:Error|Exception)\b|panic|Interrupted/.test(line)) ?? lines.at(-1);
}

/** Finds the words with which a source says that it did not run. */
function complaintOf({ exitCode, output, errors }: Report, passesText: boolean): string | undefined {
  const lines = output.trim().split('\n');
  if (exitCode === 0) return passesText ? undefined : complaintsIn(`${errors}\n${lines.at(-1)}`)[0];
  const ranTests = (countsIn(output)?.passed ?? 0) > 0;
  const isShort = output.length < MAX_REPORTED && lines.length <= MAX_COMPLAINT_LINES && !ranTests;
  const said = `${errors}\n${isShort ? output : lines.slice(-2).join('\n')}`;
  return complaintsIn(said)[0] ?? crashIn(errors) ?? crashIn(output);
}

/** `aside` is what the whole command printed before its number. The errors of a source are there, unless it hid them. */
function whyFailed(report: Report, aside: string): string | undefined {
  const { text, exitCode, output, errors, into, isCounted } = report;
  const words = simpleCommands(text)[0]?.words.join(' ') ?? '';
  const complaint = isCounted ? complaintOf(report, PASSES_TEXT.test(words)) : undefined;
  if (complaint) return complaint;
  const lastWords = (errors || aside).trim().split('\n').at(-1) ?? '';
  const ending = `it exited with ${exitCode}${lastWords && `, after "${oneLine(lastWords, 160)}"`}`;
  if (neverFinished(exitCode) || (isCounted && exitCode === TIMED_OUT)) return ending;
  if (!isCounted || into !== 'pipe' || exitCode === 0 || exitCode === 141 || LISTS_MATCHES.test(words))
    return undefined;
  if (output.trim() !== '') return crashIn(aside);
  const foundNothing = FOUND_NOTHING.has(exitCode) && (SEARCHES.test(words) || lastWords === '');
  return foundNothing ? undefined : ending;
}

/** What a run shows of its own health, for later runs to be held to. */
export type Health = Pick<ReadAs, 'complaints' | 'countedExitCode'>;

/** Gives the run's health, or a string that says which program did not run. `before` ends at the number's line. */
export function healthOf(
  run: { text: string; before: string; value: number; reports: Report[] },
  first: Health | undefined,
): Health | string {
  const { text, before, value, reports } = run;
  const blame = ({ text }: Report, why: string): string =>
    `\`${oneLine(text, 80)}\` did not run to its end: ${oneLine(why, 240)}`;
  for (const report of reports) {
    const why = whyFailed(report, before);
    if (why) return blame(report, why);
  }
  // Linters and test runners exit with 1 for what they find, and with more when they cannot look.
  const counted = reports.filter(
    ({ isCounted, into, text }) => isCounted && into === 'pipe' && !LISTS_MATCHES.test(text),
  );
  const failed = counted.filter(({ exitCode }) => exitCode < 123);
  const [worst] = failed.toSorted((a, b) => b.exitCode - a.exitCode);
  if (first && worst && value === 0 && worst.exitCode > Math.max(1, first.countedExitCode ?? 0))
    return blame(worst, `it exited with ${worst.exitCode}, unlike the first time, and nothing was counted`);

  // A complaint that was there at the first run, beside a number other than 0, has shown itself to be harmless.
  const complaints = complaintsIn(text);
  const isSuspect = first ? complaints.length > (first.complaints ?? 0) : value === 0;
  const complaint = (isSuspect ? complaints.at(-1) : undefined) ?? (value === 0 ? crashIn(before) : undefined);
  if (complaint) return `a program in it did not run to its end: ${oneLine(complaint, 240)}`;
  return {
    ...(complaints.length > 0 && { complaints: complaints.length }),
    ...(worst?.exitCode && { countedExitCode: worst.exitCode }),
  };
}
