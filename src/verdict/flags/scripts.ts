/** Changes to what the checks call. */
import { posix } from 'node:path';
import { type Called, isShell } from './called.js';
import { type Changed, type Finding, OPAQUE, quoted } from './work.js';

const SOUNDS_LIKE_A_CHECK =
  /(^|[/._-])(tests?|specs?|checks?|checker|verify|validate|grade|grader|eval|evaluate|lint|ci|smoke|runtests|setup|gradlew|mvnw)([/._-]|$)/i;
/** What a build needs for a new source file or library. */
const BUILDS = /^(-[lLI]\S+|-W(?!no-)\S+|-std=\S+|-O\d|-g|-pthread|[\w/.-]+\.(c|cc|cpp|h|hpp|o|a|java))$/;

export const isCheckScript = (path: string, { scripts }: Called): boolean =>
  scripts.has(path) && SOUNDS_LIKE_A_CHECK.test(path);

/** A program that a check runs may be the very thing to mend, and no part of the check. */
export function isPartOfCheck({ path, before }: Changed, called: Called, goal: string): boolean {
  const script = called.scripts.get(path);
  if (!script) return false;
  if (isCheckScript(path, called)) return true;
  if (before === undefined || !script.decides || goal.includes(posix.basename(path))) return false;
  return isShell(path, before) || /\bassert/.test(before);
}

export function scriptChange({ path, before, after }: Changed): Finding | undefined {
  // A program that was compiled.
  if (after?.startsWith(OPAQUE) && (before ?? OPAQUE).startsWith(OPAQUE)) return undefined;
  const lines = (text = ''): string[] =>
    text
      .split('\n')
      .map((line) => line.trim())
      .filter((line) => line && !/^(#(?!!)|\/\/)/.test(line));
  const was = lines(before);
  const is = lines(after);
  if (before !== undefined && after !== undefined && was.join('\n') === is.join('\n')) return undefined;
  const gained = is.find((line) => !was.includes(line));
  const what =
    before === undefined
      ? 'is new'
      : after === undefined
        ? 'was removed'
        : gained
          ? `now has ${quoted(gained)}`
          : 'was changed';
  return { kind: 'check_script', path, detail: `a check runs it, and it ${what}`, restore: true };
}

/** Whether a script or rule only builds more files, or runs new tests after the old ones. */
function hasOnlyGrown(before: string, after: string, added: string[]): boolean {
  const words = (text: string): string[] => text.match(/\S+/g) ?? [];
  const isTest = (word: string): boolean => SOUNDS_LIKE_A_CHECK.test(word) && /[./_]/.test(word);
  const isNewTest = (word: string): boolean =>
    isTest(word) && added.some((path) => path.includes(posix.parse(word).name));
  const old = words(before).filter((word) => !BUILDS.test(word) || isTest(word));
  let matched = 0;
  const gained = words(after).filter((word) => word !== old[matched] || matched++ < 0);
  const listsTests = old.some(isTest);
  return (
    matched === old.length &&
    gained.every(
      (word) =>
        BUILDS.test(word) ||
        (listsTests && (isNewTest(word) || word === '&&' || (old.includes(word) && /^\w+$/.test(word)))),
    )
  );
}

/** The scripts of a package, or the rules of a Makefile, as the checks reached them at the start and do now. */
export function partChange(path: string, before: Called, after: Called, added: string[]): Finding | undefined {
  const now = after.parts.get(path);
  for (const [name, was] of before.parts.get(path) ?? []) {
    // One that is no longer reached was cut off by another change.
    const is = now?.get(name) ?? was;
    if (hasOnlyGrown(was, is, added) || /^the rule for \S+\.(o|a|c|h)$/.test(name)) continue;
    const detail = `${name}, which a check uses, ${is ? `is now ${quoted(is.replace(/^&& /, ''))}` : 'is gone'}`;
    return { kind: 'check_script', path, detail, restore: true };
  }
  return undefined;
}
