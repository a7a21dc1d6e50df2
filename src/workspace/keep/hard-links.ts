/**
 * Keeps a write from going through a hard link to a file outside the workspace, such as one in pnpm's or uv's store.
 * Such a file is detached first: a copy of its own takes its place, with the same content, mode and times.
 */
import fs from 'node:fs';
import { resolve } from 'node:path';
import { isWithin, realOrNothing } from '../../os/paths.js';
import type { Script } from '../../protocol/actions.js';
import { simpleCommands } from '../../text/shell.js';
import { bytesOf, DRAFT, isFolder, isHidden, nameInWorkspace, type Place, pathOf } from '../place.js';
import { pacing, statsOf } from '../track/walk.js';
import { namesBelow } from './tree.js';

const { O_RDONLY, O_NOFOLLOW, O_DIRECTORY, COPYFILE_EXCL, COPYFILE_FICLONE } = fs.constants;

/** A folder that a command names is searched only if it is no larger than this, as one package is. */
const MAX_SEARCHED_NAMES = 2000;
const MAX_PATHS = 200;
/** These programs write no file that they are given. */
const READERS = new Set(
  'cat head tail less ls tree stat wc du file grep egrep rg diff cmp jq echo printf test [ cd git'.split(' '),
);

export async function detach(place: Place, name: string): Promise<void> {
  const before = statsOf(place, name);
  if (!before?.isFile() || before.nlink < 2) return;
  const [, parent = '', entry = ''] = /^(.*?)([^/]+)$/s.exec(name) ?? [];
  const parentPath = Buffer.from(pathOf(place, parent));
  const folder = await fs.promises.open(parentPath, O_RDONLY | O_NOFOLLOW | O_DIRECTORY);
  // The paths go through the open folder where they can, so that a link cannot redirect them.
  const byDescriptor = `/proc/self/fd/${folder.fd}`;
  const anchor = fs.existsSync(byDescriptor) ? Buffer.from(byDescriptor) : parentPath;
  const path = Buffer.concat([anchor, bytesOf(`/${entry}`)]);
  const draft = Buffer.concat([anchor, bytesOf(`/${DRAFT}`)]);
  const isUnchanged = (): boolean => {
    const now = fs.lstatSync(path);
    return now.ino === before.ino && now.mtimeMs === before.mtimeMs && now.size === before.size;
  };
  try {
    if (!isUnchanged()) return;
    fs.rmSync(draft, { force: true });
    await fs.promises.copyFile(path, draft, COPYFILE_EXCL | COPYFILE_FICLONE);
    const copy = await fs.promises.open(draft, O_RDONLY | O_NOFOLLOW);
    try {
      if (process.getuid?.() === 0) await copy.chown(before.uid, before.gid);
      await copy.utimes(before.atimeMs / 1000, before.mtimeMs / 1000);
      await copy.sync();
    } finally {
      await copy.close();
    }
    if (isUnchanged()) fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
    await folder.close();
  }
}

/** Of the files that have several names, gives those that have one which is not among them. */
export function linkedOutside(linked: Map<string, fs.Stats>): string[] {
  const counts = new Map<number, number>();
  for (const { ino } of linked.values()) counts.set(ino, (counts.get(ino) ?? 0) + 1);
  return [...linked].flatMap(([name, { ino, nlink }]) => (nlink > (counts.get(ino) ?? 0) ? name : []));
}

/** Lists the paths that a script may write. A glob counts as its folder. */
function pathsNamedBy(script: Script, workspace: string): string[] {
  const commands = 'bash' in script ? simpleCommands(script.bash) : [];
  const folders = [workspace];
  for (const { words } of commands) if (words[0] === 'cd') folders.push(resolve(folders.at(-1) ?? '', words[1] ?? ''));
  const text = 'bash' in script ? script.bash : script.python;
  const onlyReads = commands.length > 0 && commands.every(({ words: [program = ''] }) => READERS.has(program));
  const whole = commands.flatMap(({ words, writes }) => [...writes, ...(onlyReads ? [] : words.slice(1))]);
  // A path may also stand in a string of another language, or in the list of a loop.
  const pieces = onlyReads ? [] : (text.match(/[^\s'"`;|&<>()=,]*[/.*][^\s'"`;|&<>()=,]*/g) ?? []);
  const words = [...whole, ...pieces].map((word) => word.replace(/[^/]*[*?{$].*/s, '') || '.');
  const paths = [...new Set(words)].flatMap((word) => folders.map((folder) => resolve(folder, word)));
  return [...new Set(paths)].filter((path) => !path.includes('\0')).slice(0, MAX_PATHS);
}

/** Lists the files with several names that a script names, or that lie in a small folder that it names. */
export async function linkedFilesNamedBy(place: Place, script: Script): Promise<string[]> {
  const pace = pacing();
  const choose = (names: string[]): string[] => names.filter((name) => !isHidden(place, name));
  const found = new Set<string>();
  for (const path of new Set(pathsNamedBy(script, place.workspace).flatMap((each) => realOrNothing(each) ?? []))) {
    if (path === place.workspace || !isWithin(place.workspace, path) || /\/\.git(\/|$)/.test(path)) continue;
    const top = nameInWorkspace(place, path);
    const below = await namesBelow(place, `${top}/`, { most: MAX_SEARCHED_NAMES, choose });
    for (const name of [top, ...(below.length > MAX_SEARCHED_NAMES ? [] : below)]) {
      await pace();
      const stats = isFolder(name) ? undefined : fs.lstatSync(pathOf(place, name), { throwIfNoEntry: false });
      if (stats?.isFile() && stats.nlink > 1 && !isHidden(place, name)) found.add(name);
    }
  }
  return [...found];
}
