/** Finds out which other processes have to do with our standard input, when that is a pipe or a file. */
import { fstatSync, readFileSync, readlinkSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { namesIn } from './paths.js';
import { hasProc, inspect, output } from './process.js';

const SHELL = /^-?((ba|da|z|k|mk|a)?sh|fish)$/;

function orNothing<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch {
    // The process has gone, or is another user's.
    return undefined;
  }
}

/** Gives a text that is the same for two descriptors of one pipe or file. */
function openAt(pid: number, fd: number): string | undefined {
  return orNothing(() =>
    hasProc
      ? readlinkSync(`/proc/${pid}/fd/${fd}`)
      : output('lsof', '-a', '-p', `${pid}`, '-d', `${fd}`, '-F', 'dn').replace(/^p\d+\n/, ''),
  );
}

function argumentsOf(pid: number): string[] {
  const read = (): string[] =>
    hasProc
      ? readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').slice(0, -1)
      : output('ps', '-o', 'args=', '-p', `${pid}`).split(' ');
  return orNothing(read) ?? [];
}

const isShell = ([program = '']: string[]): boolean => SHELL.test(basename(program));

/** Lists the processes that handed their own standard input down to this one, nearest first. */
export function sharers(): number[] {
  const ours = openAt(process.pid, 0);
  const found: number[] = [];
  for (let pid = process.ppid; pid > 0 && ours && openAt(pid, 0) === ours; pid = inspect(pid)?.parent ?? 0)
    found.push(pid);
  return found;
}

/** Gives the script of a shell, and no script for any other process. It gives undefined if the script cannot be seen. */
export function scriptOf(pid: number): string | undefined {
  const argv = argumentsOf(pid);
  if (!isShell(argv)) return '';
  const start = argv.findIndex(
    (word, index) => index > 0 && !/^[-+]/.test(word) && !/^[-+]\w*o$/.test(argv[index - 1] ?? ''),
  );
  const options = argv.slice(1, start);
  if (start < 0 || options.some((option) => /^-\w*s/.test(option))) return undefined;
  if (options.some((option) => /^-\w*c/.test(option))) return argv.slice(start).join(' ');
  return orNothing(() => readFileSync(resolve(hasProc ? `/proc/${pid}/cwd` : '.', argv[start] ?? ''), 'utf8'));
}

/** Says whether standard input is known to be a file from which nobody has read yet. */
export function isUnreadFile(): boolean {
  const isFile = orNothing(() => fstatSync(0).isFile());
  return !!isFile && /^pos:\s+0$/m.test(orNothing(() => readFileSync('/proc/self/fdinfo/0', 'utf8')) ?? '');
}

/** Says whether standard input is the output of an earlier command of a pipeline, which ends when that command does. */
export function isInPipeline(): boolean {
  if (!fstatSync(0).isFIFO()) return false;
  if (!hasProc) return isShell(argumentsOf(process.ppid));
  const ours = openAt(process.pid, 0);
  const pids = namesIn('/proc').map(Number).filter(Boolean);
  return pids.some((pid) => openAt(pid, 1) === ours && inspect(pid)?.parent !== process.pid);
}
