/**
 * Temporal's dev server has no login, and any user of the machine could reach its ports.
 * So where it can be, it is started in a network of its own, behind a gate that lets only its owner through.
 */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { promisify } from 'node:util';
import type { Home } from '../config/paths.js';
import { inPackage } from '../os/package.js';
import type { GateOrder } from './gate-main.js';
import { SOCKET_TABLES, userOfPeer } from './peers.js';
import { portOf, withListening } from './ports.js';
import { FIRST_HANDED_FD, type Wrapping } from './spawn.js';

const APART = ['--unshare-user', '--unshare-net', '--dev-bind', '/', '/', '--'];
/** The server holds the gate's input open, and keeps none of what was handed over for the gate. */
const WITH_GATE = 'exec 9> >(exec "$1" "$2" "$3"); shift 3; COMPANION=$! exec "$@" 4>&- 5>&- 6>&- 7>&-';

/** Node has no public way to hand a listening socket to a program that is not Node. */
const descriptorOf = (server: Server): number => (server as Server & { _handle: { fd: number } })._handle.fd;

async function withTables<Value>(work: (tables: number[]) => Promise<Value>): Promise<Value> {
  const tables = SOCKET_TABLES.filter((path) => fs.existsSync(path)).map((path) => fs.openSync(path, 'r'));
  return work(tables).finally(() => {
    for (const fd of tables) fs.closeSync(fd);
  });
}

function knowsPeers(): Promise<boolean> {
  return withListening([0], async ([server]) => {
    const client = connect(portOf(server as Server), '127.0.0.1').on('error', () => {});
    const [accepted] = (await once(server as Server, 'connection')) as [Socket];
    const peer = await withTables(async (tables) => userOfPeer(accepted, tables));
    client.destroy();
    return peer === process.getuid?.();
  });
}

/** Only trying tells whether this machine allows the network, and says whose a connection is. */
export async function canGate(bwrap: string, home: Home): Promise<boolean> {
  const trial = promisify(execFile)(bwrap, [...APART, 'bash', '-c', 'test -w "$0" < <(:)', home.engine]);
  return trial.then(knowsPeers, () => false);
}

/** Calls `start` with what puts a server behind the gate. Its ports are those that `servers` listen on. */
export function gated<Value>(
  bwrap: string,
  servers: Server[],
  start: (wrapping: Wrapping) => Promise<Value>,
): Promise<Value> {
  return withTables((tables) => {
    const order: GateOrder = {
      user: process.getuid?.() ?? 0,
      listening: servers.map((server, at) => ({ fd: FIRST_HANDED_FD + at, port: portOf(server) })),
      tables: tables.map((_, at) => FIRST_HANDED_FD + servers.length + at),
    };
    const gate = [process.execPath, inPackage('dist/engine/gate-main.js'), JSON.stringify(order)];
    return start({
      argv: [bwrap, ...APART, 'bash', '-c', WITH_GATE, 'bash', ...gate],
      handed: [...servers.map(descriptorOf), ...tables],
    });
  });
}
