/** The supervisor's process: one for a task, on a socket in the task's folder, gone once it has nothing to watch. */
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { removeFile } from '../os/files.js';
import { takeLock } from '../os/lock.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { type Request, type Response, SOCKET } from './command.js';
import { Supervisor } from './supervisor.js';

const WATCH_MS = 50;
const IDLE_MS = 10_000;

const folder = process.argv[2] ?? '';
if (takeLock(join(folder, 'supervisor.lock'))) process.exit(0);
const supervisor = new Supervisor(folder);
let callers = 0;
let lastCall = Date.now();

async function answer(request: Request): Promise<Response> {
  try {
    if (request.type === 'run')
      return { finished: await supervisor.run(request.key, request.command, request.patienceMs) };
    await supervisor.quit();
    return { quit: true };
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
  const [line] = (await once(createInterface({ input: socket }), 'line')) as [string];
  const response = await answer(JSON.parse(line) as Request);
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
createServer((socket) => void serve(socket).catch(() => socket.destroy())).listen(SOCKET);

setInterval(() => {
  supervisor.watch();
  if (callers > 0 || Date.now() - lastCall < IDLE_MS) return;
  if (supervisor.isIdle()) leave();
  lastCall = Date.now();
}, WATCH_MS);
