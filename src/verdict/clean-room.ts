/** Runs checks on a copy of the workspace, for the clean room and for the held-out checks. */
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { messageOf, ToolError } from '../protocol/errors.js';
import type { CommandResult, TryResult } from './observer.js';
import { runSeeingThroughPipes } from './pipes.js';

/**
 * A change to make in the copy.
 * With no `content`, the file is removed. `inHome` means that the path is in the task's layers over the home.
 */
export interface Alteration {
  path: string;
  content?: Buffer;
  mode?: number;
  inHome?: boolean;
}

export interface Copy {
  /** The folder that it is a copy of. */
  workspace: string;
  make(alterations: Alteration[]): Promise<void>;
  run(key: string, bash: string): Promise<CommandResult & { leftRunning?: boolean }>;
  discard(): Promise<void>;
}

/**
 * Runs all the checks in one copy, since one may build what the next needs.
 * After a crash they start again in a new copy.
 */
export async function checkCopy(
  copy: Copy,
  alterations: () => Promise<Alteration[]>,
  checks: string[],
): Promise<TryResult> {
  try {
    await copy.make(await alterations());
    let outcome: TryResult = { verdict: 'pass', message: '' };
    for (const [index, check] of checks.entries()) {
      const next = await runSeeingThroughPipes(check, copy.workspace, (bash) => copy.run(`${index}`, bash));
      outcome = { ...next, message: `${outcome.message}\n${next.message}`.trim() };
      if (outcome.verdict !== 'pass') break;
    }
    return outcome;
  } catch (error) {
    if (error instanceof ToolError) return { verdict: 'fail', message: error.message };
    throw error;
  } finally {
    await copy.discard();
  }
}

export function heldOutFiles(folder: string): Alteration[] {
  try {
    return fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).flatMap((name) => {
      const path = join(folder, name);
      const stats = fs.statSync(path);
      const isWanted = stats.isFile() && !/(^|\/)(\.git|__pycache__)\//.test(name);
      return isWanted ? [{ path: relative(folder, path), content: fs.readFileSync(path), mode: stats.mode }] : [];
    });
  } catch (error) {
    throw new ToolError(`The held-out tests cannot be read: ${messageOf(error)}`);
  }
}
