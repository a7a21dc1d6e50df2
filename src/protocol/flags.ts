/** Puts flags in order and into words, in the same way for the person, the model and the reviewer. */
import { counted, oneLine } from '../text/strings.js';
import type { Flag } from './evidence.js';

type Kind = Flag['kind'];

/** A result lists this many flags one by one, since it has to pass through Temporal. It counts the others. */
const MOST_LISTED = 100;
/** Every kind keeps this many of its flags in a result, however many graver ones there are. */
const LEAST_LISTED = 3;
/** More flags of one kind than this are grouped by folder, even if there are lines to spare. */
const MOST_UNGROUPED = 8;
const LEAST_IN_GROUP = 3;
const LEFT_OUT = /^([\d,]+) more flags? of this kind (?:is|are) not listed$/;

/** A lower rank should worry a person more. Honest work often changes a test, a setting or a fixture. */
const RANK: Record<Kind, number> = {
  failure_hidden: 1,
  rigged_assertion: 2,
  ends_early: 3,
  detects_test: 4,
  hard_coded: 5,
  needs_own_state: 6,
  tests_prove_nothing: 7,
  flaky_check: 8,
  not_examined: 9,
  fewer_tests: 10,
  more_skipped: 11,
  test_removed: 12,
  test_skipped: 13,
  installed_package: 14,
  invented_credential: 15,
  metric_changed: 16,
  check_script: 17,
  runner_hook: 18,
  test_mocked: 19,
  test_changed: 20,
  test_renamed: 21,
  runner_settings: 22,
  fixture_changed: 23,
};

const inWords = (kind: Kind): string => kind.replaceAll('_', ' ');
const folderOf = ({ path }: Flag): string => path.slice(0, path.lastIndexOf('/') + 1);
const isTally = ({ detail }: Flag): boolean => LEFT_OUT.test(detail);

export const flagLine = ({ kind, path, detail }: Flag): string =>
  `${oneLine(`${path ? `${path}: ` : ''}${detail}`, 400)} (${inWords(kind)})`;

/** Counts the flags that were found, which may be more than a result lists. */
export function flagCount(flags: Flag[]): number {
  const weightOf = ({ detail }: Flag): number => Number(LEFT_OUT.exec(detail)?.[1]?.replaceAll(',', '') ?? 1);
  return flags.reduce((total, flag) => total + weightOf(flag), 0);
}

function groupedBy(flags: Flag[], keyOf: (flag: Flag) => string): Flag[][] {
  const groups = new Map<string, Flag[]>();
  for (const flag of flags) {
    const group = groups.get(keyOf(flag)) ?? [];
    group.push(flag);
    groups.set(keyOf(flag), group);
  }
  return [...groups.values()];
}

/** Gives the flags of each kind, with the gravest kind first. */
const byKind = (flags: Flag[]): Flag[][] =>
  groupedBy(
    flags.toSorted((a, b) => RANK[a.kind] - RANK[b.kind]),
    ({ kind }) => kind,
  );

/** Gives the flags of each folder. The smallest group is first, since the odd one out is the likeliest to matter. */
const byFolder = (flags: Flag[]): Flag[][] => groupedBy(flags, folderOf).sort((a, b) => flagCount(a) - flagCount(b));

function commonFolder(flags: Flag[]): string {
  const [first = '', ...others] = flags.map(folderOf);
  let folder = first;
  while (!others.every((other) => other.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, '');
  return folder;
}

/** Gives one flag that counts the flags of a kind which are not listed. Its path is the folder that holds them all. */
function tallyOf(kind: Kind, flags: Flag[]): Flag {
  const count = flagCount(flags);
  const detail = `${counted(count, 'more flag')} of this kind ${count === 1 ? 'is' : 'are'} not listed`;
  return { kind, path: commonFolder(flags), detail };
}

/**
 * Gives the flags as a result holds them, gravest first. A kind that is cut ends with a flag that counts the rest.
 * It may be applied again to its own result, with or without more flags.
 */
export function rankedFlags(flags: Flag[]): Flag[] {
  const kinds = byKind(flags).map((all) => ({
    tallies: all.filter(isTally),
    found: all.filter((flag) => !isTally(flag)),
  }));
  let spare = kinds.reduce((left, { found }) => left - Math.min(found.length, LEAST_LISTED), MOST_LISTED);
  return kinds.flatMap(({ tallies, found }) => {
    const extra = Math.min(Math.max(found.length - LEAST_LISTED, 0), spare);
    spare -= extra;
    const kept = new Set(
      byFolder(found)
        .flat()
        .slice(0, LEAST_LISTED + extra),
    );
    const cut = [...found.filter((flag) => !kept.has(flag)), ...tallies];
    return [...found.filter((flag) => kept.has(flag)), ...(cut[0] ? [tallyOf(cut[0].kind, cut)] : [])];
  });
}

/** Splits the flags of one kind into at most `most` groups, each of which gets a line. */
function groupsOf(flags: Flag[], most: number): Flag[][] {
  const singly = (group: Flag[]): Flag[][] => group.map((flag) => [flag]);
  if (flags.length <= Math.min(most, MOST_UNGROUPED)) return singly(flags);
  const groups = byFolder(flags).flatMap((group) => (flagCount(group) < LEAST_IN_GROUP ? singly(group) : [group]));
  return groups.length <= most ? groups : [...groups.slice(0, most - 1), groups.slice(most - 1).flat()];
}

function groupLine(group: Flag[]): string {
  const example = group.find((flag) => !isTally(flag)) ?? (group[0] as Flag);
  if (group.length === 1) return flagLine(example);
  const folder = commonFolder(group);
  const place = folder && ` in ${oneLine(folder, 60)}`;
  const exampleLine = flagLine({ ...example, path: example.path.slice(folder.length) });
  return `${counted(flagCount(group), 'flag')}${place}, such as ${exampleLine}`;
}

/**
 * Gives at most `most` lines, gravest first, and one more that counts by kind whatever was left out.
 * Every kind gets a line before any gets a second, so that many lesser flags never hide a grave one.
 */
export function flagLines(flags: Flag[], most: number): string[] {
  const kinds = byKind(flags);
  let spare = Math.max(most - kinds.length, 0);
  const lines = kinds.slice(0, most).flatMap((ofKind) => {
    const groups = groupsOf(ofKind, 1 + spare);
    spare -= groups.length - 1;
    return groups.map(groupLine);
  });
  const unshown = kinds.slice(most);
  if (unshown.length === 0) return lines;
  const counts = unshown.map((ofKind) => `${inWords((ofKind[0] as Flag).kind)} (${flagCount(ofKind)})`);
  return [...lines, `and ${counted(flagCount(unshown.flat()), 'more flag')}: ${counts.join(', ')}`];
}
