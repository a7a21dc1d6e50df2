/**
 * Moves our own files out of an otherwise empty workspace while a command runs, since `git clone URL .` and scaffolders
 * refuse a folder that holds anything. They are moved back when the command ends, or as soon as it has made something.
 */
import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import { made } from '../../exec/sandbox/rules.js';
import { lstatOrNothing, removeTree } from '../../os/files.js';
import type { Script } from '../../protocol/actions.js';
import { simpleCommands } from '../../text/shell.js';
import { Workspace } from '../files/workspace.js';

const POLL_MS = 100;
/** Scaffolders accept a folder that has only files like these. */
const TOLERATED = /^(\..*|LICENSE.*|README.*)$/;
/** Nothing is moved for commands that only wait or print, since somebody may be reading `todo.md` meanwhile. */
const IDLE_PROGRAMS = new Set('sleep true false : echo printf test [ seq yes'.split(' '));

/**
 * For each workspace whose files are aside: how many commands need that, which task's folder has the files,
 * and the latest move.
 */
const asideByWorkspace = new Map<string, { users: number; keeper: string; moved: Promise<unknown> }>();

const asideOf = (taskFolder: string): string => join(taskFolder, 'aside');
const namesIn = (folder: string): string[] => (lstatOrNothing(folder)?.isDirectory() ? readdirSync(folder) : []);
const isBare = (root: string): boolean => namesIn(root).every((name) => TOLERATED.test(name));

function needsEmptyFolder(root: string, script: Script): boolean {
  const hasOnlyOurs = (): boolean => namesIn(join(root, '.dogged')).join() === 'tasks';
  if (!(asideByWorkspace.has(root) || hasOnlyOurs()) || !isBare(root)) return false;
  const text = 'bash' in script ? script.bash : script.python;
  if (/\.dogged|todo\.md/.test(text)) return false;
  return !('bash' in script) || simpleCommands(text).some(({ words: [program = ':'] }) => !IDLE_PROGRAMS.has(program));
}

/**
 * Copies through `Workspace`, since a command may have put links among the files. A file that is already there stays.
 */
async function copyOurs(from: Workspace, to: Workspace, folder = TASKS_IN_WORKSPACE): Promise<void> {
  for (const path of namesIn(join(from.root, folder)).map((name) => join(folder, name))) {
    const stats = lstatOrNothing(join(from.root, path));
    if (stats?.isDirectory()) await copyOurs(from, to, path);
    if (!stats?.isFile() || existsSync(join(to.root, path))) continue;
    const file = await from.openToRead(path);
    await to.keep(path, await file.readFile().finally(() => file.close()));
  }
}

async function moveAside(workspace: Workspace, taskFolder: string): Promise<void> {
  await copyOurs(workspace, new Workspace(made(asideOf(taskFolder))));
  await workspace.discard(TASKS_IN_WORKSPACE);
  // This fails if something else has been put in the folder.
  rmdirSync(join(workspace.root, '.dogged'));
}

/** Moves the files back. It is also called before the next turn, in case a crash left them aside. */
export async function moveBack(workspace: Workspace, taskFolder: string): Promise<void> {
  if (!existsSync(asideOf(taskFolder))) return;
  await copyOurs(new Workspace(asideOf(taskFolder)), workspace);
  removeTree(asideOf(taskFolder));
}

export async function withOurFilesAside<Value>(
  workspace: Workspace,
  taskFolder: string,
  script: Script,
  run: () => Promise<Value>,
): Promise<Value> {
  const { root } = workspace;
  if (!needsEmptyFolder(root, script)) return run();
  const aside = asideByWorkspace.get(root) ?? { users: 0, keeper: taskFolder, moved: Promise.resolve() };
  // A failed move is ignored. The command matters more, and the files are only copies of what the journal holds.
  const move = (how: typeof moveBack): Promise<unknown> => {
    aside.moved = aside.moved.then(() => how(workspace, aside.keeper)).catch(() => {});
    return aside.moved;
  };
  asideByWorkspace.set(root, aside);
  await (aside.users++ === 0 ? move(moveAside) : aside.moved);
  const polling = setInterval(() => isBare(root) || void move(moveBack), POLL_MS);
  try {
    return await run();
  } finally {
    clearInterval(polling);
    if (--aside.users === 0) await move(moveBack);
    if (aside.users === 0) asideByWorkspace.delete(root);
  }
}
