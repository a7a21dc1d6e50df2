/** The embedded Temporal server: the real dev server, on a database file, on loopback only. */

import fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';
import { removeFile, replaceFile } from '../os/files.js';
import { isAlive, type ProcessId, stopProcess, until } from '../os/process.js';
import { DoggedError } from '../protocol/errors.js';
import { SEARCH_ATTRIBUTES } from '../protocol/workflow.js';
import { oneLine } from '../text/strings.js';
import { freePorts } from './ports.js';
import type { EngineRecords } from './records.js';
import { loggedSince, logOf, logSize, spawnOnRecord } from './spawn.js';

const START_TIMEOUT_MS = 60_000;
const MAX_TRIES = 4;
const UI_PORT_OFFSET = 1000;

const dynamic = (...settings: string[]): string[] => settings.flatMap((each) => ['--dynamic-config-value', each]);
const pragmas = (...settings: string[]): string[] => settings.flatMap((each) => ['--sqlite-pragma', each]);

/** The settings that make the server quick. docs/performance.md says what each is worth. */
export const TUNING = {
  flags: [
    ...dynamic('history.transferProcessorMaxPollRPS=1000', 'system.enableActivityEagerExecution=true'),
    ...pragmas('journal_mode=WAL', 'synchronous=FULL'),
  ],
  // Go gets only half of the cores, since its idle threads spin on cores that the worker and its commands need.
  env: { GOGC: '400', GOMEMLIMIT: '1GiB', GOMAXPROCS: `${Math.ceil(availableParallelism() / 2)}` },
};

const FLAGS = [
  ...TUNING.flags,
  ...Object.values(SEARCH_ATTRIBUTES).flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
  // The server would otherwise report to Temporal's makers.
  ...dynamic('frontend.enableServerVersionCheck=false'),
];

export const databaseOf = ({ home }: EngineRecords): string => join(home.engine, 'temporal.db');

/** Tasks live in their journals, so a database that cannot be used is replaced instead of repaired. */
function discardDatabase(database: string): void {
  removeFile(`${database}.ready`);
  if (fs.existsSync(database)) fs.renameSync(database, `${database}.unusable`);
  for (const suffix of ['-wal', '-shm', '-journal']) removeFile(database + suffix);
}

export async function startServer(records: EngineRecords, temporal: string, port: number): Promise<void> {
  const database = databaseOf(records);
  // The server sets up a database only if the file is absent, so one that was left half made would never work.
  if (!fs.existsSync(database) || !fs.existsSync(`${database}.ready`)) discardDatabase(database);
  const last = records.read('server');
  // A worker that is still up reconnects by itself if the port stays the same.
  let wanted = last && records.worker() ? [last.port, last.uiPort] : [port, port && port + UI_PORT_OFFSET];
  for (let tries = 1; ; tries++) {
    const failureLog = await launch(records, temporal, await freePorts(wanted));
    if (failureLog === undefined) return;
    if (tries === MAX_TRIES) {
      const logTail = oneLine(failureLog.slice(-400), 400) || 'It said nothing.';
      throw new DoggedError(
        `Temporal's server (${temporal}) did not start: ${logTail}\nSee ${logOf(records.home, 'server')}`,
      );
    }
    if (/address already in use|can't set \w+ port/i.test(failureLog)) wanted = [0, 0];
    else if (!fs.existsSync(`${database}.ready`) || /sql|schema|database|table|persistence/i.test(failureLog))
      discardDatabase(database);
  }
}

/** Gives undefined once the server is ready. If it fails to start, it gives what the server logged. */
async function launch(
  records: EngineRecords,
  temporal: string,
  [port = 0, uiPort = 0]: number[],
): Promise<string | undefined> {
  const { home } = records;
  const database = databaseOf(records);
  const from = logSize(home, 'server');
  const ignoreUserConfig = ['--disable-config-file', '--disable-config-env'];
  // Only the file's name is given, and the server runs in its folder.
  // The server makes a URL of the path, which a `#` or a `?` in the home's path would cut short.
  const file = basename(database);
  const where = ['--ip', '127.0.0.1', '--port', `${port}`, '--ui-port', `${uiPort}`, '--db-filename', file];
  const command = [temporal, 'server', 'start-dev', ...where, ...FLAGS, ...ignoreUserConfig, '--log-level', 'error'];
  const record = (id: ProcessId): void => records.write('server', { ...id, port, uiPort, ready: false });
  const server = spawnOnRecord(home, 'server', command, record, TUNING.env);

  // The server is ready when it logs its banner. An answer on the port could be from another home's server.
  const announced = (): boolean =>
    loggedSince(home, 'server', from).includes(`:${uiPort}`) && /UI: +http/.test(loggedSince(home, 'server', from));
  await until(() => announced() || !isAlive(server), START_TIMEOUT_MS, 20);
  if (!announced() || !isAlive(server)) {
    await stopProcess(server, 0);
    return loggedSince(home, 'server', from);
  }
  if (!fs.existsSync(`${database}.ready`)) replaceFile(`${database}.ready`, '');
  records.write('server', { ...server, port, uiPort, ready: true });
  return undefined;
}
