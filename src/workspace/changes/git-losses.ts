/**
 * Finds what the task destroyed in git's folders: a ref that it deleted or rewound, an entry of the stash, a worktree's
 * record, or the folder itself. What it added, such as a commit or a branch, destroys nothing.
 */
import { gitInWorkspace } from '../git.js';
import { IDENTITY } from '../keep/git-folder.js';
import { STASH } from '../keep/refs.js';
import { isFolder, type Place, pathOf } from '../place.js';
import { isPointer, isUncopied, partsOf } from '../store/version.js';
import type { ChangeLog } from '../track/log.js';
import type { Move } from './move.js';
import { type Run, runsOf } from './runs.js';

/** Git makes and removes its other files as it works. */
const LASTING_FILE = /^(config|index|info\/(exclude|attributes|sparse-checkout)|hooks\/.+)$/;
/** A fetch makes these refs again, or they belong to an operation such as a bisect. */
const PASSING_REF = /^refs\/(remotes|prefetch|bisect|rewritten|worktree|original)\//;

export interface GitLoss {
  /** The person knows it by this name, such as `refs/heads/wip` or `.git`. */
  label: string;
  /** These moves bring it back. */
  moves: Move[];
  /** This says how it comes back, if that is not as it was. */
  note?: string;
}

/** Whether `now` has all the work of the commit `then`, as it does after a rebase. If git fails, it may not. */
async function holdsWorkOf(place: Place, folder: string, now: string, then: string): Promise<boolean> {
  const path = pathOf(place, folder);
  const range = `${partsOf(now).id}...${partsOf(then).id}`;
  const args = ['rev-list', '-1', '--right-only', '--cherry-pick', '--no-merges', range];
  return gitInWorkspace(place, [`--git-dir=${path}`, `--work-tree=${path}`, ...args]).then(
    (missing) => missing.length === 0,
    () => false,
  );
}

function moveBack(log: ChangeLog, { name, theirs, edits }: Run): Move {
  return { name, from: log.versionOf(name), to: theirs, clashed: false, out: edits.map(({ seq }) => seq) };
}

/** If the ref's name is taken by later work of the person's, that stays, and the lost commits get a name beside it. */
function refLoss(log: ChangeLog, run: Run, ref: string, label: string, isTaken: boolean): GitLoss {
  const move = moveBack(log, run);
  if (!isTaken) return { label, moves: [move] };
  const suffix = `-recovered-${partsOf(run.theirs).id.slice(0, 7)}`;
  const beside: Move = {
    name: run.name + suffix,
    from: log.versionOf(run.name + suffix),
    to: run.theirs,
    clashed: false,
  };
  const note = `You have changed ${label} since, so what the task removed from it comes back as ${ref}${suffix}.`;
  return { label, moves: [{ ...move, to: move.from }, beside], note };
}

interface FolderFacts {
  place: Place;
  log: ChangeLog;
  folder: string;
  isWiped: boolean;
  /** These are the versions of the refs that are new. */
  madeIds: Set<string | null>;
}

/** `runs` are those of one ref, with the latest first. */
async function lossesOfRef(facts: FolderFacts, runs: Run[], label: string): Promise<GitLoss[]> {
  const { place, log, folder, isWiped, madeIds } = facts;
  const losses: GitLoss[] = [];
  let restored: string | null = null;
  for (const run of runs) {
    const ref = run.name.slice(folder.length);
    const present = log.versionOf(run.name);
    const isRenamed = !isWiped && !present && ref.startsWith('refs/heads/') && madeIds.has(run.theirs);
    // The person amends and rebases all day, so a rewind that may be theirs is taken to be.
    const mayBeTheirs = run.isUnsure && run.left !== null && !isWiped;
    if (isRenamed || mayBeTheirs) continue;
    const holdsIt = async (version: string | null): Promise<boolean> =>
      version === run.theirs ||
      (version !== null && !ref.startsWith('refs/tags/') && holdsWorkOf(place, folder, version, run.theirs));
    // If the task only added to the ref, whatever is missing now was removed by the person.
    const wasIntact = run.isOvertaken && (await holdsIt(run.left));
    if (wasIntact || (await holdsIt(present)) || (await holdsIt(restored))) continue;
    losses.push(refLoss(log, run, ref, label, restored !== null || (run.isOvertaken && present !== null)));
    restored ??= run.theirs;
  }
  return losses;
}

