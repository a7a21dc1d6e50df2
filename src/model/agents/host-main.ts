/**
 * The host's process. An agent never sends a call twice, so the server that holds the call must outlive the worker.
 * Each connection brings a conversation, and gets the pieces of the reply and then the outcome, as JSON Lines.
 */
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { removeFile, removeTree } from '../../os/files.js';
import { takeLock } from '../../os/lock.js';
import { lockOf, SOCKET } from './hosts.js';
import { type Asked, Session } from './session.js';

/** The worker stops a host whose task waits. This is for a long command, and for a worker that has gone. */
const IDLE_MS = 600_000;

const [folder = '', build = ''] = process.argv.slice(2);
if (takeLock(lockOf(folder), { build })) process.exit(0);
process.title = `dogged-agent ${folder}`;
const session = new Session(folder);
let usedAt = Date.now();

async function leave(isForgotten = false): Promise<void> {
  server.close();
  await session.stop();
  if (isForgotten) removeTree(folder);
  process.exit(0);
}

async function serve(socket: Socket): Promise<void> {
  socket.on('error', () => {});
  const lines = createInterface({ input: socket }).on('error', () => {});
  const asked = JSON.parse((await once(lines, 'line'))[0]) as Asked;
  // Nobody will come back for the reply of a brief session.
  if (asked.isBrief) socket.once('close', () => void leave(true));
  session.wrote = (kind, piece) => socket.write(`${JSON.stringify({ [kind]: piece })}\n`);
  const outcome = await session.reply(asked);
  usedAt = Date.now();
  socket.end(`${JSON.stringify({ outcome })}\n`);
}

// A socket's path may be only about 100 bytes long, so it is named from inside the folder.
process.chdir(folder);
removeFile(SOCKET);
const server = createServer((socket) => void serve(socket).catch(() => socket.destroy())).listen(SOCKET);
process.on('SIGTERM', () => void leave());
setInterval(() => {
  if (session.isBusy) usedAt = Date.now();
  if (Date.now() - usedAt > IDLE_MS || !existsSync(SOCKET)) void leave();
}, 1000);
