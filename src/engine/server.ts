/** The embedded Temporal server: the real dev server, on a database file, on loopback only. */

import fs from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename } from 'node:path';
import { removeFile, replaceFile } from '../os/files.js';
import { isAlive, type ProcessId, stopProcess, until } from '../os/process.js';
import { DoggedError } from '../protocol/errors.js';
import { SEARCH_ATTRIBUTES } from '../protocol/workflow.js';
import { oneLine } from '../text/strings.js';
import { gated } from './gate.js';
import { freePorts, portOf, withListening } from './ports.js';
import type { EngineRecords, EngineSettings } from './records.js';
import { loggedSince, logOf, logSize, spawnOnRecord, type Wrapping } from './spawn.js';

const START_TIMEOUT_MS = 60_000;
const GATE_EXIT_MS = 2000;
const MAX_TRIES = 4;
const UI_PORT_OFFSET = 1000;

const dynamic = (...settings: string[]): string[] => settings.flatMap((each) => ['--dynamic-config-value', each]);
const pragmas = (...settings: string[]): string[] => settings.flatMap((each) => ['--sqlite-pragma', each]);

/** The server has 512 goroutines for each of these queues by default, and they all share one database connection. */
const QUEUES = ['timer', 'transfer', 'visibility', 'archival'];

// Go gets only half of the cores, since its idle threads spin on cores that the worker and its commands need.
const ENV = { GOMAXPROCS: `${Math.ceil(availableParallelism() / 2)}` };

const FLAGS = [
  // These make a turn quick. docs/performance.md says what each is worth.
  ...dynamic('history.transferProcessorMaxPollRPS=1000', 'system.enableActivityEagerExecution=true'),
  ...pragmas('journal_mode=WAL', 'synchronous=FULL'),
  // These save memory, and time at the start. They leave out the chores and the queues of a large cluster.
  ...dynamic(
    'worker.taskQueueScannerEnabled=false',
    'worker.historyScannerEnabled=false',
    'system.enableParentClosePolicyWorker=false',
    'matching.enableMigration=false',
    ...QUEUES.map((queue) => `history.${queue}ProcessorSchedulerWorkerCount=16`),
  ),
  ...Object.values(SEARCH_ATTRIBUTES).flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
  // What a removed task's runs held must not stay in the file's free pages.
  ...pragmas('secure_delete=ON'),
  // Otherwise a run that has just closed is deleted only half a minute later.
  ...dynamic('history.transferProcessorEnsureCloseBeforeDelete=false'),
  // The server would otherwise report to Temporal's makers.
  ...dynamic('frontend.enableServerVersionCheck=false'),
];

/** Tasks live in their journals, so a database that cannot be used is replaced instead of repaired. */
function discardDatabase(database: string): void {
  removeFile(`${database}.ready`);
  if (fs.existsSync(database)) fs.renameSync(database, `${database}.unusable`);
  for (const suffix of ['-wal', '-shm', '-journal']) removeFile(database + suffix);
}

/** Stops the server if it is running. Its gate holds the ports for a moment longer, so that is waited for too. */
export async function stopServer(records: EngineRecords, graceMs: number, known?: ProcessId): Promise<void> {
  await stopProcess(records.server() ?? known, graceMs);
  const { gate } = records.read('server') ?? {};
  await until(() => !isAlive(gate), GATE_EXIT_MS, 5);
}

export async function startServer(
  records: EngineRecords,
  temporal: string,
  { port, bwrap }: EngineSettings,
): Promise<void> {
  const { database } = records;
  // The server sets up a database only if the file is absent, so one that was left half made would never work.
  if (!fs.existsSync(database) || !fs.existsSync(`${database}.ready`)) discardDatabase(database);
  const last = records.read('server');
  // A worker that is still up reconnects by itself if the port stays the same.
  let wanted = last && records.worker() ? [last.port, last.uiPort] : [port, port && port + UI_PORT_OFFSET];
  for (let tries = 1; ; tries++) {
    const failureLog = await launch(records, temporal, wanted, bwrap);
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

function spawnServer(
  records: EngineRecords,
  temporal: string,
  [port = 0, uiPort = 0]: number[],
  wrapping?: Wrapping,
): Promise<ProcessId> {
  const ignoreUserConfig = ['--disable-config-file', '--disable-config-env'];
  // Only the file's name is given, and the server runs in its folder.
  // The server makes a URL of the path, which a `#` or a `?` in the home's path would cut short.
  const file = basename(records.database);
  const where = ['--ip', '127.0.0.1', '--port', `${port}`, '--ui-port', `${uiPort}`, '--db-filename', file];
  const command = [temporal, 'server', 'start-dev', ...where, ...FLAGS, ...ignoreUserConfig, '--log-level', 'error'];
  const record = (id: ProcessId, gate?: ProcessId): void =>
    records.write('server', { ...id, port, uiPort, ready: false, gate });
  return spawnOnRecord(records.home, 'server', command, record, { env: ENV, wrapping });
}

/** Gives undefined once the server is ready. If it fails to start, it gives what the server logged. */
async function launch(
  records: EngineRecords,
  temporal: string,
  wanted: number[],
  bwrap?: string,
): Promise<string | undefined> {
  const { home, database } = records;
  const from = logSize(home, 'server');
  const server = await (bwrap
    ? withListening(wanted, (servers) =>
        gated(bwrap, temporal, servers, (program, wrapping) =>
          spawnServer(records, program, servers.map(portOf), wrapping),
        ),
      )
    : spawnServer(records, temporal, await freePorts(wanted)));
  const { port = 0, uiPort = 0, gate } = records.read('server') ?? {};

  // The server is ready when it logs its banner. An answer on the port could be from another home's server.
  const announced = (): boolean =>
    loggedSince(home, 'server', from).includes(`:${uiPort}`) && /UI: +http/.test(loggedSince(home, 'server', from));
  await until(() => announced() || !isAlive(server), START_TIMEOUT_MS, 10);
  if (!announced() || !isAlive(server)) {
    await stopServer(records, 0);
    return loggedSince(home, 'server', from);
  }
  if (!fs.existsSync(`${database}.ready`)) replaceFile(`${database}.ready`, '');
  records.write('server', { ...server, port, uiPort, ready: true, gate });
  return undefined;
}
