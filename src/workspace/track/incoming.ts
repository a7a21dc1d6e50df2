/** Finds other people's commits that a task has brought into its files, by a merge, a pull, a rebase or a checkout. */
import { basename } from 'node:path';
import type { Stretch } from '../../os/stretches.js';
import { gitInWorkspace, unlessNo } from '../git.js';
import type { Place } from '../place.js';

const MOST_MOVES = 1000;
const MOST_COMMITS = 100_000;
/** The reflog says this where a commit was made, and not merely moved to. */
const MAKES_A_COMMIT =
  /^(commit|cherry-pick|revert|am)\b|\((pick|reword|edit|squash|fixup|continue)\): |: Merge made by/;
const MAKES_A_MERGE = /^commit \(merge\)|: Merge made by/;

export interface Incoming {
  commit: string;
  /** The latest commit before it that the files already had. */
  since: string;
}

export interface History {
  /** The task began at this time. */
  began: number;
  /** The task's processes ran in these stretches. */
  ran: Stretch[];
  /** The task's changes are already measured against these commits. */
  known: string[];
  /** The person's own refs point to these commits. */
  theirs: string[];
}

interface HeadMove {
  from: string;
  to: string;
  seconds: number;
  message: string;
}

async function linesOf(place: Place, args: string[], revisions: string[] = []): Promise<string[]> {
  const output = await gitInWorkspace(place, args, { input: revisions.map((each) => `${each}\n`).join('') });
  return output.toString().split('\n').filter(Boolean);
}

/** Git's times are whole seconds. */
const wasRunning = (ran: Stretch[], seconds: number): boolean =>
  ran.some(([from, to]) => from < (seconds + 1) * 1000 && seconds * 1000 <= to);

/** Lists the moves of HEAD since the task began, oldest first. */
async function movesOfHead(place: Place, { began, known }: History): Promise<HeadMove[]> {
  const args = [
    'log',
    '-g',
    `-${MOST_MOVES}`,
    '--no-show-signature',
    '--date=unix',
    '--format=%H %gd %gs',
    'HEAD',
    '--',
  ];
  const entries = (await linesOf(place, args)).reverse().map((line) => /^(\w+) \S*\{(\d+)\} ?(.*)/.exec(line) ?? []);
  const moves = entries
    .map(([, to = '', seconds, message = ''], index) => {
      const from = entries[index - 1]?.[1] ?? known[0] ?? to;
      return { from, to, seconds: Number(seconds), message };
    })
    .filter(({ seconds }) => (seconds + 1) * 1000 > began);
  // Git's times are whole seconds. Of the first second, what led up to the task's starting commit was the person's doing.
  return moves.slice(moves.findLastIndex(({ to, seconds }) => seconds * 1000 <= began && to === known[0]) + 1);
}

/**
 * A commit is the task's own if it was made here, or if it dates from when a command of the task's ran and neither the
 * person nor a remote has it. Otherwise a commit that was made on the side and then merged would hide its changes.
 */
async function othersCommitsIn(
  place: Place,
  move: HeadMove,
  madeHere: Set<string>,
  history: History,
): Promise<string[]> {
  const range = [move.to, ...[move.from, ...history.known].map((commit) => `^${commit}`)];
  const listing = ['log', `-${MOST_COMMITS}`, '--no-show-signature', '--ignore-missing', '--stdin'];
  const format = '--format=%H %ct %P|%(trailers:key=Dogged-Task,valueonly,separator=%x20)';
  const [all, unvouched] = await Promise.all([
    linesOf(place, [...listing, format], range),
    linesOf(
      place,
      [...listing, '--format=%H', '--not', '--remotes'],
      [...range, ...history.theirs.map((each) => `^${each}`)],
    ),
  ]);
  const isUnvouched = new Set(unvouched);
  const others = all.flatMap((line) => {
    const [facts = '', task] = line.split('|');
    const [commit = '', seconds, ...parents] = facts.trim().split(' ');
    const isOwn =
      madeHere.has(commit) ||
      task === basename(place.taskFolder) ||
      (isUnvouched.has(commit) && wasRunning(history.ran, Number(seconds)));
    return isOwn ? [] : { commit, parents };
  });
  const parents = new Set(others.flatMap((each) => each.parents));
  return others.flatMap(({ commit }) => (parents.has(commit) ? [] : commit));
}

/** Gives the tips of what came in and is still in HEAD's history. What the person pulled is left to the change log. */
export async function incomingCommits(place: Place, history: History): Promise<Incoming[]> {
  const moves = await movesOfHead(place, history);
  const madeHere = new Set(moves.flatMap(({ to, message }) => (MAKES_A_COMMIT.test(message) ? to : [])));
  const mergeBase = async (a: string, b: string): Promise<string | undefined> =>
    (await linesOf(place, ['merge-base', a, b]).catch(unlessNo))?.[0];
  const found: Incoming[] = [];
  for (const move of moves) {
    const onlyCommits = MAKES_A_COMMIT.test(move.message) && !MAKES_A_MERGE.test(move.message);
    if (onlyCommits || move.from === move.to || !wasRunning(history.ran, move.seconds)) continue;
    const known = [...history.known, ...found.map(({ commit }) => commit)];
    for (const commit of await othersCommitsIn(place, move, madeHere, { ...history, known })) {
      const since = (await mergeBase(commit, 'HEAD')) === commit && (await mergeBase(commit, move.from));
      if (since) found.push({ commit, since });
    }
  }
  return found;
}
