/** Undoing a change to one of git's files, and leaving word of it for the worker to pass on. */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { anchored } from '../../os/anchored.js';
import { listFolder, removeFile, replaceFile } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import { oneLine } from '../../text/strings.js';
import { contentOf, LINK, OTHER } from './files.js';

/** A command that keeps at it must not fill the home. */
const MOST_REPORTS = 100;

export const undoneNote = (undone: string[]): string =>
  `The sandbox undid a change to git's own files, which could run code outside it or weaken signing: ${oneLine(undone.join('; '), 200)}.`;

export function report(taskFolder: string, message: string): void {
  const folder = join(taskFolder, 'git-reports');
  fs.mkdirSync(folder, { recursive: true });
  if (listFolder(folder).length >= MOST_REPORTS) return;
  fs.writeFileSync(join(folder, '.draft'), message);
  fs.renameSync(join(folder, '.draft'), join(folder, `${Date.now()}-${randomHex(4)}`));
}

/** Each is removed once `tell` has had it. */
export function passOnReports(taskFolder: string, tell: (message: string) => void): void {
  const folder = join(taskFolder, 'git-reports');
  for (const name of fs.existsSync(folder) ? listFolder(folder).sort() : []) {
    const message = fs.readFileSync(join(folder, name), 'utf8');
    if (message) tell(message);
    removeFile(join(folder, name));
  }
}

/** The change may have been the person's own. Where the home cannot take a copy, it is only renamed, out of git's sight. */
function keep(target: string, path: string, taskFolder: string): string {
  const name = `${basename(path)}-${Date.now()}-${randomHex(2)}.sample`;
  const copy = join(taskFolder, 'git-undone', name.replace(/\.sample$/, ''));
  try {
    fs.mkdirSync(dirname(copy), { recursive: true });
    const content = contentOf(path);
    if (!content || content.toString('latin1', 0, OTHER.length) === OTHER) throw new Error('It was not read.');
    if (fs.lstatSync(target).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(target), copy);
    else replaceFile(copy, content);
    return copy;
  } catch {
    fs.renameSync(target, join(dirname(target), name));
    return join(dirname(path), name);
  }
}

/** Gives `path` this content, or removes it, and says where what it held is kept. */
export function putBack(path: string, content: Buffer | undefined, taskFolder: string): string {
  return anchored(dirname(path), (_fd, folder) => {
    const target = join(`${folder}`, basename(path));
    const draft = join(`${folder}`, `.dogged-${randomHex(6)}`);
    const mode = basename(dirname(path)) === 'hooks' ? 0o755 : fs.lstatSync(target).mode & 0o644;
    const text = content?.toString();
    if (text?.startsWith(LINK)) fs.symlinkSync(text.slice(LINK.length), draft);
    else if (content) fs.writeFileSync(draft, content, { flag: 'wx', mode, flush: true });
    const copy = keep(target, path, taskFolder);
    if (content) fs.renameSync(draft, target);
    else removeFile(target);
    return copy;
  });
}
