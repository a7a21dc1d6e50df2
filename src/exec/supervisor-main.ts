/** The supervisor's process: one for a task, on a socket in the task's folder, gone once it has nothing to watch. */

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { removeFile } from '../os/files.js';
import { takeLock } from '../os/lock.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { lockOf, socketName, takeSuffix } from './builds.js';
import type { Request, Response } from './command.js';
import { Supervisor } from './supervisor.js';

const WATCH_MS = 50;
/** Asking whether a background process has gone costs more than the watch. */
const TICKS_TO_SETTLE = 5;
const IDLE_MS = 10_000;

const [folder = '', suffix = ''] = process.argv.slice(2);
takeSuffix(suffix);
const SOCKET = socketName();
if (takeLock(lockOf(folder))) process.exit(0);
// With this title, a command's `pkill node` misses the supervisor.
process.title = `dogged-supervisor ${folder}`;
const supervisor = new Supervisor(folder);
let callers = 0;
let watching = false;
let lastCall = Date.now();

async function answer(request: Exclude<Request, { type: 'stay' }>): Promise<Response> {
  try {
    if (request.type === 'run')
      return { finished: await supervisor.run(request.key, request.command, request.patienceMs) };
    await (request.type === 'stop' ? supervisor.stop(request.keys) : supervisor[request.type]());
    return request.type === 'quit' ? { quit: true } : { busy: supervisor.isBusy };
  } catch (error) {
    return { error: messageOf(error), code: codeOf(error) };
  }
}

async function serve(socket: Socket): Promise<void> {
  callers++;
  socket.on('error', () => {});
  socket.once('close', () => {
    callers--;
    lastCall = Date.now();
  });
  // A worker that dies with an answer unread resets the socket, and readline repeats that error as its own.
  const lines = createInterface({ input: socket }).on('error', () => {});
  const [line] = (await once(lines, 'line')) as [string];
  const request = JSON.parse(line) as Request;
  if (request.type === 'stay') return;
  if (!watching) void watchWhileBusy();
  const response = await answer(request);
  if ('quit' in response) leave();
  socket.end(JSON.stringify(response));
}

function leave(): never {
  removeFile(join(folder, SOCKET));
  process.exit(0);
}

// A socket's path may be only about 100 bytes long, so it is named from inside the folder.
process.chdir(folder);
removeFile(SOCKET);
const listen = (): unknown =>
  createServer((socket) => void serve(socket).catch(() => socket.destroy()))
    .on('error', () => {})
    .listen(SOCKET);
listen();

const isUnused = (): boolean => callers === 0 && (supervisor.isSpent || Date.now() - lastCall > IDLE_MS);

/** Ends once no process of the task is left, so that a task which waits on its model costs nothing here. */
async function watchWhileBusy(): Promise<void> {
  watching = true;
  for (let tick = 1; watching; tick++) {
    await sleep(WATCH_MS);
    supervisor.watch();
    if (tick % TICKS_TO_SETTLE === 0) void supervisor.settle();
    watching = supervisor.isBusy;
  }
}

async function leaveWhenIdle(): Promise<void> {
  do {
    await sleep(1000);
    // A cleaner of old files may have removed the socket.
    if (!existsSync(SOCKET)) listen();
    supervisor.watch();
    // The idle time starts when the last process ends, so that what it wrote is flushed before the supervisor goes.
    if (supervisor.isBusy) lastCall = Date.now();
  } while (!(isUnused() && supervisor.isIdle));
  // Whoever calls from now on finds no socket, and starts the next supervisor once this one has gone.
  removeFile(SOCKET);
  await supervisor.quit();
  leave();
}

void leaveWhenIdle();
