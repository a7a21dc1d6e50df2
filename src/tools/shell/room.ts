/**
 * `git clone URL .` and scaffolders refuse a folder that holds anything, so in a workspace with nothing else in it, our
 * own files step aside while a command runs. They are back when it ends, or as soon as it has made something.
 */
import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import { made } from '../../exec/sandbox/rules.js';
import { lstatOrNothing, removeTree } from '../../os/files.js';
import type { Script } from '../../protocol/actions.js';
import { simpleCommands } from '../../text/shell.js';
import { Workspace } from '../files/workspace.js';

const LOOK_MS = 100;
/** What scaffolders put up with. */
const TOLERATED = /^(\..*|LICENSE.*|README.*)$/;
/** A command that only waits or prints needs no room, and somebody may be reading `todo.md` meanwhile. */
const IDLE = new Set('sleep true false : echo printf test [ seq yes'.split(' '));

/** By workspace: how many commands have the room, which task's folder keeps the files, and the latest move. */
const rooms = new Map<string, { users: number; keeper: string; moved: Promise<unknown> }>();

const asideOf = (taskFolder: string): string => join(taskFolder, 'aside');
const namesIn = (folder: string): string[] => (lstatOrNothing(folder)?.isDirectory() ? readdirSync(folder) : []);
const isBare = (root: string): boolean => namesIn(root).every((name) => TOLERATED.test(name));

function needsRoom(root: string, script: Script): boolean {
  const hasOnlyOurs = (): boolean => namesIn(join(root, '.dogged')).join() === 'tasks';
  if (!(rooms.has(root) || hasOnlyOurs()) || !isBare(root)) return false;
  const text = 'bash' in script ? script.bash : script.python;
  if (/\.dogged|todo\.md/.test(text)) return false;
  return !('bash' in script) || simpleCommands(text).some(({ words: [program = ':'] }) => !IDLE.has(program));
}

/** Through the file tools' door, since a command may have put links among them. What is there already stays. */
async function copyOurs(from: Workspace, to: Workspace, folder = TASKS_IN_WORKSPACE): Promise<void> {
  for (const path of namesIn(join(from.root, folder)).map((name) => join(folder, name))) {
    const stats = lstatOrNothing(join(from.root, path));
    if (stats?.isDirectory()) await copyOurs(from, to, path);
    if (!stats?.isFile() || existsSync(join(to.root, path))) continue;
    const file = await from.openToRead(path);
    await to.keep(path, await file.readFile().finally(() => file.close()));
  }
}

async function stepAside(workspace: Workspace, taskFolder: string): Promise<void> {
  await copyOurs(workspace, new Workspace(made(asideOf(taskFolder))));
  await workspace.discard(TASKS_IN_WORKSPACE);
  // It fails if anything else has come to be there.
  rmdirSync(join(workspace.root, '.dogged'));
}

/** Also after a crash, before the next turn. */
export async function comeBack(workspace: Workspace, taskFolder: string): Promise<void> {
  if (!existsSync(asideOf(taskFolder))) return;
  await copyOurs(new Workspace(asideOf(taskFolder)), workspace);
  removeTree(asideOf(taskFolder));
}

export async function withRoom<Value>(
  workspace: Workspace,
  taskFolder: string,
  script: Script,
  run: () => Promise<Value>,
): Promise<Value> {
  const { root } = workspace;
  if (!needsRoom(root, script)) return run();
  const room = rooms.get(root) ?? { users: 0, keeper: taskFolder, moved: Promise.resolve() };
  // The command matters more than the room, or than these copies of what the journal holds.
  const move = (how: typeof comeBack): Promise<unknown> => {
    room.moved = room.moved.then(() => how(workspace, room.keeper)).catch(() => {});
    return room.moved;
  };
  rooms.set(root, room);
  await (room.users++ === 0 ? move(stepAside) : room.moved);
  const looking = setInterval(() => isBare(root) || void move(comeBack), LOOK_MS);
  try {
    return await run();
  } finally {
    clearInterval(looking);
    if (--room.users === 0) await move(comeBack);
    if (room.users === 0) rooms.delete(root);
  }
}
