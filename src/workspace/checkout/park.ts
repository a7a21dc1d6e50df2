/**
 * A task may give its checkout any git setting or hook, as hook installers do. These would run outside the sandbox if the
 * person used git there. So once the task has ended they are put aside, and the checkout has the settings that it began with.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder, lstatOrNothing, removeTree } from '../../os/files.js';
import { realOrNothing } from '../../os/paths.js';
import { type Checkout, holderOf } from '../../protocol/checkout.js';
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

/** It may be done twice, since what is parked already stays so. */
export function parkGitSettings(checkout: Checkout): void {
  for (const { folder, original, parked } of gitFoldersOf(checkout, recordOf(checkout).repositories)) {
    fs.mkdirSync(parked, { recursive: true });
    for (const name of EXECUTED.filter((each) => lstatOrNothing(join(folder, each))))
      if (lstatOrNothing(join(parked, name))) removeTree(join(folder, name));
      else fs.renameSync(join(folder, name), join(parked, name));
    fs.copyFileSync(original, join(folder, 'config'), fs.constants.COPYFILE_EXCL);
  }
}

export function unparkGitSettings(checkout: Checkout): void {
  for (const { folder, parked } of gitFoldersOf(checkout, recordOf(checkout).repositories))
    for (const name of listFolder(parked)) {
      removeTree(join(folder, name));
      fs.renameSync(join(parked, name), join(folder, name));
    }
}
