/**
 * Actions, skills and a project's config file that a task wrote take no effect until the person has said that they have read
 * them. The mark is on the content, so it outlasts the task, follows a merge, and stops applying once the person edits the file.
 */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { readRecord, replaceFile } from '../os/files.js';
import { namesIn } from '../os/paths.js';
import { printable, shellWord } from '../text/strings.js';
import { readTextStart } from './text-file.js';

/** This is at least as much as is ever read of such a file, so the hash covers all that can take effect. */
const COMPARED_BYTES = 256 * 1024;
const IN_LIBRARY = /\/\.dogged\/(config\.ya?ml|actions\/[^/]+\.ya?ml|skills\/[^/]+\/skill\.md)$/i;

type Mark = { version: 1; task: string; trusted?: true };

export const isInLibrary = (path: string): boolean => IN_LIBRARY.test(path);

const entriesOf = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));

export function libraryFiles(folder: string): string[] {
  const skills = entriesOf(join(folder, '.dogged/skills')).flatMap(entriesOf);
  return [...entriesOf(join(folder, '.dogged')), ...entriesOf(join(folder, '.dogged/actions')), ...skills].filter(
    isInLibrary,
  );
}

/**
 * Hashes a file's name in the library and its text. Gives undefined if it is not a text file, which can take no effect.
 */
export function fingerprintOf(path: string): string | undefined {
  try {
    const name = IN_LIBRARY.exec(path)?.[1];
    const file = readTextStart(path, COMPARED_BYTES);
    return name && file && createHash('sha256').update(`${name}\0${file.text}`).digest('hex');
  } catch {
    return undefined;
  }
}

function markFile(home: string, path: string): string | undefined {
  const fingerprint = fingerprintOf(path);
  return fingerprint && join(home, 'unseen', fingerprint);
}

function save(file: string, mark: Mark): void {
  fs.mkdirSync(dirname(file), { recursive: true });
  replaceFile(file, JSON.stringify(mark));
}

/** Says why the file takes no effect as it stands, if it does not. */
export function whyUnseen(home: string, path: string): string | undefined {
  const file = markFile(home, path);
  const mark = file ? readRecord<Mark>(file) : undefined;
  if (!mark || mark.trusted) return undefined;
  return `${printable(path)} was written by the task ${mark.task}, so it is not used. Read it, then run: dogged trust ${shellWord(printable(path))}`;
}

export function markUnseen(home: string, path: string, task: string): void {
  const file = markFile(home, path);
  if (file && !fs.existsSync(file)) save(file, { version: 1, task });
}

export function trust(home: string, path: string): void {
  const file = markFile(home, path);
  if (file) save(file, { version: 1, task: '', ...readRecord<Mark>(file), trusted: true });
}
