/** Turns the system's errors into text that the model can act on. */
import { getSystemErrorMap } from 'node:util';
import { codeOf, ToolError } from '../../protocol/errors.js';

const NO_SPACE = 'could not be written: there is no space left. Free some, then try again.';
const NO_PERMISSION = 'is not accessible: permission denied. Look at it and its folders with `ls -ld`.';
const RACED = 'was changed by another process at the same moment. Try again.';

const ADVICE: Record<string, string> = {
  EACCES: NO_PERMISSION,
  EDQUOT: NO_SPACE,
  EEXIST: RACED,
  EFBIG: 'would be larger than the system allows. Split it.',
  EISDIR: 'is a folder. Name a file in it.',
  ELOOP: 'goes through a symlink loop, or a symlink that has just changed. Look at it with `ls -l`.',
  ENAMETOOLONG: 'is too long a name. Use a shorter one.',
  ENOENT: 'does not exist. List its folder to find the right name.',
  ENOSPC: NO_SPACE,
  ENOTDIR: 'cannot be reached: part of the path is not a folder. Look at it with `ls -l`.',
  EPERM: NO_PERMISSION,
  EROFS: 'is on a read-only file system. Write somewhere else.',
  ESTALE: RACED,
  ETXTBSY: 'is a running program. Stop it first.',
};

/** Formats a path for a result, so that it is short and on one line. */
export function shown(path: string): string {
  const short = path.length > 300 ? `${path.slice(0, 150)}…${path.slice(-100)}`.toWellFormed() : path;
  return /\p{Cc}/u.test(short) ? JSON.stringify(short) : short;
}

export function systemError(code: string): Error {
  return Object.assign(new Error(code), { code });
}

/** Runs work on a path. A system error becomes a ToolError; any other error passes unchanged. */
export async function withToolErrors<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const code = codeOf(error);
    if (code === undefined || !/^E[A-Z0-9]+$/.test(code)) throw error;
    // The system's own message is left out: it names /proc/self/fd paths, which mean nothing to the model.
    const meaning = [...getSystemErrorMap().values()].find(([name]) => name === code)?.[1] ?? code;
    const advice = ADVICE[code] ?? `could not be used: ${meaning}. Try again, or look at it with bash.`;
    throw new ToolError(`${shown(path)} ${advice}`, { cause: error });
  }
}

/** Makes a handler for `.catch` that turns errors with these codes into undefined. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error) ?? '')) throw error;
    return undefined;
  };
}
