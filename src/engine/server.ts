/** The embedded Temporal server: the real dev server, on a database file, on loopback only. */
import { once } from 'node:events';
import fs from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { removeFile, replaceFile } from '../os/files.js';
import { identify, isAlive, stopProcess, until } from '../os/process.js';
import { DoggedError } from '../protocol/errors.js';
import { oneLine } from '../protocol/text.js';
import type { EngineRecords } from './records.js';
import { loggedSince, logOf, logSize, spawnDetached } from './spawn.js';

const START_MS = 60_000;
const TRIES = 4;
const UI_PORT_OFFSET = 1000;

const TUNING = [
  // Without these four, a step of two activities takes 200 ms rather than 27.
  ['--dynamic-config-value', 'history.transferProcessorMaxPollRPS=1000'],
  ['--dynamic-config-value', 'system.enableActivityEagerExecution=true'],
  ['--sqlite-pragma', 'journal_mode=WAL'],
  ['--sqlite-pragma', 'synchronous=FULL'],
  // The server would otherwise report to Temporal's makers.
  ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
].flat();

export const databaseOf = ({ home }: EngineRecords): string => join(home.engine, 'temporal.db');

/** Each wanted port if it is free, else any free one. All are held until all are chosen, so that they differ. */
async function freePorts(wanted: number[]): Promise<number[]> {
  const listen = async (port: number): Promise<ReturnType<typeof createServer>> => {
    const probe = createServer().listen(port, '127.0.0.1');
    await once(probe, 'listening');
    return probe;
  };
  const probes = await Promise.all(wanted.map((port) => listen(port).catch(() => listen(0))));
  const ports = probes.map((probe) => (probe.address() as AddressInfo).port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  return ports;
}

/** Tasks live in their journals, so a database that cannot be used is replaced rather than mended. */
function discardDatabase(database: string): void {
  removeFile(`${database}.ready`);
  if (fs.existsSync(database)) fs.renameSync(database, `${database}.unusable`);
  for (const suffix of ['-wal', '-shm', '-journal']) removeFile(database + suffix);
}

export async function startServer(records: EngineRecords, temporal: string, port: number): Promise<void> {
  const database = databaseOf(records);
  // The server sets a database up only if the file is absent, so one that was left half made would never work.
  if (!fs.existsSync(database) || !fs.existsSync(`${database}.ready`)) discardDatabase(database);
  const last = records.read('server');
  // A worker that is still up reconnects by itself if the port stays the same.
  let wanted = last && records.worker() ? [last.port, last.uiPort] : [port, port && port + UI_PORT_OFFSET];
  for (let tries = 1; ; tries++) {
    const complaint = await launch(records, temporal, await freePorts(wanted));
    if (complaint === undefined) return;
    if (tries === TRIES) {
      const said = oneLine(complaint.slice(-400), 400) || 'It said nothing.';
      throw new DoggedError(
        `Temporal's server (${temporal}) did not start: ${said}\nSee ${logOf(records.home, 'server')}`,
      );
    }
    if (/address already in use|can't set \w+ port/i.test(complaint)) wanted = [0, 0];
    else if (!fs.existsSync(`${database}.ready`) || /sql|schema|database|table|persistence/i.test(complaint))
      discardDatabase(database);
  }
}

/** Gives nothing once the server is ready, or else what it logged. */
async function launch(
  records: EngineRecords,
  temporal: string,
  [port = 0, uiPort = 0]: number[],
): Promise<string | undefined> {
  const { home } = records;
  const database = databaseOf(records);
  const from = logSize(home, 'server');
  const own = ['--disable-config-file', '--disable-config-env'];
  const where = ['--ip', '127.0.0.1', '--port', `${port}`, '--ui-port', `${uiPort}`, '--db-filename', database];
  const command = [temporal, 'server', 'start-dev', ...where, ...TUNING, ...own, '--log-level', 'error'];
  // It waits for our word, so that a server which is not on record never starts.
  const child = spawnDetached(home, 'server', ['/bin/sh', '-c', 'read go && exec "$@"', 'sh', ...command], process.env);
  child.stdin?.on('error', () => {});
  const server = identify(child.pid ?? 0);
  if (!server) return 'No process could be started.';
  try {
    records.write('server', { ...server, port, uiPort, ready: false });
    child.stdin?.write('go\n');
  } finally {
    child.stdin?.end();
  }

  // Its own banner, rather than an answer on the port, which could be another home's server.
  const announced = (): boolean =>
    loggedSince(home, 'server', from).includes(`:${uiPort}`) && /UI: +http/.test(loggedSince(home, 'server', from));
  await until(() => announced() || !isAlive(server), START_MS, 20);
  if (!announced() || !isAlive(server)) {
    await stopProcess(server, 0);
    return loggedSince(home, 'server', from);
  }
  if (!fs.existsSync(`${database}.ready`)) replaceFile(`${database}.ready`, '');
  records.write('server', { ...server, port, uiPort, ready: true });
  return undefined;
}
