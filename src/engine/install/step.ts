import { basename } from 'node:path';
import { execa } from 'execa';
import { DoggedError } from '../../protocol/errors.js';

export interface InstallContext {
  cache: string;
  env: NodeJS.ProcessEnv;
  progress?(line: string): void;
  signal?: AbortSignal;
}

/** Runs one command of an install. A failure is reported in one line, with the end of the command's output. */
export async function runStep(file: string, args: string[], env: NodeJS.ProcessEnv, timeoutMs: number): Promise<void> {
  const result = await execa(file, args, { env, extendEnv: false, stdin: 'ignore', timeout: timeoutMs, reject: false });
  if (!result.failed) return;

  const command = basename(file);
  if (result.timedOut) throw new DoggedError(`${command} did not finish in ${timeoutMs / 1000} s`);
  const ending = result.signal ?? result.exitCode;
  if (ending === undefined) throw new DoggedError(`${command} could not be started (${result.code})`);
  const outputTail = (result.stderr || result.stdout)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .slice(-3)
    .join(' ')
    .slice(0, 400);
  throw new DoggedError(`${command} ended with ${ending}${outputTail && `: ${outputTail}`}`);
}
