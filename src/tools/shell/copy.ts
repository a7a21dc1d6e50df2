/**
 * A checkout of the workspace as it is, in a sandbox of its own, for the clean room and the held-out checks. It has its own
 * supervisor, /tmp and home, so it shares no process or file with the task, and it is thrown away after one use.
 */
import fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { aimed } from '../../config/aimed.js';
import type { TaskSettings } from '../../config/task-settings.js';
import type { Command } from '../../exec/command.js';
import { Commands } from '../../exec/commands.js';
import { accessOf } from '../../exec/network/access.js';
import {
  isDiskFull,
  listFolder,
  lstatOrNothing,
  readRecord,
  removeTree,
  removeTreeAsync,
  replaceFile,
} from '../../os/files.js';
import { flush } from '../../os/flush.js';
import { isWithin, realOrFuture } from '../../os/paths.js';
import { type Checkout, layersOf } from '../../protocol/checkout.js';
import { ToolError } from '../../protocol/errors.js';
import type { Confinement } from '../../protocol/sandbox.js';
import type { Alteration, Copy } from '../../verdict/clean-room.js';
import type { Snapshot } from '../../workspace/checkout/align.js';
import { checkOutCandidate, completingCommand } from '../../workspace/checkout/candidate.js';
import { runProgram } from '../../workspace/checkout/git.js';
import { checkOutFolder } from '../../workspace/checkout/make.js';
import { relocatedEnv } from '../../workspace/checkout/relocate.js';
import { placeOf } from '../../workspace/place.js';
import { account } from './account.js';
import { unattended } from './unattended.js';

const cleanRoomOf = (taskFolder: string): string => join(taskFolder, 'room');
const filesIn = (taskFolder: string): string => join(cleanRoomOf(taskFolder), 'checkout/files');
/** This stands for the task's folder in the clean room. It has the supervisor's files, /tmp and the layers over the home. */
export const checkingIn = (taskFolder: string): string => join(cleanRoomOf(taskFolder), 'checking');

export async function stop(folder: string): Promise<void> {
  if (!fs.existsSync(folder)) return;
  fs.writeFileSync(join(folder, 'stop'), '');
  await new Commands(folder).stopAll();
}

/** Stops and removes the copy, including one that a dead worker left. */
export async function discardCopy(taskFolder: string): Promise<void> {
  await stop(checkingIn(taskFolder));
  await removeTreeAsync(cleanRoomOf(taskFolder));
}

/** Runs something under the copy's supervisor, which is stopped if the signal is. */
export async function untilAborted<Value>(
  taskFolder: string,
  signal: AbortSignal,
  run: () => Promise<Value>,
): Promise<Value> {
  signal.throwIfAborted();
  const halt = () => void stop(checkingIn(taskFolder)).catch(() => {});
  signal.addEventListener('abort', halt);
  return run().finally(() => signal.removeEventListener('abort', halt));
}

/** The layers hold what the task has installed in its home. A work folder belongs to one mount, so it is not copied. */
const homeLayersIn = (folder: string): string[] =>
  listFolder(join(folder, 'layers')).flatMap((name) => (name.includes('-work-') ? [] : join(folder, 'layers', name)));

/** What a command has made unreadable is left out. */
async function copyInto(folder: string, paths: string[], { env }: TaskSettings, signal: AbortSignal): Promise<void> {
  if (paths.length === 0) return;
  const options = { env: { PATH: env.PATH }, cancelSignal: signal };
  await runProgram('Copying', ['cp', '-a', ...paths, folder], options).catch((error) =>
    isDiskFull(error) ? Promise.reject(error) : undefined,
  );
}

/** Nothing that the checks do may reach the task's files or the person's repository. */
function confinementIn(checkout: Checkout, task: Confinement): Confinement {
  const allowWrite = task.allowWrite.filter((path) => !isWithin(task.workspace, path));
  if (checkout.shownAt) return { ...task, checkout, allowWrite, frozen: task.git ? [task.git.common] : [] };
  return { ...task, checkout, allowWrite, workspace: checkout.path, git: undefined };
}

