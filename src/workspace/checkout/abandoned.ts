/**
 * A process may be killed while it makes a checkout, as by Ctrl-C. It leaves a note of what it was making, so that the next
 * one can remove the half-made folder and its branch, and use the same id again.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { readRecord, removeTree, removeTreeAsync, unlessMissing } from '../../os/files.js';
import { isAlive, type ProcessId, thisProcess } from '../../os/process.js';
import { holderOf } from '../../protocol/checkout.js';
import { orNothing, personsGit } from './git.js';
import { hasRecord, recordOf } from './record.js';

export interface Making {
  path: string;
  repository: string;
  branch?: string;
  commit: string;
}

/** A checkout is still abandoned if it is finished, but the task that it is for was never stored at `journal`. */
export type Meant = Omit<Making, 'commit'> & { journal: string };

const noteIn = (scratch: string): string => join(scratch, 'making.json');

/** `scratch` is a folder beside the checkouts, which is removed when the making ends. */
export function noteMaking(scratch: string, making: Making | Meant): void {
  fs.writeFileSync(noteIn(scratch), JSON.stringify({ ...making, maker: thisProcess() }));
}

/** The branch goes only if it is still where it was made. */
export async function unmake({ path, repository, branch, commit }: Making, env: Env): Promise<void> {
  await removeTreeAsync(holderOf({ path }));
  if (branch) await orNothing(personsGit(repository, env)(['update-ref', '-d', `refs/heads/${branch}`, commit]));
}

export async function removeAbandoned(checkouts: string, env: Env): Promise<void> {
  const names = unlessMissing(() => fs.readdirSync(checkouts)) ?? [];
  for (const scratch of names.filter((name) => name.startsWith('.new-')).map((name) => join(checkouts, name))) {
    const note = readRecord<(Making | Meant) & { maker: ProcessId }>(noteIn(scratch));
    if (!note || isAlive(note.maker)) continue;
    // A checkout that has its record was finished, and a task may be using it.
    if ('commit' in note && !hasRecord(note)) await unmake(note, env);
    if ('journal' in note && !fs.existsSync(note.journal))
      await (hasRecord(note)
        ? unmake({ ...note, commit: recordOf(note).start }, env)
        : removeTreeAsync(holderOf(note)));
    await removeTreeAsync(scratch);
  }
}

/** Keeps a note while `work` makes the checkout and stores its task. A checkout that was there before gets none. */
export async function untilStored<Value>(
  checkouts: string,
  meant: Meant,
  env: Env,
  work: () => Promise<Value>,
): Promise<Value> {
  await removeAbandoned(checkouts, env);
  if (fs.existsSync(holderOf(meant))) return work();
  fs.mkdirSync(checkouts, { recursive: true });
  const scratch = fs.mkdtempSync(join(checkouts, '.new-'));
  try {
    noteMaking(scratch, meant);
    return await work();
  } finally {
    removeTree(scratch);
  }
}
