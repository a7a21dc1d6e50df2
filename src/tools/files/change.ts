/**
 * Changes a file exactly once, wherever the process is killed.
 *
 * It stages the old and the new content in a scratch folder, and journals the intent. Then it reads the file again, and
 * finishes what is left to do. A retry loads what was staged, and goes straight to that last step.
 */

import { createHash } from 'node:crypto';
import { type FileHandle, mkdir, open, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { ToolError } from '../../protocol/errors.js';
import type { Unseen } from '../../workspace/file-changes.js';
import { MAX_COPY_BYTES } from '../../workspace/store/version.js';
import type { ToolContext, ToolResult } from '../tool.js';
import { diffOf } from './difference.js';
import { ignoring, shown, withToolErrors } from './errors.js';
import { readAt } from './lines.js';
import { overwrite, progress, restore, type Snapshot } from './overwrite.js';
import type { Workspace } from './workspace.js';

/** The most that `write` and `edit` put in a file, and the most of one that they hold in memory. */
export const MAX_FILE_BYTES = 32 * 2 ** 20;
export const MAX_FILE_SIZE = `${MAX_FILE_BYTES / 2 ** 20} MiB`;

export const DIFF_CHARACTERS = { done: 6000, proposed: 20_000 };

const Intent = z.object({
  before: z.object({ hash: z.string(), size: z.number() }).nullable(),
  after: z.string(),
  output: z.string(),
  knowing: z.boolean().optional(),
  told: z.boolean().optional(),
});

interface Change {
  /** Undefined if the file is new. */
  before: Snapshot | undefined;
  after: Buffer;
  output: string;
  /** The model quoted the text that it replaces, as it does with `edit`. */
  knowing?: boolean;
  /** Once it has this result, the model knows of every change that others made to the file. */
  told?: boolean;
}

/**
 * Says what the file should hold and what to tell the model, or throws ToolError. It is not called again on a retry.
 * `news` is empty unless the file holds a change that the model has not seen.
 */
export type Decide = (before: Snapshot | undefined, news: string) => Omit<Change, 'before' | 'told'>;

function newsOf(path: string, { diff, wasRead }: Unseen): string {
  const when = wasRead ? 'since you last read it' : 'while you worked, and you have not read it';
  return `Someone else has changed ${shown(path)} ${when}. Keep their work.${diff ? ` What changed:\n${diff}` : ''}`;
}

/** Gives the diff that a change would make now, or undefined if the change would be refused. */
export async function previewOf(path: string, workspace: Workspace, decide: Decide): Promise<string | undefined> {
  try {
    const before = await readCurrent(path, workspace);
    return diffOf(before?.bytes, decide(before, '').after, DIFF_CHARACTERS.proposed);
  } catch (error) {
    if (error instanceof ToolError) return undefined;
    throw error;
  }
}

export async function changeFile(path: string, context: ToolContext, decide: Decide): Promise<ToolResult> {
  if (context.intent) return resume(path, context);
  const before = await readCurrent(path, context.workspace);
  const loggedPath = await context.workspace.loggedPathOf(path);
  const found = loggedPath === undefined ? undefined : await context.files.beforeChange(loggedPath);
  const unseen = found === 'uncopied' ? undefined : found;
  const change = { before, ...decide(before, unseen ? newsOf(path, unseen) : ''), told: !unseen || !!unseen.diff };
  if (found === 'uncopied') {
    throw new ToolError(
      `Not changed: no copy can be kept of ${shown(path)}, since it is over ${MAX_COPY_BYTES / 2 ** 20} MiB or the disk is full. If you made it yourself, remove it with bash first.`,
    );
  }
  if (change.after.length > MAX_FILE_BYTES) {
    throw new ToolError(`${shown(path)} would be over the limit of ${MAX_FILE_SIZE}. Make it with bash or python.`);
  }
  context.signal.throwIfAborted();
  if (loggedPath) await withToolErrors(path, () => context.files.detach(loggedPath));
  await stage(context.scratch, change);
  await context.intend({
    before: before ? { hash: hashOf(before.bytes), size: before.size } : null,
    after: hashOf(change.after),
    output: change.output,
    knowing: change.knowing,
    told: change.told,
  } satisfies z.infer<typeof Intent>);
  const result = await finishAndLog(path, context, await context.workspace.openToChange(path), change);
  if (result) return result;
  throw new ToolError(`${shown(path)} was just changed by another process, so nothing was written. Read it again.`);
}

async function resume(path: string, context: ToolContext): Promise<ToolResult> {
  const { scratch, workspace } = context;
  const intent = Intent.safeParse(context.intent).data;
  const lost = outcomeUnknown(path, 'its saved copy is lost');
  if (!intent) return lost;
  const after = await unstage(scratch, 'after', intent.after);
  const bytes = intent.before && (await unstage(scratch, 'before', intent.before.hash));
  let file: FileHandle | undefined;
  try {
    if (!after || bytes === undefined) {
      const now = await readCurrent(path, workspace);
      const done = now && now.size === now.bytes.length && hashOf(now.bytes) === intent.after;
      return done ? { status: 'success', output: intent.output } : lost;
    }
    file = await workspace.openToChange(path);
  } catch (error) {
    if (error instanceof ToolError) return outcomeUnknown(path, `it cannot be opened now (${error.message})`);
    throw error;
  }
  const before = intent.before && bytes ? { bytes, size: intent.before.size } : undefined;
  const result = await finishAndLog(path, context, file, { ...intent, before, after });
  return (
    result ?? outcomeUnknown(path, 'something else has since changed or removed the file, which was left as it is')
  );
}

/** Finishes a change, logs it as the task's, and closes the file. */
async function finishAndLog(
  path: string,
  { workspace, files }: ToolContext,
  file: FileHandle | undefined,
  change: Change,
) {
  try {
    const loggedPath = await workspace.loggedPathOf(path);
    const write = () => finish(path, workspace, file, change);
    return await (loggedPath ? files.change(loggedPath, change, write) : write());
  } finally {
    await file?.close();
  }
}

/** Does what is left of a change, and closes the file. Gives undefined if the file holds someone else's content. */
function finish(path: string, workspace: Workspace, existing: FileHandle | undefined, change: Change) {
  return withToolErrors(path, async (): Promise<ToolResult | undefined> => {
    let file = existing;
    try {
      const state = progress(file && (await snapshot(file)), change.before, change.after);
      if (state === 'foreign') return undefined;
      file ??= await workspace.create(path);
      try {
        if (state === 'done') await file.sync();
        else await overwrite(file, change.before ?? { bytes: Buffer.alloc(0), size: 0 }, change.after);
      } catch (error) {
        if (await rollBack(path, workspace, file, change.before)) throw error;
        return outcomeUnknown(path, 'the disk failed or is full, and the old content could not be put back');
      }
      return {
        status: 'success',
        output: change.output,
        diff: diffOf(change.before?.bytes, change.after, DIFF_CHARACTERS.done),
      };
    } finally {
      await file?.close();
    }
  });
}

async function rollBack(path: string, workspace: Workspace, file: FileHandle, before?: Snapshot): Promise<boolean> {
  try {
    if (before) await restore(file, before, (await snapshot(file)).bytes);
    else await workspace.removeCreated(path);
    return true;
  } catch {
    return false;
  }
}

function outcomeUnknown(path: string, why: string): ToolResult {
  return {
    status: 'unknown',
    output: `The change to ${shown(path)} was interrupted, and ${why}. It may or may not have been made: read the file before you go on.`,
  };
}

async function readCurrent(path: string, workspace: Workspace): Promise<Snapshot | undefined> {
  const file = await workspace.openToChange(path);
  return file && withToolErrors(path, () => snapshot(file).finally(() => file.close()));
}

async function snapshot(file: FileHandle): Promise<Snapshot> {
  const { size } = await file.stat();
  return { size, bytes: await readAt(file, 0, Math.min(size, MAX_FILE_BYTES)) };
}

async function stage(scratch: string, { before, after }: Change): Promise<void> {
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  const durably = { mode: 0o600, flush: true };
  if (before) await writeFile(join(scratch, 'before'), before.bytes, durably);
  await writeFile(join(scratch, 'after'), after, durably);
  for (const path of [scratch, dirname(scratch)]) {
    const folder = await open(path, 'r');
    await folder.sync().finally(() => folder.close());
  }
}

async function unstage(scratch: string, name: string, hash: string): Promise<Buffer | undefined> {
  const bytes = await readFile(join(scratch, name)).catch(ignoring('ENOENT'));
  return bytes && hashOf(bytes) === hash ? bytes : undefined;
}

function hashOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('base64url');
}
