/** Tells which user is at the other end of a loopback connection, from Linux's tables of sockets. */
import fs from 'node:fs';
import type { Socket } from 'node:net';
import { endianness } from 'node:os';

export const SOCKET_TABLES = ['/proc/net/tcp', '/proc/net/tcp6'];

const CHUNK_BYTES = 65_536;
/** The kernel may skip a row when sockets come and go between two reads. */
const TRIES = 3;

/** Writes an address as the tables do. In the table of IPv6, the same text ends a mapped address. */
function asInTable(address = '', port = 0): string {
  const bytes = Buffer.from(address.split('.').map(Number));
  const word = (endianness() === 'LE' ? bytes.reverse() : bytes).toString('hex');
  return `${word}:${port.toString(16).padStart(4, '0')}`.toUpperCase();
}

function textOf(table: number): string {
  const chunk = Buffer.alloc(CHUNK_BYTES);
  let text = '';
  for (let read = 1; read > 0; text += chunk.toString('latin1', 0, read))
    read = fs.readSync(table, chunk, 0, CHUNK_BYTES, text.length);
  return text;
}

/** `tables` are open files, which go on showing the network that they were opened in. */
export function userOfPeer(socket: Socket, tables: number[]): number | undefined {
  const theirs = asInTable(socket.remoteAddress, socket.remotePort);
  const ours = asInTable(socket.localAddress, socket.localPort);
  const mapped = '(?:0{16}(?:FFFF0000|0000FFFF))?';
  // A socket that its owner has closed has the inode 0, and is shown as root's.
  const row = new RegExp(`: ${mapped}${theirs} ${mapped}${ours} (?:\\S+ +){4}(\\d+) +\\d+ [1-9]`);
  for (let tries = 0; tries < TRIES; tries++)
    for (const table of tables) {
      const user = row.exec(textOf(table))?.[1];
      if (user) return Number(user);
    }
  return undefined;
}
