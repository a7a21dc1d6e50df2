/**
 * A task may give its checkout any git setting or hook, as hook installers do. These would run outside the sandbox if the
 * person used git there. So once the task has ended they are put aside, and the checkout has the settings that it began with.
 */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { repositoryOf } from '../../config/repository.js';
import { listFolder, lstatOrNothing, removeFile, removeTree } from '../../os/files.js';
import { isWithin, realOrNothing } from '../../os/paths.js';
import { type Checkout, holderOf } from '../../protocol/checkout.js';
import { settingsIn, withOnlyHarmless } from '../git-guard/config.js';
import { contentOf, embeddedIn, guardedIn } from '../git-guard/files.js';
import { recordOf } from './record.js';

/** The entries of a git folder through which git can be made to run a program. */
const EXECUTED = ['config', 'config.worktree', 'hooks', 'commondir'];

function gitFoldersOf(
  checkout: Checkout,
  repositories: string[],
): { folder: string; original: string; parked: string }[] {
  return repositories
    .map((name, number) => ({
      folder: join(checkout.path, name, '.git'),
      original: join(holderOf(checkout), `.config-${number}`),
      parked: join(holderOf(checkout), `.parked-${number}`),
    }))
    .filter(({ folder }) => realOrNothing(folder) === folder && lstatOrNothing(folder)?.isDirectory());
}

export function keepOriginalSettings(checkout: Checkout, repositories: string[]): void {
  for (const { folder, original } of gitFoldersOf(checkout, repositories))
    fs.copyFileSync(join(folder, 'config'), original);
}

/**
 * Git in the checkout also runs in each submodule that the task fetched or made. Those have no settings to go back to, so
 * they lose whatever could run a program.
 */
function disarmNewSubmodules({ path }: Checkout, known: string[]): void {
  const folders = embeddedIn(path).flatMap((entry) => repositoryOf(dirname(entry))?.folder ?? []);
  for (const file of folders
    .filter((each) => isWithin(path, each) && !known.includes(each))
    .flatMap((each) => guardedIn(each))) {
    const content = contentOf(file);
    if (!content) continue;
    const settings = basename(file) === 'config' ? settingsIn(content) : undefined;
    removeFile(file);
    if (settings) fs.writeFileSync(file, withOnlyHarmless(settings));
  }
}

/** It may be done twice, since what is parked already stays so. */
export function parkGitSettings(checkout: Checkout): void {
  const own = gitFoldersOf(checkout, recordOf(checkout).repositories);
  for (const { folder, original, parked } of own) {
    fs.mkdirSync(parked, { recursive: true });
    for (const name of EXECUTED.filter((each) => lstatOrNothing(join(folder, each))))
      if (lstatOrNothing(join(parked, name))) removeTree(join(folder, name));
      else fs.renameSync(join(folder, name), join(parked, name));
    fs.copyFileSync(original, join(folder, 'config'), fs.constants.COPYFILE_EXCL);
  }
  disarmNewSubmodules(
    checkout,
    own.map(({ folder }) => folder),
  );
}

export function unparkGitSettings(checkout: Checkout): void {
  for (const { folder, parked } of gitFoldersOf(checkout, recordOf(checkout).repositories))
    for (const name of listFolder(parked)) {
      removeTree(join(folder, name));
      fs.renameSync(join(parked, name), join(folder, name));
    }
}
