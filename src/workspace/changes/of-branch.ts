/** A backlog changes no file itself, so its diff is that of the commits on its branch. */
import { join, relative } from 'node:path';
import { kindOfFile } from '../../config/secret-files.js';
import type { TaskFolder } from '../../journal/folder.js';
import { readTail } from '../../journal/read.js';
import { UsageError } from '../../protocol/errors.js';
import { personsGit } from '../checkout/git.js';
import { recordOf } from '../checkout/record.js';
import { bytesOf, textOf } from '../place.js';
import type { Diff, DiffOptions } from './diff.js';
import type { Change } from './edits.js';

const KINDS: Record<string, Change['change']> = { A: 'added', D: 'deleted' };

export async function diffOfBranch(folder: TaskFolder, { step, format = ['--patch'] }: DiffOptions): Promise<Diff> {
  if (step) throw new UsageError(`A backlog has no steps. For one item's changes: dogged diff ${folder.id}.ITEM`);
  const { worktree, policy, workspace, env } = folder.settings();
  const { tip } = readTail(folder.journal).state;
  if (!tip || !worktree || !policy.checkout) return { files: [], patch: Buffer.alloc(0) };
  const git = personsGit(worktree.repository, env);
  const range = [recordOf(policy.checkout).start, tip];
  const diff = (flags: string[]) => git(['diff-tree', '-r', '--no-ext-diff', '--no-textconv', ...flags, ...range]);
  const [statuses, patch] = await Promise.all([diff(['-z', '--name-status']), diff(format)]);
  const files = [...statuses.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status = '', name = '']): Change => {
    const path = relative(workspace, join(worktree.path, textOf(name)));
    return { path, change: KINDS[status] ?? 'modified', ...(kindOfFile(path) === 'secrets' && { private: true }) };
  });
  return { files, patch: bytesOf(patch) };
}
