/** Runs one command to its end: its own session, no input, one pipe for both outputs, and a time limit. */
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, existsSync } from 'node:fs';
import type { Writable } from 'node:stream';
import { send } from '../os/process.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { Command, End } from './command.js';
import { MARK, stopFamily } from './family.js';
import type { Pipes } from './pipes.js';

/** How long output is awaited from background children after the command itself has exited. */
const DRAIN_MS = 150;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Launch {
  command: Command;
  mark: string;
  stop: AbortSignal;
  onSpawn(pid: number): void;
  onOutput(chunk: Buffer): void;
}

function whyNotStarted(error: unknown, { argv, cwd }: Command): End {
  const missing = existsSync(cwd) ? `${argv[0]} was not found on PATH` : `the folder ${cwd} does not exist`;
  return { how: 'failed_to_start', error: codeOf(error) === 'ENOENT' ? missing : messageOf(error) };
}

function exitOf(child: ChildProcess, command: Command): Promise<End> {
  return new Promise((resolve) => {
    child.once('error', (error) => resolve(whyNotStarted(error, command)));
    child.once('exit', (code, signal) =>
      resolve(signal ? { how: 'signal', signal } : { how: 'exit', code: code ?? 0 }),
    );
  });
}

export async function launch(pipes: Pipes, order: Launch): Promise<{ end: End; leftRunning: boolean }> {
  const { command, mark, stop } = order;
  const { reader, writer } = pipes.open();
  const drained = new Promise((resolve) => reader.once('close', resolve));
  reader.on('data', order.onOutput);
  let child: ChildProcess;
  try {
    child = spawn(command.argv[0], command.argv.slice(1), {
      cwd: command.cwd,
      env: { ...command.env, [MARK]: mark },
      detached: true,
      stdio: ['ignore', writer, writer, ...(command.program === undefined ? [] : ['pipe' as const])],
    });
  } catch (error) {
    return { end: whyNotStarted(error, command), leftRunning: false };
  } finally {
    closeSync(writer);
  }
  const exited = exitOf(child, command);
  const groups = child.pid === undefined ? [] : [child.pid];
  if (child.pid !== undefined) order.onSpawn(child.pid);
  (child.stdio?.[3] as Writable | undefined)?.on('error', () => {}).end(command.program);

  let ending: Promise<End> | undefined;
  const endAs = (end: End) => (): void => {
    ending ??= stopFamily({ groups, mark }).then(() => end);
  };
  const onStop = endAs({ how: 'stopped' });
  const { timeoutS: afterS = Infinity } = command;
  // A limit of more than 24 days is more than a timer can hold, and counts as none.
  const limit =
    afterS * 1000 < LONGEST_TIMER_MS ? setTimeout(endAs({ how: 'timeout', afterS }), afterS * 1000) : undefined;
  stop.addEventListener('abort', onStop);
  const exit = await exited;
  clearTimeout(limit);
  stop.removeEventListener('abort', onStop);
  const end = (await ending) ?? exit;

  let patience: NodeJS.Timeout | undefined;
  // The extra turn of the event loop reads what is already in the pipe, should the timer have fired late.
  const waited = new Promise((resolve) => {
    patience = setTimeout(() => setImmediate(resolve), DRAIN_MS);
  });
  await Promise.race([drained, waited]);
  clearTimeout(patience);
  // The pipe stays open and is emptied, so that a background child is neither blocked nor killed by it.
  reader.off('data', order.onOutput).resume();
  return { end, leftRunning: !reader.destroyed || groups.some((group) => send(-group, 0)) };
}
