/** A worker's home may be moved to another path, with the clones and the sub-tasks' checkouts in it. */
import fs from 'node:fs';
import type { Placed } from '../config/sub-task-place.js';
import type { TaskFolder } from '../journal/folder.js';
import { lstatOrNothing, removeFile, replaceFile } from '../os/files.js';
import { realOrNothing } from '../os/paths.js';
import type { Checkout } from '../protocol/checkout.js';

/** These files of a task's folder contain its workspace's path, as its settings do. */
const NAMING_THE_WORKSPACE = ['prompt.json', 'git-guard.json'];
const ALTERNATES = '**/.git/objects/info/alternates';

export const withPathChanged = (json: string, from: string, to: string): string =>
  json.replaceAll(JSON.stringify(from).slice(1, -1), () => JSON.stringify(to).slice(1, -1));

function changePath(file: string, from: string, to: string): void {
  // A command may have put a link in its checkout, to have some other file rewritten.
  if (realOrNothing(file) === file && lstatOrNothing(file)?.isFile())
    replaceFile(file, withPathChanged(fs.readFileSync(file, 'utf8'), from, to));
}

/** A checkout's git finds the clone's objects through a link, and both the link and the way to it are absolute paths. */
async function relink({ path, borrowed }: Checkout, from: string, to: string): Promise<void> {
  if (!fs.existsSync(path)) return;
  for (const each of borrowed) {
    removeFile(each.link);
    fs.symlinkSync(each.from, each.link);
  }
  const { glob } = await import('tinyglobby');
  for (const file of await glob(ALTERNATES, { cwd: path, absolute: true, dot: true, followSymbolicLinks: false }))
    changePath(file, from, to);
}

/** Points all but the owner's own settings at the folder of clones `to`, which was at `from`. */
export async function followMove(owner: TaskFolder, subTasks: TaskFolder[], from: string, to: string): Promise<void> {
  for (const task of [owner, ...subTasks])
    for (const name of NAMING_THE_WORKSPACE) changePath(task.file(name), from, to);
  for (const subTask of subTasks) {
    changePath(subTask.file('settings.json'), from, to);
    const { place }: Placed = subTask.settings();
    if (place) await relink(place.checkout, from, to);
  }
}
