/**
 * A checkout's own git folder. It has copies of the person's settings, hooks and refs, and shares only their objects,
 * which it cannot change. So no stash, branch or setting of theirs is within a task's reach.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { lstatOrNothing } from '../../os/files.js';
import { isWithin, realOrNothing } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';
import type { Policy } from '../../protocol/sandbox.js';
import { orNothing, personsGit } from './git.js';

/** `refs` comes before `packed-refs`, so that a ref which git packs meanwhile is in one of the two. */
const SHARED_BY_WORKTREES = ['config', 'hooks', 'info', 'refs', 'packed-refs', 'reftable', 'shallow'];
const OF_ONE_WORKTREE = ['info/sparse-checkout', 'config.worktree'];
/** These say where the person's files are, or start helpers that watch them. */
const NOT_FOR_A_CHECKOUT = [
  'core.worktree',
  'core.bare',
  'core.fsmonitor',
  'core.splitIndex',
  'extensions.worktreeConfig',
];

export interface GitFolderOrder {
  /** The person's repository. */
  theirs: NonNullable<Policy['git']>;
  /** The path through which the new folder reaches that repository's `common` folder. */
  link: Checkout['borrowed'][number]['link'];
  env: Env;
  /** Paths that no link in the person's git folder may bring along. */
  hidden: string[];
}

async function copyEntry(from: string, to: string, hidden: string[]): Promise<void> {
  // Some tools make these entries links to a shared folder, which the checkout must not write to.
  const real = realOrNothing(from);
  // A lock belongs to a git that is at work there now, and nothing would ever remove its copy.
  const filter = (path: string): boolean => !path.endsWith('.lock');
  if (real && !hidden.some((path) => isWithin(path, real)))
    await fs.promises.cp(real, to, { recursive: true, verbatimSymlinks: true, filter });
}

/** Makes `root/.git`, with HEAD at `commit`: on `branch`, or else detached. It leaves the index and the files alone. */
export async function makeGitFolder(
  root: string,
  { theirs, link, env, hidden }: GitFolderOrder,
  commit: string,
  branch?: string,
): Promise<void> {
  const folder = join(root, '.git');
  for (const name of ['objects/info', 'refs/heads', 'hooks']) fs.mkdirSync(join(folder, name), { recursive: true });
  if (!lstatOrNothing(link)) fs.symlinkSync(theirs.common, link);
  fs.writeFileSync(join(folder, 'objects/info/alternates'), `${join(link, 'objects')}\n`);
  for (const name of SHARED_BY_WORKTREES) await copyEntry(join(theirs.common, name), join(folder, name), hidden);
  for (const name of OF_ONE_WORKTREE) await copyEntry(join(theirs.folder, name), join(folder, name), hidden);
  fs.writeFileSync(join(folder, 'HEAD'), `${commit}\n`);

  const config = join(folder, 'config');
  const ofWorktree = join(folder, 'config.worktree');
  if (fs.existsSync(ofWorktree)) fs.appendFileSync(config, `\n${fs.readFileSync(ofWorktree)}`);
  fs.rmSync(ofWorktree, { force: true });
  const outside = personsGit('/', env);
  const text = fs.readFileSync(config, 'utf8').toLowerCase();
  const mayBeSet = (key: string): boolean => text.includes(key.replace(/^\w+\./, '').toLowerCase());
  for (const key of NOT_FOR_A_CHECKOUT.filter(mayBeSet))
    await orNothing(outside(['config', '-f', config, '--unset-all', key]));
  // The person's identity may depend on where their repository is, through `includeIf`.
  const identity = await orNothing(
    personsGit(theirs.root, env)(['config', '-z', '--get-regexp', '^user\\.(name|email)$']),
  );
  for (const [, key = '', value = ''] of Buffer.from(identity ?? '', 'latin1')
    .toString()
    .matchAll(/(user\.\w+)\n([^\0]*)/g))
    await outside(['config', '-f', config, '--replace-all', key, value]);

  const git = personsGit(root, env);
  await git(['update-ref', '--stdin'], `delete refs/stash\n${branch ? `update refs/heads/${branch} ${commit}\n` : ''}`);
  await git(branch ? ['symbolic-ref', 'HEAD', `refs/heads/${branch}`] : ['update-ref', '--no-deref', 'HEAD', commit]);
}
