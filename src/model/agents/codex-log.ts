/** Follows the log of one Codex session. Nothing else in Codex's folder is opened. */
import { closeSync, fstatSync, openSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readRange, unlessMissing } from '../../os/files.js';
import { namesIn } from '../../os/paths.js';
import { asFields, type Fields, parseJson } from '../../text/json.js';
import type { Variables } from './program.js';

/** The logs lie in folders for the year, the month and the day. */
const DEPTH = 3;

export const userHome = (env: Variables): string => env.HOME ?? homedir();
export const codexHome = (env: Variables): string => env.CODEX_HOME ?? join(userHome(env), '.codex');

/** The latest days are searched first. */
function find(folder: string, ending: string, depth: number): string | undefined {
  for (const name of namesIn(folder).sort().reverse()) {
    const path = join(folder, name);
    const found = depth > 0 ? find(path, ending, depth - 1) : name.endsWith(ending) && path;
    if (found) return found;
  }
  return undefined;
}

export class CodexLog {
  private readonly sessions: string;
  private thread: string | undefined;
  private path: string | undefined;
  private offset = 0;

  /** What the log of a resumed session holds already is passed over. */
  constructor(env: Variables, resumes: string | undefined) {
    this.sessions = join(codexHome(env), 'sessions');
    this.thread = resumes;
    const path = this.locate();
    if (path) this.offset = statSync(path).size;
  }

  follow(thread: string): void {
    if (thread === this.thread) return;
    this.thread = thread;
    this.path = undefined;
    this.offset = 0;
  }

  newLines(): Fields[] {
    const path = this.locate();
    const fd = path ? unlessMissing(() => openSync(path, 'r')) : undefined;
    if (fd === undefined) return [];
    try {
      const bytes = readRange(fd, this.offset, Math.max(0, fstatSync(fd).size - this.offset));
      const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
      this.offset += whole.length;
      return whole.length === 0 ? [] : `${whole}`.split('\n').map((line) => asFields(parseJson(line)));
    } finally {
      closeSync(fd);
    }
  }

  private locate(): string | undefined {
    if (this.thread) this.path ??= find(this.sessions, `${this.thread}.jsonl`, DEPTH);
    return this.path;
  }
}