export interface CopyOptions {
  /** The copy has nothing of what the task installed in its home. */
  hasFreshHome?: boolean;
  /** The copy is of this git tree, with the person's ignored files, and not of the workspace as it is. */
  tree?: string;
  /** The copy lasts while the task works on, so it is kept in this folder and not in the task's one clean room. */
  keptIn?: string;
  /** It gets the layers over the home from this folder, and not from the task's. */
  homeFrom?: string;
  /** It gets that folder's /tmp too, or else that of `tmpFrom`. */
  withTmp?: boolean;
  tmpFrom?: string;
  /** It holds the held-out tests. */
  isHeldOut?: boolean;
}

const recordIn = (folder: string): string => join(cleanRoomOf(folder), 'made.json');

/** Gives the copy that is kept in a folder, if it was made whole. */
export function snapshotIn(folder: string): Snapshot | undefined {
  const made = readRecord<Snapshot>(recordIn(folder));
  // The home may have been moved since.
  return made && { ...made, checkout: { ...made.checkout, path: realOrFuture(filesIn(folder)) } };
}

export function copyOf(
  settings: TaskSettings,
  taskFolder: string,
  signal: AbortSignal,
  { hasFreshHome, tree, keptIn, homeFrom = taskFolder, withTmp, tmpFrom = homeFrom, isHeldOut }: CopyOptions = {},
): Copy {
  const { workspace, policy, checkTimeoutS } = settings;
  const folder = keptIn ?? taskFolder;
  const checking = checkingIn(folder);
  const place = placeOf(settings, taskFolder);
  const subFolder = relative(policy.checkout?.path ?? workspace, workspace);
  let made = keptIn ? snapshotIn(keptIn)?.checkout : undefined;

  return {
    workspace,
    async make(alterations) {
      await discardCopy(folder);
      fs.mkdirSync(join(checking, 'layers'), { recursive: true });
      const toAlter = alterations.flatMap((each) => (each.inHome ? [] : each.path));
      const order = { place, policy, path: filesIn(folder), signal, isSnapshot: keptIn !== undefined };
      const { checkout } = await (tree ? checkOutCandidate(order, tree) : checkOutFolder(order, toAlter));
      if (!hasFreshHome) await copyInto(join(checking, 'layers'), homeLayersIn(homeFrom), settings, signal);
      if (withTmp) await copyInto(checking, [join(tmpFrom, 'tmp')], settings, signal);
      for (const alteration of alterations) {
        const inCheckout = { ...alteration, path: join(subFolder, alteration.path) };
        const isLayered = checkout.layered.some(({ name }) => isWithin(`/${name}`, `/${inCheckout.path}`));
        if (alteration.inHome) alter(join(checking, 'layers'), alteration);
        else if (!inCheckout.path.startsWith('../')) alter(isLayered ? layersOf(checkout) : checkout.path, inCheckout);
      }
      made = checkout;
      if (keptIn) {
        // A power cut must not leave the record of a copy whose files are not all there.
        await flush([checkout.path]);
        replaceFile(recordIn(keptIn), JSON.stringify({ checkout, madeAt: Date.now() } satisfies Snapshot));
      }
      const completed = tree && (await this.run('checkout', completingCommand(tree)));
      if (completed && completed.status === 'error')
        throw new ToolError(`The commit cannot be checked out:\n${completed.output}`);
    },
    async run(key, bash) {
      if (!made) throw new Error('The copy has not been made.');
      const cwd = made.shownAt ? workspace : join(made.path, subFolder);
      const given = made.shownAt ? settings.env : relocatedEnv(made, settings.env);
      const env = { ...unattended(given, bash, cwd), WORKSPACE: cwd, PWD: cwd };
      const confinement = place.confinement && confinementIn(made, place.confinement);
      const access = accessOf(settings, taskFolder, isHeldOut ? 'held out' : 'apart');
      const command: Command = {
        argv: ['bash', '-c', '--', aimed(bash, policy, made)],
        cwd,
        env,
        timeoutS: checkTimeoutS,
        confinement,
        access,
      };
      const finished = await untilAborted(folder, signal, () => new Commands(checking).run(key, command));
      return { ...account(finished, undefined), leftRunning: finished.leftRunning };
    },
    discard: () => discardCopy(folder),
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
