/** The servers that peers keep their state in: each is new, on loopback, and ends with the benchmark. */
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa, type ResultPromise } from 'execa';
import { freePorts } from '../../src/engine/ports.js';
import { TUNING } from '../../src/engine/server.js';
import { fromConda } from '../../test/support/conda.js';
import { eventually, type Machine } from '../../test/support/machine.js';
import { sizeOf } from './measure.js';

export interface Store {
  address: string;
  bytes(): Promise<number>;
  stop(): Promise<unknown>;
}

function stop(server: ResultPromise, signal: NodeJS.Signals): Promise<unknown> {
  server.kill(signal);
  return server;
}

export async function plainFolder(machine: Machine): Promise<Store> {
  const address = join(machine.folder, 'store');
  mkdirSync(address);
  return { address, bytes: async () => sizeOf(address), stop: async () => {} };
}

/** With its defaults, so each commit is synced. */
export async function postgres(machine: Machine): Promise<Store> {
  const bin = dirname(await fromConda('postgresql', 'postgres'));
  const { address: data } = await plainFolder(machine);
  const [port] = await freePorts([0]);
  // PostgreSQL refuses to run as root.
  const asNobody = ['--dev-bind', '/', '/', '--unshare-user', '--uid', '65534', '--die-with-parent'];
  const run = (program: string, ...args: string[]): ResultPromise =>
    execa(`${machine.env.DOGGED_BWRAP_BIN}`, [...asNobody, join(bin, program), ...args], { reject: false });
  const made = await run('initdb', '-D', data, '-U', 'bench', '-A', 'trust', '-E', 'UTF8', '--no-sync');
  if (made.failed) throw new Error(`initdb failed: ${made.stderr}`);
  const server = run('postgres', '-D', data, '-p', `${port}`, '-h', '127.0.0.1', '-k', '');
  const address = `postgresql://bench@127.0.0.1:${port}/postgres`;
  const size = async (): Promise<number> =>
    Number((await run('psql', '-XAtc', 'select pg_database_size(current_database())', address)).stdout);
  const empty = await eventually(size, 'PostgreSQL');
  return {
    address,
    bytes: async () => (await size()) - empty,
    stop: () => run('pg_ctl', 'stop', '-D', data, '-m', 'fast').then(() => server),
  };
}

export const temporal =
  (tuned: boolean) =>
  async (machine: Machine): Promise<Store> => {
    const folder = await plainFolder(machine);
    const [port] = await freePorts([0]);
    const address = `127.0.0.1:${port}`;
    const run = (...args: string[]): ResultPromise =>
      execa(`${machine.env.DOGGED_TEMPORAL_BIN}`, args, {
        env: { HOME: machine.env.HOME, ...(tuned && TUNING.env) },
        extendEnv: false,
        reject: false,
      });
    const where = ['--ip', '127.0.0.1', '--port', `${port}`, '--db-filename', join(folder.address, 'temporal.db')];
    const quiet = ['--headless', '--dynamic-config-value', 'frontend.enableServerVersionCheck=false'];
    const server = run('server', 'start-dev', ...where, ...quiet, ...(tuned ? TUNING.flags : []));
    await eventually(async () => !(await run('workflow', 'count', '--address', address)).failed, 'Temporal');
    return { address, bytes: folder.bytes, stop: () => stop(server, 'SIGKILL') };
  };
