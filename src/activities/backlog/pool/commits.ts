/** Commits travel between the clones of a backlog's workers as packs, through Temporal. No ref is pushed for them. */
import * as z from 'zod';
import type { TaskSettings } from '../../../config/task-settings.js';
import { isDiskFull } from '../../../os/files.js';
import { DoggedError, messageOf, UsageError } from '../../../protocol/errors.js';
import { type Git, orNothing, personsGit } from '../../../workspace/checkout/git.js';
import { bytesOf } from '../../../workspace/place.js';
import type { Ask } from './protocol.js';

const MOST_MB = 100;

/** No task's command can write to the clone, so git needs no sandbox there. */
export const cloneOf = ({ worktree, workspace, env }: TaskSettings): Git =>
  personsGit(worktree?.repository ?? workspace, env);

const hasCommit = async (git: Git, commit: string): Promise<boolean> =>
  (await orNothing(git(['cat-file', '-t', commit]))) === 'commit';

/** A pack may have been cut short, or have left out a part. */
export const isWhole = async (git: Git, commit: string): Promise<boolean> =>
  (await hasCommit(git, commit)) &&
  (await orNothing(git(['rev-list', '--objects', '--quiet', commit, '--not', '--all']))) !== undefined;

export async function packOf(settings: TaskSettings, want: string, have: string[]): Promise<string> {
  const git = cloneOf(settings);
  if (!(await hasCommit(git, want))) throw new UsageError(`The worker has no commit ${want}.`);
  const known = await Promise.all(have.map(async (commit) => ((await hasCommit(git, commit)) ? `^${commit}\n` : '')));
  const pack = await git(['pack-objects', '--revs', '--stdout', '-q'], `${want}\n${known.join('')}`);
  if (pack.length > MOST_MB * 1e6)
    throw new UsageError(`The commits take more than ${MOST_MB} MB, which is the most that goes between workers.`);
  return bytesOf(pack).toString('base64');
}

/** Brings a commit from another worker's clone. A `UsageError` says that it can never come. */
export async function bring(
  ask: Ask,
  worker: string,
  backlog: TaskSettings,
  want: string,
  have: string[],
): Promise<void> {
  const git = cloneOf(backlog);
  if (await isWhole(git, want)) return;
  const answer = await ask(worker, { about: 'commits', id: backlog.id, want, have });
  if (!answer) throw new DoggedError('The worker that has the commits does not answer.');
  // With --strict, git refuses a damaged object, and a tree with a name such as `.git` or `..`.
  await git(['unpack-objects', '-q', '--strict'], Buffer.from(z.string().parse(answer.value), 'base64')).catch(
    (error) => {
      throw isDiskFull(error) ? error : new UsageError(`Another worker's commits were refused: ${messageOf(error)}`);
    },
  );
  if (!(await isWhole(git, want))) throw new UsageError(`Another worker sent only a part of the commit ${want}.`);
}
