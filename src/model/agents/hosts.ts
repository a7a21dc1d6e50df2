/** A host is the process that holds one session of an agent. Its folder has its lock and its socket. */
import { join } from 'node:path';
import { listFolder, removeTree } from '../../os/files.js';
import { lockHolder } from '../../os/lock.js';
import { type ProcessId, stopProcess } from '../../os/process.js';

export const SOCKET = 'host.sock';
/** A host stops its program first, which may take a few seconds. */
const STOP_MS = 6000;

/** A task has a session for each of these. A `brief` one gives a single reply. */
export type Lane = 'work' | 'fallback' | 'review' | `brief-${string}`;

const lanesOf = (taskFolder: string): string => join(taskFolder, 'agents');
export const laneFolder = (taskFolder: string, lane: Lane): string => join(lanesOf(taskFolder), lane);
export const lockOf = (folder: string): string => join(folder, 'host.lock');
export const hostOf = (folder: string): (ProcessId & { build: string }) | undefined => lockHolder(lockOf(folder));

/** Ends the host and its program. The session can still be resumed. */
export const stopHost = (folder: string): Promise<void> => stopProcess(hostOf(folder), STOP_MS);

export async function forgetSession(folder: string): Promise<void> {
  await stopHost(folder);
  removeTree(folder);
}

/** Ends the hosts of a task. A brief one is left to its asker, who may be a person in another process. */
export async function stopHosts(taskFolder: string): Promise<void> {
  const lanes = listFolder(lanesOf(taskFolder)).filter((lane) => !lane.startsWith('brief-'));
  await Promise.all(lanes.map((lane) => stopHost(join(lanesOf(taskFolder), lane))));
}
