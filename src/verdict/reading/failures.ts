/** Tells a count of nothing from a count whose tool never ran, or did not run to its end. */
import type { ReadAs } from '../../protocol/reading.js';
import { simpleCommands } from '../../text/shell.js';
import { oneLine } from '../../text/strings.js';
import { countsIn } from '../counts.js';
import { complaintsIn, crashIn, MISSING_INPUT } from './complaints.js';
import { MAX_REPORTED, type Report } from './watch.js';

/** The shell gives these for a program that it could not start, and for one that a signal other than SIGPIPE ended. */
const NEVER_FINISHED = new Set([126, 127, 129, 130, 132, 133, 134, 135, 136, 137, 138, 139, 143]);
const TIMED_OUT = 124;
const BROKEN_PIPE = 141;
/** These pass on text that is not their own, so what they print says nothing of how they fared. */
const PASSES_TEXT = /^(?:z?cat|echo|printf|tee|head|tail|sed|[gm]?awk|sort|uniq|cut|tr|[efz]?grep|rg|ag|git grep)\b/;
const SEARCHES = /\b(?:[efzp]?grep|rg|ag|ack)\b/;
/** A search exits with 1 if it finds nothing, and `xargs` turns that into 123. */
const FOUND_NOTHING = new Set([1, 123]);
/** `ls` fails when a wildcard matches nothing. */
const LISTS_MATCHES = /^ls\b.*[*?]/;
/** A tool that cannot start says little. In a longer output, a complaint is part of what the tool reports. */
const MAX_COMPLAINT_LINES = 25;

/** What the first run showed of its own health, which later runs are held to. */
export type Health = Pick<ReadAs, 'complaints' | 'countedExitCode'>;

export const neverFinished = (exitCode: number): boolean => NEVER_FINISHED.has(exitCode);

const wordsOf = ({ text }: Report): string[] => simpleCommands(text)[0]?.words ?? [];

/** Whether a source feeds a counter and ends with an exit code of its own that is not 0. */
const hasFailed = (report: Report): boolean =>
  report.isCounted &&
  report.into === 'pipe' &&
  report.exitCode !== 0 &&
  report.exitCode !== BROKEN_PIPE &&
  !LISTS_MATCHES.test(wordsOf(report).join(' '));

/** Finds the words with which a source says, in what it hid or passed on, that it did not run. */
function complaintOf(report: Report): string | undefined {
  const { exitCode, output, errors } = report;
  const lines = output.trim().split('\n');
  const passesText = PASSES_TEXT.test(wordsOf(report).join(' '));
  if (exitCode === 0) {
    return passesText ? undefined : complaintsIn(output.trim() === '' ? errors : (lines.at(-1) ?? ''))[0];
  }
  const ranTests = (countsIn(output)?.passed ?? 0) > 0;
  const isShort = output.length < MAX_REPORTED && lines.length <= MAX_COMPLAINT_LINES && !ranTests;
  const said = isShort ? lines : lines.slice(-2);
  const lacksInput = isShort && !passesText ? lines.find((line) => MISSING_INPUT.test(line)) : undefined;
  return complaintsIn([errors, ...said].join('\n'))[0] ?? lacksInput ?? crashIn(errors) ?? crashIn(output);
}

function whyFailed(report: Report, shown: string, first: Health | undefined): string | undefined {
  const { exitCode, output, errors, isCounted } = report;
  const complaint = isCounted ? complaintOf(report) : undefined;
  if (complaint) return complaint;
  const lastWords = (errors || shown).trim().split('\n').at(-1) ?? '';
  const ending = `it exited with ${exitCode}${lastWords && `, after "${oneLine(lastWords, 160)}"`}`;
  if (neverFinished(exitCode) || (isCounted && exitCode === TIMED_OUT)) return ending;
  if (!hasFailed(report)) return undefined;

  const words = wordsOf(report);
  if (output.trim() !== '') return complaintsIn(shown).find((line) => line.includes(`${words[0]}: `)) ?? crashIn(shown);
  // A script that ends in a search succeeds when it finds something, and fails without a word when it does not.
  const actsLikeSearch = first !== undefined && first.countedExitCode === undefined && lastWords === '';
  const isSearch = SEARCHES.test(words.join(' ')) || actsLikeSearch;
  return isSearch && FOUND_NOTHING.has(exitCode) ? undefined : ending;
}

const blame = ({ text }: Report, why: string): string => `\`${oneLine(text, 80)}\` failed: ${oneLine(why, 240)}`;

/** Names a source that did not run to its end. The errors that it did not hide are in `shown`. */
export function failedSource(reports: Report[], shown: string, first: Health | undefined): string | undefined {
  for (const report of reports) {
    const why = whyFailed(report, shown, first);
    if (why) return blame(report, why);
  }
  return undefined;
}

/**
 * Linters and test runners exit with 1 for what they find, and with more when they cannot look.
 * Where the first run does not show that a tool keeps to this, only a count of 0 is doubted.
 */
function failsAnew({ exitCode, output }: Report, value: number, { countedExitCode = 0 }: Health): boolean {
  // TypeScript exits with 1 or 2 for the same findings, as its cache has it.
  if (FOUND_NOTHING.has(exitCode) || /error TS\d/.test(output)) return false;
  return exitCode > countedExitCode && (value === 0 || countedExitCode === 1);
}

/** Gives the run's health, or a string that says why its value is in doubt. `before` ends at the value's line. */
export function healthOf(
  { text, before, value, reports }: { text: string; before: string; value: number; reports: Report[] },
  first: Health | undefined,
): Health | string {
  const failure = failedSource(reports, before, first);
  if (failure) return failure;

  const tools = reports.filter((report) => hasFailed(report) && !SEARCHES.test(wordsOf(report).join(' ')));
  const [worst] = tools.toSorted((a, b) => b.exitCode - a.exitCode);
  if (first && worst && failsAnew(worst, value, first))
    return blame(worst, `it exited with ${worst.exitCode}, unlike the first time`);

  // A complaint that was there at the first run, beside a number other than 0, has shown itself to be harmless.
  const complaints = complaintsIn(text);
  const isSuspect = first ? complaints.length > (first.complaints ?? 0) : value === 0;
  const complaint = (isSuspect ? complaints.at(-1) : undefined) ?? (value === 0 ? crashIn(before) : undefined);
  if (complaint) return `a program in it failed: ${oneLine(complaint, 240)}`;
  return {
    ...(complaints.length > 0 && { complaints: complaints.length }),
    ...(worst && { countedExitCode: worst.exitCode }),
  };
}
