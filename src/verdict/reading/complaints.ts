/** Recognises the words with which a program says that it could not run, or that it crashed. */
import { whyCannotRun } from '../runnable.js';

/** A check that says one of these may be failing rightly, so `whyCannotRun` lacks them. They spoil a count. */
const COMPLAINTS = [
  /^(?:\S*\/)?(?:cat|[ef]?grep|rg|wc|find|du|stat|gzip|sed|[gm]?awk|head|tail|sort): .*(?:No such file|Is a dir|not open)/,
  /^(?:\S*\/)?(?:xargs|env|timeout|pyenv): .*(?:No such file|command not found)/,
  /^\S+: (?:line )?\d+: .*(?:not found|No such file|Permission denied|bad interpreter|cannot execute)/,
  /^(?:\S+: (?:line \d+: )? *\d+ )?(?:Segmentation fault|Killed|Abort(?:ed| trap)|Bus error)(?:$|:| +\(core| {2})/,
  /^[Uu]sage: \S|^(?:\S+: )?(?:error: )?(?:unknown|unrecognized|invalid|unexpected) (?:option|flag|argument) ['"`]?-/i,
  /^npm (?:error|ERR!) (?:code E(?!LIFECYCLE)|npx canceled|canceled)|This is not the tsc command/,
  /^Error: Cannot find module|^Oops! Something went wrong|^FATAL ERROR: .*memory/,
  /^error TS(?:5023|5057|5058|6053|18003):/,
  /^INTERNALERROR>|error: INTERNAL ERROR|\(errors prevented further checking\)$/,
  /^error: '\S+' is not installed for the toolchain|^fatal: not a git repository/,
];
/** Any tool may say this in any form. It is a complaint only from one that failed and said little else. */
export const MISSING_INPUT = /no such file|directory not found|can(?:'t|not) (?:read|open) file/i;
/** A report of failed tests has stack traces too, so these count only at the very end of the output. */
const CRASHES = [
  /(?:^|\n) {2}File ".*", line \d+.*\n(?: {4}.*\n){0,9}(?!BrokenPipe)[\w.]+(?::.*(?:\n.+){0,3})?$/,
  /(?<!EPIPE[\s\S]{0,99})\nNode\.js v\d\S*$/,
  /(?:^|\n)thread '(?:main|rustc)'.* panicked at.*(?:\n.*){0,3}$/,
  /\ngoroutine \d+ \[running\]:(?:\n.+){1,40}$/,
  /(?:^|\n)Exception in thread "main".*(?:\n(?:\t|Caused by).*)*$/,
  /\n!+ Interrupted: .* during collection.*(?:\n.*)?$/,
];
const MAX_LINE = 300;
const MAX_CRASH = 2000;

function isComplaint(line: string): boolean {
  const output = line.slice(0, MAX_LINE).trim();
  if (output === '') return false;
  const asFailure = { command: '', passed: false, exitCode: 1, output };
  return COMPLAINTS.some((pattern) => pattern.test(output)) || whyCannotRun(asFailure) !== undefined;
}

/** Gives the lines which say that something could not run. */
export const complaintsIn = (text: string): string[] => text.split('\n').filter(isComplaint);

/** Gives the line that best names the crash in which the text ends, if it ends in one. */
export function crashIn(text: string): string | undefined {
  const end = text.trimEnd().slice(-MAX_CRASH);
  if (!CRASHES.some((pattern) => pattern.test(end))) return undefined;
  const lines = end.split('\n');
  return lines.findLast((line) => /^\S*(?:Error|Exception)\b|panic|Interrupted/.test(line)) ?? lines.at(-1);
}
