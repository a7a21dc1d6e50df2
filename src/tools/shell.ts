/** Runs a task's commands in its workspace, with its environment, so that none waits for a person. */
import { lstatSync } from 'node:fs';
import type { Command, Finished } from '../exec/command.js';
import type { Commands } from '../exec/commands.js';
import { listFolder } from '../os/files.js';
import type { Script } from '../protocol/actions.js';
import { type Account, account } from './account.js';
import { type PythonRole, pythonLoader } from './python-loader.js';
import { ToolError } from './tool.js';
import type { Workspace } from './workspace.js';

/** One argument or variable may be 128 KiB on Linux. */
export const LONGEST_ARGUMENT = 120_000;
const KEPT_OUTPUTS = 20;

const UNATTENDED = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'false',
  GIT_MERGE_AUTOEDIT: 'no',
  GIT_TERMINAL_PROMPT: '0',
  SSH_ASKPASS_REQUIRE: 'never',
  DEBIAN_FRONTEND: 'noninteractive',
  PYTHONUNBUFFERED: '1',
  TERM: 'dumb',
};

export interface RunOptions {
  /** With none, it runs until the task ends. */
  timeoutS: number | undefined;
  /** Added to the task's environment. A name with no value is taken out of it. */
  env?: Record<string, string | undefined>;
  role?: PythonRole;
  /** Report on it after this long, if it is still running. */
  patienceMs?: number;
}

function invocation(script: Script, role: PythonRole = 'plain'): Pick<Command, 'argv' | 'program'> {
  if ('python' in script) return { argv: ['python3', '-X', 'utf8', '-c', pythonLoader(role)], program: script.python };
  if (script.bash.includes('\0'))
    throw new ToolError('A command cannot hold a NUL character. Write it as \\0 in printf.');
  return Buffer.byteLength(script.bash) < LONGEST_ARGUMENT
    ? { argv: ['bash', '-c', '--', script.bash] }
    : { argv: ['bash', '-c', 'eval "$(cat <&3)" 3<&-'], program: script.bash };
}

export class Shell {
  constructor(
    private readonly commands: Commands,
    private readonly workspace: Workspace,
    private readonly env: Record<string, string>,
    /** The folder of the workspace in which long outputs are kept. */
    private readonly outputs: string,
  ) {}

  async run(key: string, script: Script, { timeoutS, role, patienceMs, ...options }: RunOptions): Promise<Account> {
    const { root } = this.workspace;
    const env = { ...this.env, ...UNATTENDED, ...options.env, WORKSPACE: root, PWD: root };
    const command = { ...invocation(script, role), cwd: root, env, timeoutS };
    return this.account(key, await this.commands.run(key, command, patienceMs));
  }

  /** How a command that was started earlier stands now. */
  async peek(key: string): Promise<Account> {
    return this.account(key, await this.commands.run(key, undefined, 0));
  }

  private async account(key: string, finished: Finished): Promise<Account> {
    const keep = finished.output.omittedBytes > 0 && finished.end.how !== 'running';
    return account(finished, keep ? await this.keepOutput(key) : undefined);
  }

  private async keepOutput(key: string): Promise<string | undefined> {
    const path = `${this.outputs}/${key}.log`;
    try {
      await this.workspace.keep(path, { copyOf: this.commands.spool(key) });
      const folder = `${this.workspace.root}/${this.outputs}`;
      const age = (name: string): number => lstatSync(`${folder}/${name}`).mtimeMs;
      const newestFirst = listFolder(folder).sort((a, b) => age(b) - age(a));
      for (const name of newestFirst.slice(KEPT_OUTPUTS)) await this.workspace.discard(`${this.outputs}/${name}`);
      return path;
    } catch {
      // The result matters more than the copy.
      return undefined;
    }
  }
}
