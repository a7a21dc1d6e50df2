/**
 * A copy of the workspace in a sandbox of its own, for the clean room and the held-out checks. It has its own
 * supervisor, /tmp and home, so it shares no process or file with the task, and it is thrown away after one use.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { keysOf, type TaskSettings } from '../../config/task-settings.js';
import { Commands } from '../../exec/commands.js';
import { backendOf, confinementOf } from '../../exec/sandbox/backends.js';
import { listFolder, lstatOrNothing, removeTree } from '../../os/files.js';
import { ToolError } from '../../protocol/errors.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { clip, withoutKeys } from '../../text/strings.js';
import type { Alteration, Copy } from '../../verdict/clean-room.js';
import { type Account, account } from './account.js';
import { unattended } from './unattended.js';

const SUPERVISORS = ['copying', 'checking'];

const cleanRoomOf = (taskFolder: string): string => join(taskFolder, 'room');

async function stop(folder: string): Promise<void> {
  if (!fs.existsSync(folder)) return;
  fs.writeFileSync(join(folder, 'stop'), '');
  await new Commands(folder).stopAll();
}

/** Stops and removes the copy, including one that a dead worker left. */
export async function discardCopy(taskFolder: string): Promise<void> {
  for (const name of SUPERVISORS) await stop(join(cleanRoomOf(taskFolder), name));
  removeTree(cleanRoomOf(taskFolder));
}

export function copyOf(settings: TaskSettings, taskFolder: string, signal: AbortSignal): Copy {
  const cleanRoom = cleanRoomOf(taskFolder);
  const files = join(cleanRoom, 'workspace');
  const copying = join(cleanRoom, 'copying');
  const checking = join(cleanRoom, 'checking');
  const taskConfinement = confinementOf(settings, []);

  async function runIn(
    folder: string,
    key: string,
    argv: [string, ...string[]],
    cwd: string,
    confinement: Confinement | undefined,
    timeoutS?: number,
  ): Promise<Account> {
    signal.throwIfAborted();
    const commands = new Commands(folder);
    const halt = () => void stop(folder).catch(() => {});
    const env = { ...unattended(settings.env, argv.join(' '), cwd), WORKSPACE: cwd, PWD: cwd };
    signal.addEventListener('abort', halt);
    try {
      const result = account(await commands.run(key, { argv, cwd, env, timeoutS, confinement }), undefined);
      return { ...result, output: withoutKeys(result.output, keysOf(settings)) };
    } finally {
      signal.removeEventListener('abort', halt);
    }
  }

  return {
    async make(alterations) {
      await discardCopy(taskFolder);
      for (const folder of [files, copying, join(checking, 'layers')]) fs.mkdirSync(folder, { recursive: true });
      // The copy is made inside the sandbox, so that no link which a command has made can bring a secret into it.
      const reading = taskConfinement && { ...taskConfinement, mode: 'read-only' as const, allowWrite: [files] };
      const copied = await runIn(copying, 'copy', ['cp', '-a', `${settings.workspace}/.`, files], '/', reading);
      await stop(copying);
      if (/No space left|quota exceeded/.test(copied.output))
        throw new ToolError(`The workspace could not be copied: ${clip(copied.output, 300)}`);
      // The layers hold what the task has installed in its home.
      // An overlay's work folder belongs to one mount, so it is not copied.
      const layers = listFolder(join(taskFolder, 'layers')).filter((name) => !name.includes('-work-'));
      const { execa } = await import('execa');
      for (const name of layers)
        await execa('cp', ['-a', join(taskFolder, 'layers', name), join(checking, 'layers')], {
          reject: false,
          cancelSignal: signal,
        });
      for (const alteration of alterations) alter(alteration.inHome ? join(checking, 'layers') : files, alteration);
    },
    run(key, bash) {
      // Where it can be, the copy is mounted at the workspace's own path,
      // which builds and virtual environments have recorded.
      const canMount = taskConfinement && backendOf(taskConfinement).mounts;
      const confinement =
        taskConfinement &&
        (canMount ? { ...taskConfinement, copy: files } : { ...taskConfinement, workspace: files, git: undefined });
      return runIn(
        checking,
        key,
        ['bash', '-c', '--', bash],
        canMount ? settings.workspace : files,
        confinement,
        settings.checkTimeoutS,
      );
    },
    discard: () => discardCopy(taskFolder),
  };
}

/**
 * Changes one file of the copy, replacing any link on the way to it. Nothing runs there yet, so no link can come back.
 */
function alter(top: string, { path, content, mode = 0o644 }: Alteration): void {
  const names = dirname(path)
    .split('/')
    .filter((each) => each !== '.');
  let folder = top;
  for (const name of names) {
    folder = join(folder, name);
    if (lstatOrNothing(folder)?.isDirectory()) fs.chmodSync(folder, 0o755);
    else if (!content) return;
    else {
      fs.rmSync(folder, { force: true });
      fs.mkdirSync(folder);
    }
  }
  const target = join(top, path);
  removeTree(target);
  if (!content) return;
  if ((mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK) fs.symlinkSync(content, target);
  else fs.writeFileSync(target, content, { mode: mode & 0o777 });
}