async function lossesInFolder(place: Place, log: ChangeLog, folder: string, runs: Run[][]): Promise<GitLoss[]> {
  const inner = ({ name }: Run): string => name.slice(folder.length);
  const top = gitLabelOf(place, folder, folder);
  const isGone = (run: Run): boolean => !run.left && !log.versionOf(run.name);
  const all = runs.flat();
  const isWiped = all.some((run) => inner(run) === IDENTITY || (inner(run) === 'HEAD' && isGone(run)));
  const goneRecords = all.filter((run) => /^worktrees\/[^/]+\/gitdir$/.test(inner(run)) && isGone(run));
  const records = goneRecords.map((run) => inner(run).slice(0, -'gitdir'.length));
  const madeIds = new Set(
    [...log.keptEdits].flatMap(([name, [first]]) =>
      name.startsWith(folder) && !first?.from ? log.versionOf(name) : [],
    ),
  );

  const losses: GitLoss[] = [];
  for (const ofName of runs) {
    const [latest] = ofName;
    if (!latest || isUncopied(latest.theirs)) continue;
    const name = inner(latest);
    const present = log.versionOf(latest.name);
    if (name === IDENTITY) losses.push({ label: top, moves: [moveBack(log, latest)] });
    else if (!isPointer(latest.theirs)) {
      const record = records.find((each) => name.startsWith(each));
      const isLost = isWiped || record !== undefined || (isGone(latest) && LASTING_FILE.test(name));
      const label = isWiped ? top : `${top}/${record?.slice(0, -1) ?? name}`;
      if (isLost && (!latest.isOvertaken || !present)) losses.push({ label, moves: [moveBack(log, latest)] });
      // The folder of records goes with its last one.
      if (!isWiped && name === 'worktrees/' && records[0])
        losses.push({ label: `${top}/${records[0].slice(0, -1)}`, moves: [moveBack(log, latest)] });
    } else if (isWiped || !PASSING_REF.test(name)) {
      const label = isWiped ? top : gitLabelOf(place, folder, latest.name);
      losses.push(...(await lossesOfRef({ place, log, folder, isWiped, madeIds }, ofName, label)));
    }
  }
  return losses;
}

/** Counts only what the task did after line `since`. Several losses may share a label. */
export async function gitLossesIn(place: Place, log: ChangeLog, since = 0): Promise<GitLoss[]> {
  const byFolder = new Map<string, Run[][]>();
  for (const [name, chain] of log.keptEdits) {
    const folder = log.gitFolderOf(name);
    if (folder === undefined) continue;
    const runs = byFolder.get(folder) ?? [];
    runs.push(runsOf(name, chain, since));
    byFolder.set(folder, runs);
  }
  const losses: GitLoss[] = [];
  for (const [folder, runs] of byFolder) losses.push(...(await lossesInFolder(place, log, folder, runs)));
  return losses;
}

/** Gives the name by which the person knows an entry of a git folder. Git's own files all go by the folder's. */
export function gitLabelOf(place: Place, folder: string, name: string): string {
  const isMain = `${pathOf(place, folder)}` === place.repository?.common;
  const top = isMain ? '.git' : folder.slice(0, -1);
  const inner = name.slice(folder.length);
  if (!inner.startsWith('refs/') || isFolder(name)) return top;
  const ref = inner.startsWith(`${STASH}/`) ? STASH : inner;
  return isMain ? ref : `${top}/${ref}`;
}
