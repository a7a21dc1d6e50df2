/** A Temporal that is nobody's embedded one, with pool workers and a repository beside it. */
import { join } from 'node:path';
import { execa } from 'execa';
import { freePorts } from '../../src/engine/ports.js';
import { eventually, jsonLines, type Machine } from './machine.js';

/** Stock settings, unless `flags` say otherwise. */
export async function startTemporal(flags: string[] = []) {
  const [port] = await freePorts([0]);
  const own = [
    '--headless',
    '--ip',
    '127.0.0.1',
    '--port',
    `${port}`,
    '--disable-config-file',
    '--disable-config-env',
    '--log-level',
    'error',
  ];
  const quiet = ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'];
  const program = process.env.DOGGED_TEMPORAL_BIN as string;
  const server = execa(program, ['server', 'start-dev', ...own, ...quiet, ...flags], { reject: false, buffer: false });
  let said = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (chunk) => (said += chunk));
  await eventually(() => /Server: /.test(said), `Temporal's server: ${said}`);
  const address = `127.0.0.1:${port}`;
  return {
    address,
    port,
    async cli(...args: string[]) {
      const { stdout } = await execa(program, [...args, '--address', address, '-o', 'json']);
      return stdout ? JSON.parse(stdout) : undefined;
    },
    async stop() {
      server.kill('SIGKILL');
      await server;
    },
  };
}

export async function startWorker(machine: Machine, flags: string[], env = {}) {
  const process = machine.cli(['worker', ...flags], { env });
  let log = '';
  process.stderr.on('data', (chunk) => (log += chunk));
  await eventually(() => log.includes('is serving') || process.exitCode !== null, 'the worker');
  if (process.exitCode !== null) throw new Error(`The worker did not start: ${log}`);
  return {
    log: () => jsonLines(log.slice(0, log.lastIndexOf('\n'))),
    async stop(signal: NodeJS.Signals = 'SIGTERM') {
      process.kill(signal);
      return (await process).exitCode;
    },
  };
}

/** Has `main`, a branch `next`, and a ref that a clone does not bring. */
export async function makeRepository(machine: Machine) {
  const path = join(machine.folder, 'origin');
  machine.write(join(path, 'AGENTS.md'), 'RULE-OF-THE-REPOSITORY\n');
  const script = `git init -q -b main; git config user.name test; git config user.email test@example.com
    commit() { echo $1 > version; git add .; git commit -qm $1; }
    commit one; git checkout -qb next; commit two; git checkout -q --detach; commit three
    git update-ref refs/pull/7/head HEAD; git checkout -q main`;
  await execa('bash', ['-ec', script], { cwd: path, env: { HOME: machine.env.HOME } });
  return path;
}
