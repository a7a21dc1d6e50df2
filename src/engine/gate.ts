/**
 * Temporal's dev server has no login, and any user of the machine could reach its ports.
 * So where it can be, it is started in a network of its own, behind a gate that lets only its owner through.
 */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import type { Home } from '../config/paths.js';
import { inPackage } from '../os/package.js';
import type { GateOrder } from './gate-main.js';
import { SOCKET_TABLES, userOfPeer } from './peers.js';
import { portOf, withListening } from './ports.js';
import { FIRST_HANDED_FD, type Wrapping } from './spawn.js';

const APART = ['--unshare-user', '--unshare-net', '--dev-bind', '/', '/'];
const FOLDER_FD = FIRST_HANDED_FD;
const FIRST_GATE_FD = FOLDER_FD + 1;
const SMALLEST_SERVER_BYTES = 50_000_000;
/** The server holds the gate's input open, and keeps none of what was handed over for the gate. */
const WITH_GATE = 'exec 9> >(exec "$1" "$2" "$3"); shift 3; COMPANION=$! exec "$@" 5>&- 6>&- 7>&- 8>&-';

/** Node has no public way to hand a listening socket to a program that is not Node. */
const descriptorOf = (server: Server): number => (server as Server & { _handle: { fd: number } })._handle.fd;

const socketTables = (): string[] => SOCKET_TABLES.filter((path) => fs.existsSync(path));

async function withOpen<Value>(paths: string[], work: (descriptors: number[]) => Promise<Value>): Promise<Value> {
  const descriptors = paths.map((path) => fs.openSync(path, 'r'));
  return work(descriptors).finally(() => {
    for (const fd of descriptors) fs.closeSync(fd);
  });
}

function knowsPeers(): Promise<boolean> {
  return withListening([0], async ([server]) => {
    const client = connect(portOf(server as Server), '127.0.0.1').on('error', () => {});
    const [accepted] = (await once(server as Server, 'connection')) as [Socket];
    const peer = await withOpen(socketTables(), async (tables) => userOfPeer(accepted, tables));
    client.destroy();
    return peer === process.getuid?.();
  });
}

/** Only trying tells whether this machine allows the network, and says whose a connection is. */
export async function canGate(bwrap: string, home: Home): Promise<boolean> {
  const trial = promisify(execFile)(bwrap, [...APART, '--', 'bash', '-c', 'test -w "$0" < <(:)', home.engine]);
  return trial.then(knowsPeers, () => false);
}

/**
 * The server hashes its own file at each start, only to name its internal workers. That file has about 600 MB, and hashing
 * it is most of the start. So the file reads as empty in there, and is run through its folder as it was opened out here.
 */
function unhashed(program: string): { mounts: string[]; program: string } {
  const real = fs.realpathSync(program);
  // A script or a version manager that stands in for the server may need to find itself.
  const isStandIn = basename(real) !== basename(program) || fs.statSync(real).size < SMALLEST_SERVER_BYTES;
  if (isStandIn) return { mounts: [], program };
  return { mounts: ['--dev-bind', '/dev/null', real], program: `/proc/self/fd/${FOLDER_FD}/${basename(real)}` };
}

/** Calls `start` with what puts `temporal` behind the gate, and its path in there. Its ports are those of `servers`. */
export function gated<Value>(
  bwrap: string,
  temporal: string,
  servers: Server[],
  start: (program: string, wrapping: Wrapping) => Promise<Value>,
): Promise<Value> {
  return withOpen([dirname(fs.realpathSync(temporal)), ...socketTables()], ([folder = 0, ...tables]) => {
    const order: GateOrder = {
      user: process.getuid?.() ?? 0,
      listening: servers.map((server, at) => ({ fd: FIRST_GATE_FD + at, port: portOf(server) })),
      tables: tables.map((_, at) => FIRST_GATE_FD + servers.length + at),
    };
    const gate = [process.execPath, inPackage('dist/engine/gate-main.js'), JSON.stringify(order)];
    const { mounts, program } = unhashed(temporal);
    return start(program, {
      argv: [bwrap, ...APART, ...mounts, '--', 'bash', '-c', WITH_GATE, 'bash', ...gate],
      handed: [folder, ...servers.map(descriptorOf), ...tables],
    });
  });
}
