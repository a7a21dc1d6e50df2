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
import type { Alteration, Copy } from '../../verdict/room.js';
import { type Account, account } from './account.js';
import { unattended } from './unattended.js';

const SUPERVISORS = ['copying', 'checking'];

const roomOf = (taskFolder: string): string => join(taskFolder, 'room');

async function stop(folder: string): Promise<void> {
  if (!fs.existsSync(folder)) return;
  fs.writeFileSync(join(folder, 'stop'), '');
  await new Commands(folder).stopAll();
}

/** Also one that a dead worker left. */
export async function discardCopy(taskFolder: string): Promise<void> {
  for (const name of SUPERVISORS) await stop(join(roomOf(taskFolder), name));
  removeTree(roomOf(taskFolder));
}

export function copyOf(settings: TaskSettings, taskFolder: string, signal: AbortSignal): Copy {
  const room = roomOf(taskFolder);
  const files = join(room, 'workspace');
  const copying = join(room, 'copying');
  const checking = join(room, 'checking');
  const usual = confinementOf(settings, []);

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
      const told = account(await commands.run(key, { argv, cwd, env, timeoutS, confinement }), undefined);
      return { ...told, output: withoutKeys(told.output, keysOf(settings)) };
    } finally {
      signal.removeEventListener('abort', halt);
    }
  }

  return {
    async make(alterations) {
      await discardCopy(taskFolder);
      for (const folder of [files, copying, join(checking, 'layers')]) fs.mkdirSync(folder, { recursive: true });
      // In the sandbox, so that no link that a command has made brings a secret into the copy.
      const reading = usual && { ...usual, mode: 'read-only' as const, allowWrite: [files] };
      const copied = await runIn(copying, 'copy', ['cp', '-a', `${settings.workspace}/.`, files], '/', reading);
      await stop(copying);
      if (/No space left|quota exceeded/.test(copied.output))
        throw new ToolError(`The workspace could not be copied: ${clip(copied.output, 300)}`);
      // What the task has installed in its home. Work folders belong to one mount.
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
      // Where it can, the copy has the workspace's own path, which builds and virtual environments have recorded.
      const canMount = usual && backendOf(usual).mounts;
      const confinement =
        usual && (canMount ? { ...usual, copy: files } : { ...usual, workspace: files, git: undefined });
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

/** Nothing runs in the copy yet, so a path that is cleared of links stays so. */
function alter(top: string, { path, content, mode = 0o644 }: Alteration): void {
  let folder = top;
  for (const name of dirname(path)
    .split('/')
    .filter((each) => each !== '.')) {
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
