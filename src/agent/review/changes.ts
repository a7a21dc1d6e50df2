/** This module gives the reviewer the task's changes: a patch for each file, and a file as it was before. */
import { join, relative } from 'node:path';
import { metricOf } from '../../config/task-settings.js';
import { IS_CACHE, IS_ENV_FILE, IS_INSTALLED } from '../../ecosystems/index.js';
import type { TaskFolder } from '../../journal/folder.js';
import { ToolError } from '../../protocol/errors.js';
import { decode, sniff } from '../../tools/files/text.js';
import type { Toolkit } from '../../tools/toolkit.js';
import { diffOf } from '../../workspace/changes/diff.js';
import { type Change, ofTask } from '../../workspace/changes/edits.js';
import { diffOfBranch } from '../../workspace/changes/of-branch.js';
import { patchesIn } from '../../workspace/changes/patch.js';
import { confinedGit, orNothing } from '../../workspace/checkout/git.js';
import { recordOf } from '../../workspace/checkout/record.js';
import { bytesOf, isExternal, textOf } from '../../workspace/place.js';
import { isUncopied } from '../../workspace/store/version.js';
import type { Patch } from './split.js';

const LOCK_FILE = /(^|\/)([\w.-]+\.lock|package-lock\.json|pnpm-lock\.yaml|go\.sum)$/;
const LARGEST_LOCK_PATCH = 8000;

export const WHY_LEFT_OUT = {
  generated: 'a cache or an installed package; diff gives it',
  lock: 'a lock file; diff gives it',
  secret: 'its lines may hold secrets',
  uncopied: 'no copy of it was kept',
};

/** With `leftOut`, the file's patch is in no brief. */
export type ChangedFile = Change & Patch & { leftOut?: keyof typeof WHY_LEFT_OUT };

export const flaggedPaths = ({ task }: Toolkit): string[] => (task.state.proof?.flags ?? []).map(({ path }) => path);

/** A ratchet's reviewer judges only the latest round. */
const startOfWork = ({ task, snapshots }: Toolkit): number | undefined =>
  metricOf(task.settings) === undefined ? undefined : snapshots.shared.log.marks.get('round');

function whyLeftOut({ path, skipped, bytes }: Change & Patch, isFlagged: boolean): ChangedFile['leftOut'] {
  if (!isFlagged && (IS_CACHE.test(path) || IS_INSTALLED.test(path))) return 'generated';
  if (IS_ENV_FILE.test(path)) return 'secret';
  if (skipped || isExternal(path)) return 'uncopied';
  return !isFlagged && LOCK_FILE.test(path) && bytes.length > LARGEST_LOCK_PATCH ? 'lock' : undefined;
}

/** A backlog's reviewer judges the commits on the backlog's branch. */
const backlogOf = ({ task }: Toolkit): TaskFolder | undefined =>
  task.settings.role === 'review' ? task.folder.above()[0] : undefined;

export async function changedFiles(tools: Toolkit): Promise<ChangedFile[]> {
  const backlog = backlogOf(tools);
  const { files, patch } = await (backlog
    ? diffOfBranch(backlog, {})
    : diffOf(tools.snapshots.shared, false, { since: startOfWork(tools) }));
  const { workspace, worktree } = tools.task.settings;
  const top = (backlog && worktree?.path) || workspace;
  const texts = new Map<string, string>();
  // A file that became a link has two patches.
  for (const { path: named, text } of patchesIn(patch)) {
    const path = relative(workspace, join(top, named));
    texts.set(path, (texts.get(path) ?? '') + text);
  }
  // Git escapes an unusual name, and that patch must be shown although it matches no file's path.
  const paths = new Set(files.map(({ path }) => path));
  const escaped = [...texts.keys()].filter((path) => !paths.has(path));
  const flagged = new Set(flaggedPaths(tools));
  return [...files, ...escaped.map((path): Change => ({ path, change: 'modified' }))].map((change) => {
    const file = { ...change, bytes: Buffer.from(texts.get(change.path) ?? '') };
    return { ...file, leftOut: whyLeftOut(file, flagged.has(file.path)) };
  });
}

const didNotExist = (path: string): ToolError => new ToolError(`${path} did not exist before the work.`);

async function bytesBeforeTask(tools: Toolkit, path: string): Promise<Buffer | undefined> {
  const { log, objects } = tools.snapshots.shared;
  const differences = await ofTask(log, objects, Infinity, startOfWork(tools));
  const found = differences.find(({ name }) => textOf(name) === path);
  if (!found) return undefined;
  if (!found.from) throw didNotExist(path);
  if (isUncopied(found.from) || isExternal(path))
    throw new ToolError(`The old ${path} is not shown: ${WHY_LEFT_OUT.uncopied}.`);
  const [bytes = Buffer.alloc(0)] = await objects.contents(found.from);
  return bytes;
}

async function bytesBeforeBacklog(
  { task, snapshots }: Toolkit,
  backlog: TaskFolder,
  path: string,
): Promise<Buffer | undefined> {
  const { workspace, policy } = task.settings;
  const { files } = await diffOfBranch(backlog, { format: ['--name-only'] });
  if (!policy.checkout || !files.some((file) => file.path === path)) return undefined;
  const git = confinedGit(snapshots.shared.place, workspace);
  const content = await orNothing(git(['cat-file', 'blob', `${recordOf(policy.checkout).start}:./${path}`]));
  if (content === undefined) throw didNotExist(path);
  return bytesOf(content);
}

/** Returns undefined if the work did not change the file. */
export async function textBeforeWork(tools: Toolkit, path: string): Promise<string | undefined> {
  const backlog = backlogOf(tools);
  const bytes = await (backlog ? bytesBeforeBacklog(tools, backlog, path) : bytesBeforeTask(tools, path));
  if (!bytes) return undefined;
  if (IS_ENV_FILE.test(path)) throw new ToolError(`The old ${path} is not shown: ${WHY_LEFT_OUT.secret}.`);
  const format = sniff(bytes);
  if (!format) throw new ToolError(`The old ${path} is not text.`);
  return decode(bytes.subarray(format.bom), format.encoding);
}
