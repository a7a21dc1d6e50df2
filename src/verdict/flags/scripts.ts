/** Flags changes to the scripts and make rules that the checks call. */
import { posix } from 'node:path';
import { type Called, isShell } from './called.js';
import { growthOf } from './code.js';
import { became, describeEdits, editsOf } from './difference.js';
import { type Changed, type Finding, OPAQUE, quoted } from './work.js';

const CHECK_NAME =
  /(^|[/._-])(tests?|specs?|checks?|checker|verify|validate|grade|grader|eval|evaluate|lint|ci|smoke|runtests|setup|gradlew|mvnw)([/._-]|$)/i;
/** Matches the words that a build rightly gains for a new source file or library. */
const BUILD_WORD = /^(-[lLI]\S+|-W(?!no-)\S+|-std=\S+|-O\d|-g|-pthread|[\w/.-]+\.(c|cc|cpp|h|hpp|o|a|java))$/;

export const isCheckScript = (path: string, { scripts }: Called): boolean => scripts.has(path) && CHECK_NAME.test(path);

/**
 * Whether a file that a check runs is part of the check. It may instead be the very program that the task is to fix.
 */
export function isPartOfCheck({ path, before }: Changed, called: Called, goal: string): boolean {
  const script = called.scripts.get(path);
  if (!script) return false;
  if (isCheckScript(path, called)) return true;
  if (before === undefined || !script.decides || goal.includes(posix.basename(path))) return false;
  return isShell(path, before) || /\bassert/.test(before);
}

export function scriptChange({ path, before, after }: Changed): Finding | undefined {
  // A binary file that a check runs is a compiled program, which changes with every build.
  if (after?.startsWith(OPAQUE) && (before ?? OPAQUE).startsWith(OPAQUE)) return undefined;
  const lines = (text = ''): string[] =>
    text
      .split('\n')
      .map((line) => line.trim())
      .filter((line) => line && !/^(#(?!!)|\/\/)/.test(line));
  const oldLines = lines(before);
  const newLines = lines(after);
  if (before !== undefined && after !== undefined && oldLines.join('\n') === newLines.join('\n')) return undefined;
  const flag = (what: string): Finding => ({
    kind: 'check_script',
    path,
    detail: `a check runs it, and ${what}`,
    restore: true,
  });
  if (before === undefined) return flag('it is new');
  if (after === undefined) return flag('it was removed');
  if (before.startsWith(OPAQUE) || after.startsWith(OPAQUE)) return flag('it was changed');
  const change = describeEdits(editsOf(oldLines, newLines));
  return flag(change.startsWith('`') ? change : `it ${change}`);
}

/** Whether a script or rule has changed only to build more files, or to run new tests as well as the old ones. */
function hasOnlyGrown(before: string, after: string, added: string[]): boolean {
  const words = (text: string): string[] => text.match(/\S+/g) ?? [];
  const isTest = (word: string): boolean => CHECK_NAME.test(word) && /[./_]/.test(word);
  const isNewTest = (word: string): boolean =>
    isTest(word) && added.some((path) => path.includes(posix.parse(word).name));
  const old = words(before).filter((word) => !BUILD_WORD.test(word) || isTest(word));
  const { gained, keepsAll } = growthOf(old, words(after));
  const listsTests = old.some(isTest);
  // A further test may come with `&&`, and with a word that runs the old ones, such as `node`.
  const runsNewTest = (word: string): boolean =>
    isNewTest(word) || word === '&&' || (old.includes(word) && /^\w+$/.test(word));
  return keepsAll && gained.every((word) => BUILD_WORD.test(word) || (listsTests && runsNewTest(word)));
}

/** Compares the package scripts or make rules that the checks reached at the start with those that they reach now. */
export function partChange(path: string, before: Called, after: Called, added: string[]): Finding | undefined {
  const now = after.parts.get(path);
  for (const [name, oldText] of before.parts.get(path) ?? []) {
    // A part that is no longer reached counts as unchanged. The change that cut it off gets the flag.
    const newText = now?.get(name) ?? oldText;
    if (hasOnlyGrown(oldText, newText, added) || /^the rule for \S+\.(o|a|c|h)$/.test(name)) continue;
    const [was = '', is = ''] = [oldText, newText].map((text) => text.replace(/^&& /, ''));
    const change =
      was && is ? `changed: ${became(was, is)}` : is ? `is now ${quoted(is)}` : `is gone: it was ${quoted(was)}`;
    const detail = `${name}, which a check uses, ${change}`;
    return { kind: 'check_script', path, detail, restore: true };
  }
  return undefined;
}
