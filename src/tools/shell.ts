/** Runs a task's commands in its workspace, with its environment, so that none waits for a person. */
import type { Command } from '../exec/command.js';
import type { Commands } from '../exec/commands.js';
import { listFolder } from '../os/files.js';
import { type Account, account } from './account.js';
import { ToolError } from './tool.js';
import type { Workspace } from './workspace.js';

/** One argument may be 128 KiB on Linux. */
const LONGEST_ARGUMENT = 100_000;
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

/** Runs the code from descriptor 3 as `__main__`, with a traceback that shows its lines and none of ours. */
const PYTHON_LOADER = `
def _run():
    import linecache, sys, traceback
    del globals()['_run']
    with open(3, encoding='utf-8') as source:
        code = source.read()
    linecache.cache['<code>'] = (len(code), None, code.splitlines(True), '<code>')
    try:
        exec(compile(code, '<code>', 'exec'), globals())
    except Exception as error:
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        sys.exit(1)
import os as _os
WORKSPACE = _os.environ['WORKSPACE']
_run()
`;

export type Script = { bash: string } | { python: string };

function invocation(script: Script): Pick<Command, 'argv' | 'program'> {
  if ('python' in script) return { argv: ['python3', '-X', 'utf8', '-c', PYTHON_LOADER], program: script.python };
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

  async run(key: string, script: Script, timeoutS: number): Promise<Account> {
    const { root } = this.workspace;
    const env = { ...this.env, ...UNATTENDED, WORKSPACE: root, PWD: root };
    const finished = await this.commands.run(key, { ...invocation(script), cwd: root, env, timeoutS });
    return account(finished, timeoutS, finished.output.omittedBytes > 0 ? await this.keepOutput(key) : undefined);
  }

  private async keepOutput(key: string): Promise<string | undefined> {
    const path = `${this.outputs}/${key}.log`;
    try {
      await this.workspace.keep(path, { copyOf: this.commands.spool(key) });
      const newestFirst = listFolder(`${this.workspace.root}/${this.outputs}`).sort((a, b) =>
        b.localeCompare(a, 'en', { numeric: true }),
      );
      for (const name of newestFirst.slice(KEPT_OUTPUTS)) await this.workspace.discard(`${this.outputs}/${name}`);
      return path;
    } catch {
      // The result matters more than the copy.
      return undefined;
    }
  }
}
