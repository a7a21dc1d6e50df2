/** The place of the deciding run: what the person gets, with none of the task's /tmp, home or processes. */
import fs from 'node:fs';
import { aimed } from '../../config/aimed.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { Commands } from '../../exec/commands.js';
import { accessOf } from '../../exec/network/access.js';
import { backendOf } from '../../exec/sandbox/backends.js';
import type { Copy } from '../../verdict/clean-room.js';
import type { Toolkit } from '../toolkit.js';
import { checkingIn, copyOf, discardCopy, untilAborted } from './copy.js';
import { Shell } from './shell.js';

export interface Delivery {
  /** The person gets a commit of this git tree. Without it, they get the folder. */
  tree?: string;
  /** An install must not touch the person's own folder, so it gets a copy. */
  installs: boolean;
  /** Without a network, the run cannot reach a job that is kept for the person at the prompt. */
  isOffline: boolean;
}

/** The workspace itself, under a supervisor and in a sandbox of its own. Nothing is copied, however large the folder is. */
function inTheFolder({ task, workspace, snapshots }: Toolkit, settings: TaskSettings, signal: AbortSignal): Copy {
  const taskFolder = checkingIn(task.folder.path);
  const commands = new Commands(taskFolder);
  const access = accessOf(settings, task.folder.path, 'apart');
  const shell = new Shell(commands, workspace, settings, {
    taskFolder,
    readable: [],
    snapshots,
    access,
    warn: () => {},
  });
  return {
    workspace: settings.workspace,
    async make() {
      await discardCopy(task.folder.path);
      fs.mkdirSync(taskFolder, { recursive: true });
    },
    run: (key, bash) =>
      untilAborted(task.folder.path, signal, () =>
        shell.run(`delivered-${key}`, { bash: aimed(bash, settings.policy) }, { timeoutS: settings.checkTimeoutS }),
      ),
    async discard() {
      commands.rest();
      await discardCopy(task.folder.path);
    },
  };
}

export function asDelivered(tools: Toolkit, { tree, installs, isOffline }: Delivery, signal: AbortSignal): Copy {
  const { settings: own, folder } = tools.task;
  // A run that has a loopback of its own cannot reach the job anyway, and may need a registry or a database.
  const isApart = own.policy.reach && backendOf(own.policy).withResolver;
  const settings = isOffline && !isApart ? { ...own, policy: { ...own.policy, network: false } } : own;
  return tree || installs
    ? copyOf(settings, folder.path, signal, { hasFreshHome: true, tree })
    : inTheFolder(tools, settings, signal);
}
