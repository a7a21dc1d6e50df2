/** Runs a task's commands in its workspace, with its environment, so that none waits for a person. */
import { lstatSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { howToAllow } from '../../config/allowing.js';
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import type { TaskSettings } from '../../config/task-settings.js';
import type { Command, Finished } from '../../exec/command.js';
import type { Commands } from '../../exec/commands.js';
import { accessOf } from '../../exec/network/access.js';
import { confinementOf } from '../../exec/sandbox/backends.js';
import { listFolder } from '../../os/files.js';
import type { Script } from '../../protocol/actions.js';
import { ToolError } from '../../protocol/errors.js';
import type { Access } from '../../protocol/network.js';
import { canOnlyRead } from '../../protocol/read-only.js';
import { type Confinement, homeOf } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';
import { undoneNote } from '../../workspace/git-guard/undone.js';
import type { TaskSnapshots } from '../../workspace/task-snapshots.js';
import type { Workspace } from '../files/workspace.js';
import { type Account, account } from './account.js';
import { withOurFilesAside } from './aside.js';
import { frozenNotes, variablesForFrozenHooks } from './frozen.js';
import { denialNotes, layerNotes, noteOf, terminalNote } from './hints.js';
import { hostDenials, refusalsThatMatter } from './hosts.js';
import { type PythonRole, pythonLoader } from './python-loader.js';
import { unattended } from './unattended.js';

/** One argument or variable may be 128 KiB on Linux. */
export const MAX_ARGUMENT_BYTES = 120_000;
const MAX_KEPT_OUTPUTS = 20;

export interface RunOptions {
  /** Without a time limit, the command may run until the task ends. */
  timeoutS: number | undefined;
  /** These are added to the task's environment. A name with no value is removed from it. */
  env?: Record<string, string | undefined>;
  role?: PythonRole;
  /** If the command is still running after this long, `run` returns with its output so far. */
  patienceMs?: number;
}

function invocation(script: Script, role: PythonRole = 'plain'): Pick<Command, 'argv' | 'program'> {
  if ('python' in script) return { argv: ['python3', '-X', 'utf8', '-c', pythonLoader(role)], program: script.python };
  if (script.bash.includes('\0'))
    throw new ToolError('A command cannot hold a NUL character. Write it as \\0 in printf.');
  return Buffer.byteLength(script.bash) < MAX_ARGUMENT_BYTES
    ? { argv: ['bash', '-c', '--', script.bash] }
    : { argv: ['bash', '-c', 'eval "$(cat <&3)" 3<&-'], program: script.bash };
}

export class Shell {
  constructor(
    readonly commands: Commands,
    private readonly workspace: Workspace,
    private readonly settings: TaskSettings,
    /** `readable` are further paths that commands may read. `warn` tells the person. */
    private readonly context: {
      taskFolder: string;
      readable: string[];
      snapshots: TaskSnapshots;
      /** By default, commands reach what the task's own do. */
      access?: Access | undefined;
      warn(message: string): void;
    },
  ) {}

  async run(key: string, script: Script, { timeoutS, role, patienceMs, ...options }: RunOptions): Promise<Account> {
    const { root } = this.workspace;
    const { snapshots, taskFolder } = this.context;
    const { git, allowWrite } = this.settings.policy;
    const text = 'bash' in script ? script.bash : script.python;
    const env = { ...unattended(this.settings.env, text, root), ...options.env, WORKSPACE: root, PWD: root };
    const command = {
      ...invocation(script, role),
      label: oneLine(text, 200),
      cwd: root,
      timeoutS,
      access: this.context.access ?? accessOf(this.settings, taskFolder, 'own'),
      watched: {
        workspace: root,
        git,
        allowWrite,
        stretches: snapshots.stretchesOfCommands,
        jobStretches: snapshots.stretchesOfJobs,
        home: homeOf(this.settings.policy),
        isCheckout: snapshots.shared.place.isCheckout,
      },
    };
    // What is frozen is known only after the look that comes before the command.
    const run = (): Promise<Finished> => {
      const forHooks = variablesForFrozenHooks(snapshots.frozen, text);
      return this.commands.run(
        key,
        { ...command, env: { ...forHooks, ...env }, confinement: this.confinement },
        patienceMs,
      );
    };
    const writing = (): Promise<Finished> =>
      withOurFilesAside(this.workspace, taskFolder, script, () => snapshots.around(run, script));
    return this.account(key, await (canOnlyRead(this.settings.policy) ? run() : writing()), text);
  }

  private get confinement(): Confinement | undefined {
    const { readable, taskFolder, snapshots } = this.context;
    const confinement = confinementOf(this.settings, readable, taskFolder);
    const frozen = [...(confinement?.frozen ?? []), ...Object.values(snapshots.frozen).flat()];
    return confinement && frozen.length > 0 ? { ...confinement, frozen } : confinement;
  }

  /** Reports on a command that was started earlier, without waiting for it. */
  async peek(key: string): Promise<Account> {
    return this.account(key, await this.commands.run(key, undefined, 0), '');
  }

  private async account(key: string, finished: Finished, script: string): Promise<Account> {
    // The command may have written a secret and printed it.
    await this.context.snapshots.secrets.look();
    const keep = finished.output.omittedBytes > 0 && finished.end.how !== 'running';
    const result = account(finished, keep ? await this.keepOutput(key) : undefined);
    const { settings, context } = this;
    const ran = { script, output: result.text, failed: result.status !== 'success' };
    const ofFrozen = frozenNotes(ran, context.snapshots.frozen, settings);
    const refusals = refusalsThatMatter(ran, finished.refused ?? [], settings);
    const ofHosts = hostDenials(ran, refusals).map((denial) => noteOf(denial, settings));
    // A refused host makes tools say "403", which would pass for a missing login.
    const certain = [...ofFrozen, ...ofHosts];
    const notes = certain.length > 0 ? certain : denialNotes(ran, settings, this.confinement, context.taskFolder);
    for (const note of notes) context.warn(note);
    notes.push(...terminalNote(ran), ...layerNotes(ran, settings));
    // This note is only for the model, since the person gets the git guard's own report.
    const gitFolder = settings.policy.git?.common ?? `${this.workspace.root}/.git`;
    if (finished.undone?.length)
      notes.push(`${undoneNote(finished.undone)} ${howToAllow(settings, ['--allow-write', gitFolder])}`);
    // A note that has a command in it gets no brackets, since the closing one would be pasted with the command.
    return {
      ...result,
      refusals,
      output: [result.output, ...notes.map((note) => (note.includes(' --') ? note : `[${note}]`))].join('\n'),
    };
  }

  private async keepOutput(key: string): Promise<string | undefined> {
    const outputs = `${TASKS_IN_WORKSPACE}/${this.settings.id}/output`;
    const path = `${outputs}/${key}.log`;
    try {
      const whole = (await readFile(this.commands.spool(key))).toString('latin1');
      // The workspace's own files may hold a secret, and this copy must not add one.
      await this.workspace.keep(path, Buffer.from(this.context.snapshots.secrets.mask.text(whole), 'latin1'));
      const folder = `${this.workspace.root}/${outputs}`;
      const modifiedAt = (name: string): number => lstatSync(`${folder}/${name}`).mtimeMs;
      const newestFirst = listFolder(folder).sort((a, b) => modifiedAt(b) - modifiedAt(a));
      for (const name of newestFirst.slice(MAX_KEPT_OUTPUTS)) await this.workspace.discard(`${outputs}/${name}`);
      return path;
    } catch {
      // The command's result matters more than this copy of its output.
      return undefined;
    }
  }
}
