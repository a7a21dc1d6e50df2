/** Undoes a change to one of git's files, and leaves a report for the worker to pass on. */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { anchored } from '../../os/anchored.js';
import { listFolder, removeFile, replaceFile } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import { oneLine } from '../../text/strings.js';
import { contentOf, LINK, UNREAD } from './files.js';

/** Reports are capped, so that a command which keeps changing the files cannot fill the disk. */
const MAX_REPORTS = 100;

export const undoneNote = (undone: string[]): string =>
  `The sandbox undid a change to git's own files, which could run code outside it or weaken signing: ${oneLine(undone.join('; '), 200)}.`;

export function report(taskFolder: string, message: string): void {
  const folder = join(taskFolder, 'git-reports');
  fs.mkdirSync(folder, { recursive: true });
  if (listFolder(folder).length >= MAX_REPORTS) return;
  fs.writeFileSync(join(folder, '.draft'), message);
  fs.renameSync(join(folder, '.draft'), join(folder, `${Date.now()}-${randomHex(4)}`));
}

/** Passes each report to `tell`, and removes it only afterwards, so that a crash loses none. */
export function passOnReports(taskFolder: string, tell: (message: string) => void): void {
  const folder = join(taskFolder, 'git-reports');
  for (const name of fs.existsSync(folder) ? listFolder(folder).sort() : []) {
    const message = fs.readFileSync(join(folder, name), 'utf8');
    if (message) tell(message);
    removeFile(join(folder, name));
  }
}

/**
 * Saves what is about to be replaced, since the change may have been the person's own. If it cannot be copied to the
 * task's folder, it is renamed in place to a name that git ignores. Gives the path of the backup.
 */
function backUp(target: string, path: string, taskFolder: string): string {
  const name = `${basename(path)}-${Date.now()}-${randomHex(2)}.sample`;
  const copy = join(taskFolder, 'git-undone', name.replace(/\.sample$/, ''));
  try {
    fs.mkdirSync(dirname(copy), { recursive: true });
    const content = contentOf(path);
    if (!content || content.toString('latin1', 0, UNREAD.length) === UNREAD) throw new Error('It was not read.');
    if (fs.lstatSync(target).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(target), copy);
    else replaceFile(copy, content);
    return copy;
  } catch {
    fs.renameSync(target, join(dirname(target), name));
    return join(dirname(path), name);
  }
}

/** Gives `path` this content, or removes it if there is none. Returns the path of the backup of what it held. */
export function putBack(path: string, content: Buffer | undefined, taskFolder: string): string {
  return anchored(dirname(path), (_fd, folder) => {
    const target = join(`${folder}`, basename(path));
    const draft = join(`${folder}`, `.dogged-${randomHex(6)}`);
    const mode = basename(dirname(path)) === 'hooks' ? 0o755 : fs.lstatSync(target).mode & 0o644;
    const text = content?.toString();
    if (text?.startsWith(LINK)) fs.symlinkSync(text.slice(LINK.length), draft);
    else if (content) fs.writeFileSync(draft, content, { flag: 'wx', mode, flush: true });
    const copy = backUp(target, path, taskFolder);
    if (content) fs.renameSync(draft, target);
    else removeFile(target);
    return copy;
  });
}
