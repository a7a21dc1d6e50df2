/** Checks that run on a copy of the work: the clean room, and the held-out checks. */
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { messageOf, ToolError } from '../protocol/errors.js';
import { type Look, lookOf, type Ran } from './observer.js';

/** With no content, the file is removed. `inHome`: the path is in the layers that hold the task's home. */
export interface Alteration {
  path: string;
  content?: Buffer;
  mode?: number;
  inHome?: boolean;
}

export interface Copy {
  make(alterations: Alteration[]): Promise<void>;
  run(key: string, bash: string): Promise<Ran>;
  discard(): Promise<void>;
}

/** All the checks in one copy, since one may build what the next needs. A crash starts them again in a new one. */
export async function checkCopy(copy: Copy, alterations: () => Promise<Alteration[]>, checks: string[]): Promise<Look> {
  try {
    await copy.make(await alterations());
    let look: Look = { verdict: 'pass', message: '' };
    for (const [index, check] of checks.entries()) {
      const next = lookOf(await copy.run(`${index}`, check));
      look = { ...next, message: `${look.message}\n${next.message}`.trim() };
      if (look.verdict !== 'pass') break;
    }
    return look;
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
