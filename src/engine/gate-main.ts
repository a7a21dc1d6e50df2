/**
 * The gate runs beside Temporal's server, in a network that has nothing else. It has been handed sockets that listen on the
 * machine's own loopback, and passes on the connections of one user. It ends when the server does, which closes its input.
 */
import { connect, createServer, type Socket } from 'node:net';
import { userOfPeer } from './peers.js';

export interface GateOrder {
  user: number;
  listening: { fd: number; port: number }[];
  tables: number[];
}

const ROOT = 0;

process.title = 'dogged-gate';
const { user, listening, tables } = JSON.parse(process.argv[2] ?? '') as GateOrder;

function pass(outside: Socket, port: number): void {
  outside.on('error', () => {});
  const peer = userOfPeer(outside, tables);
  if (peer !== user && peer !== ROOT) return void outside.destroy();
  const inside = connect({ port, host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
  inside.on('error', () => outside.destroy());
  outside.on('close', () => inside.destroy());
  outside.pipe(inside).pipe(outside);
}

for (const { fd, port } of listening)
  createServer({ noDelay: true, allowHalfOpen: true }, (socket) => pass(socket, port)).listen({ fd });
process.stdin.on('end', () => process.exit(0)).resume();
