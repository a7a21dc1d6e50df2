/** Deletes the runs of removed tasks from the home's own server. `rm` leaves a note, so that it works while the engine is down. */
import { mkdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listFolder, readRecord, removeFile } from '../os/files.js';
import type { Workflows } from './workflows.js';

/** The server lists a run a moment after it begins, so a note is kept until a look this long after it finds nothing. */
const SETTLING_MS = 1000;
const QUIET_MS = 10_000;

async function forget(workflows: Workflows, folder: string, id: string): Promise<void> {
  const removedAt = (): number => readRecord<{ at: number }>(join(folder, id))?.at ?? 0;
  const at = removedAt();
  const isSettled = Date.now() - at > SETTLING_MS;
  const deleted = await workflows.forgetRunsUpTo(id, at);
  if (isSettled && deleted === 0 && removedAt() === at) removeFile(join(folder, id));
}

export async function forgetRemoved(workflows: Workflows, folder: string, signal: AbortSignal): Promise<void> {
  let noticed = new AbortController();
  try {
    mkdirSync(folder, { recursive: true });
    watch(folder, { signal }, () => noticed.abort()).on('error', () => {});
  } catch {
    // The system has no watches left, and the notes are found a little later.
  }
  signal.addEventListener('abort', () => noticed.abort());
  while (!signal.aborted) {
    noticed = new AbortController();
    const ids = listFolder(folder);
    // If the server is down, the note stays for the next pass.
    for (const id of ids) if (!signal.aborted) await forget(workflows, folder, id).catch(() => {});
    await sleep(ids.length > 0 ? SETTLING_MS : QUIET_MS, undefined, noticed).catch(() => {});
  }
}
