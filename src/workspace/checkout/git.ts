/** The two ways in which git is run for a checkout: as the person, and confined like the task's commands. */
import type { Options } from 'execa';
import type { Env } from '../../config/paths.js';
import { backendOf } from '../../exec/sandbox/backends.js';
import { DoggedError } from '../../protocol/errors.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';
import { bytesOf, type Place } from '../place.js';

/** Git gives no reason when it has made a file and cannot fill it. */
const DISK_FULL = /No space left|unable to write file|Out of diskspace|quota exceeded|File too large/i;
const SETTINGS = ['core.fsmonitor=false', 'core.hooksPath=/dev/null', 'core.fsync=added,reference', 'gc.auto=0'];
const NO_OTHER_REPOSITORY = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };

/** What goes in and comes out is Latin-1, as file names are carried. A failure is thrown. */
export type Git = (args: string[], input?: string | Buffer, env?: Env) => Promise<string>;

export const linesOf = (output: string): string[] => output.split('\n').filter(Boolean);
export const namesOf = (output: string): string[] => output.split('\0').filter(Boolean);
export const asInput = (names: string[]): string => names.map((name) => `${name}\0`).join('');

/** For a question to which git answers no by failing. */
export const orNothing = (asked: Promise<string>): Promise<string | undefined> =>
  asked.then(
    (output) => output.trim(),
    () => undefined,
  );

/** The error has the code of a full disk if that is what the program said. */
export async function runProgram(what: string, [program = '', ...args]: string[], options: Options): Promise<string> {
  const { execa } = await import('execa');
  const fixed = { extendEnv: false, reject: false, stripFinalNewline: false, encoding: 'latin1' } as const;
  const ran = await execa(program, args, { cwd: '/', maxBuffer: 5e8, ...(options as object), ...fixed });
  options.cancelSignal?.throwIfAborted();
  if (!ran.failed) return ran.stdout;
  const why = bytesOf(ran.stderr ?? '').toString() || ran.code || `it ended with ${ran.signal ?? ran.exitCode}`;
  const isDiskFull = DISK_FULL.test(why);
  const error = new DoggedError(`${what} failed: ${isDiskFull ? 'the disk is full' : oneLine(why, 300)}`);
  throw Object.assign(error, isDiskFull && { code: 'ENOSPC' });
}

/** The words that start a program under this confinement. There are none if the sandbox is off. */
export function sandboxWords(confinement: Confinement | undefined, taskFolder: string): string[] {
  if (!confinement) return [];
  // If git were killed along with the worker, it would leave its lock files behind.
  const words = backendOf(confinement).start(confinement, taskFolder, []);
  return [confinement.bwrap, ...words.filter((word) => word !== '--die-with-parent')];
}

function gitIn(folder: string, given: Env, sandbox: () => string[], settings: string[]): Git {
  const env = { ...given, ...NO_OTHER_REPOSITORY, LC_ALL: 'C', GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' };
  const git = ['git', ...[...SETTINGS, ...settings].flatMap((each) => ['-c', each]), '-C', folder];
  return (args, input = '', more = {}) =>
    runProgram(
      `git ${args.find((word) => /^[a-z-]+$/.test(word) && word[0] !== '-')}`,
      [...sandbox(), ...git, ...args],
      {
        env: { ...env, ...more },
        input: typeof input === 'string' ? bytesOf(input) : input,
      },
    );
}

/** Only for the person's own repository, and for a checkout that no task has touched yet. */
export const personsGit = (folder: string, env: Env): Git => gitIn(folder, env, () => [], []);

/** A task's commands may have changed its repository's settings, which can run programs, so git is confined as they are. */
export function confinedGit({ confinement, taskFolder, env }: Place, root: string): Git {
  const writing = confinement && { ...confinement, mode: 'workspace' as const, workspace: root, network: false };
  return gitIn(root, env, () => sandboxWords(writing, taskFolder), ['safe.directory=*']);
}
