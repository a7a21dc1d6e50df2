/** This module gives the reviewer the task's changes: a patch for each file, and a file as it was before. */
import { metricOf } from '../../config/task-settings.js';
import { IS_CACHE, IS_ENV_FILE, IS_INSTALLED } from '../../ecosystems/index.js';
import { ToolError } from '../../protocol/errors.js';
import { decode, sniff } from '../../tools/files/text.js';
import type { Toolkit } from '../../tools/toolkit.js';
import { diffOf } from '../../workspace/changes/diff.js';
import { type Change, ofTask } from '../../workspace/changes/edits.js';
import { patchesIn } from '../../workspace/changes/patch.js';
import { isExternal, textOf } from '../../workspace/place.js';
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

export async function changedFiles(tools: Toolkit): Promise<ChangedFile[]> {
  const { files, patch } = await diffOf(tools.snapshots.shared, false, { since: startOfWork(tools) });
  const texts = new Map<string, string>();
  // A file that became a link has two patches.
  for (const { path, text } of patchesIn(patch)) texts.set(path, (texts.get(path) ?? '') + text);
  // Git escapes an unusual name, and that patch must be shown although it matches no file's path.
  const paths = new Set(files.map(({ path }) => path));
  const escaped = [...texts.keys()].filter((path) => !paths.has(path));
  const flagged = new Set(flaggedPaths(tools));
  return [...files, ...escaped.map((path): Change => ({ path, change: 'modified' }))].map((change) => {
    const file = { ...change, bytes: Buffer.from(texts.get(change.path) ?? '') };
    return { ...file, leftOut: whyLeftOut(file, flagged.has(file.path)) };
  });
}

/** Returns undefined if the work did not change the file. */
export async function textBeforeWork(tools: Toolkit, path: string): Promise<string | undefined> {
  const { log, objects } = tools.snapshots.shared;
  const differences = await ofTask(log, objects, Infinity, startOfWork(tools));
  const found = differences.find(({ name }) => textOf(name) === path);
  if (!found) return undefined;
  if (!found.from) throw new ToolError(`${path} did not exist before the work.`);
  if (IS_ENV_FILE.test(path)) throw new ToolError(`The old ${path} is not shown: ${WHY_LEFT_OUT.secret}.`);
  if (isUncopied(found.from) || isExternal(path))
    throw new ToolError(`The old ${path} is not shown: ${WHY_LEFT_OUT.uncopied}.`);
  const [bytes = Buffer.alloc(0)] = await objects.contents(found.from);
  const format = sniff(bytes);
  if (!format) throw new ToolError(`The old ${path} is not text.`);
  return decode(bytes.subarray(format.bom), format.encoding);
}
