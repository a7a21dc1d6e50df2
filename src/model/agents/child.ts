/** Runs an agent's program in a process group of its own, which ends when this process does. */
import { spawn } from 'node:child_process';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { send } from '../../os/process.js';
import type { AgentEndpoint } from '../../protocol/conversation.js';
import { type Fields, isFields, parseJson } from '../../text/json.js';
import { type Invocation, type Launch, TOKEN_VARIABLE, type Variables } from './program.js';

/**
 * An agent whose server has died would go on calling its model. So a shell waits beside it for our end of a pipe to
 * close, and then kills the group.
 */
const WATCHED = '(trap "" TERM; read _ <&3; kill -KILL 0) <&- >&- 2>&- & exec "$0" "$@" 3<&-';
/** A program has this long to finish its session's log. */
const GRACE_MS = 2000;
const CODE_OF_SIGTERM = 143;
const COMPLAINT_CHARS = 2000;

export interface Exit {
  wasKilled: boolean;
  /** It had no chance to finish its session's log. */
  wasCutOff?: boolean;
  /** This is the end of its standard error, or else how it ended. */
  complaint: string;
}

/** The environment has no key, so that the program uses its own login. */
export function environmentOf({ agent, proxy }: AgentEndpoint): Variables {
  const no = [proxy?.no, '127.0.0.1'].filter(Boolean).join(',');
  return { ...agent.env, HTTP_PROXY: proxy?.http, HTTPS_PROXY: proxy?.https, NO_PROXY: no };
}

export class Child {
  /** This resolves once the program has ended, and all its output has been read. */
  readonly closed: Promise<Exit>;
  private group: number | undefined;

  constructor({ endpoint, cwd, server }: Launch, { args, env, input }: Invocation, onEvent: (event: Fields) => void) {
    const child = spawn('/bin/sh', ['-c', WATCHED, endpoint.agent.path ?? '', ...args], {
      cwd,
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
      env: {
        ...environmentOf(endpoint),
        ...env,
        GIT_CEILING_DIRECTORIES: dirname(cwd),
        [TOKEN_VARIABLE]: server.token,
      },
    });
    this.group = child.pid;
    let stderr = '';
    child.stdin.on('error', () => {}).end(input);
    child.stderr.on('data', (chunk) => (stderr = `${stderr}${chunk}`.slice(-COMPLAINT_CHARS)));
    createInterface({ input: child.stdout }).on('line', (line) => {
      const event = parseJson(line);
      if (isFields(event)) onEvent(event);
    });
    // The program may be only a wrapper, which leaves the real one behind.
    child.once('exit', () => {
      this.signal('SIGKILL');
      this.group = undefined;
    });
    this.closed = new Promise((resolve) => {
      child.once('error', ({ message }) => resolve({ wasKilled: false, complaint: message }));
      child.once('close', (code, signal) => {
        const wasKilled = code === null || code > 128;
        const lines = stderr.split('\n').filter((line) => line.trim() && !line.startsWith('WARNING'));
        const how = signal ? `It was ended by ${signal}.` : `It exited with code ${code} before it had answered.`;
        const wasCutOff = wasKilled && signal !== 'SIGTERM' && code !== CODE_OF_SIGTERM;
        resolve({ wasKilled, wasCutOff, complaint: (!wasKilled && lines.slice(-5).join('\n')) || how });
      });
    });
  }

  /** With `isEnding`, the program is first given time to exit by itself. */
  async stop(isEnding = false): Promise<void> {
    const afterMs = isEnding ? GRACE_MS : 0;
    const timers = [
      setTimeout(() => this.signal('SIGTERM'), afterMs),
      setTimeout(() => this.signal('SIGKILL'), afterMs + GRACE_MS),
    ];
    await this.closed;
    timers.forEach(clearTimeout);
  }

  signal(name: NodeJS.Signals): void {
    if (this.group) send(-this.group, name);
  }
}
