/**
 * This module gives a task its view of the user's home.
 * Toolchains find their caches and settings there and write to it as usual, but their writes go to an overlay in the
 * task's folder.
 */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { redacted } from '../../config/logins.js';
import { CACHES, DAEMONS, placesOf } from '../../config/tool-homes.js';
import { createFile, listFolder, lstatOrNothing } from '../../os/files.js';
import { isWithin, outermost, realOrFuture, realOrNothing, rebased } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { isGiven, isInClosed, made, type Rule, shownOf } from './rules.js';

/** The number of read-only folders in the home is limited, since each costs a mount. */
const MOST_OWN_FOLDERS = 200;

export const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** Maps the real path of each settings file that holds a login to the text that commands get in its place. */
export function redactedFiles(confinement: Confinement): Map<string, string> {
  const { userHome, settingsFiles = [join(userHome, '.npmrc')], allowRead, allowWrite, secret } = confinement;
  const copies = new Map<string, string>();
  for (const path of settingsFiles.flatMap((each) => realOrNothing(each) ?? [])) {
    if ([...allowRead, ...allowWrite].includes(path) || !lstatOrNothing(path)?.isFile()) continue;
    const { text, hadLogins } = redacted(path, confinement.passEnv ?? []);
    if (hadLogins || secret.includes(path)) copies.set(path, text);
  }
  return copies;
}

export function redactedRules(confinement: Confinement, taskFolder: string): Rule[] {
  return [...redactedFiles(confinement)].map(([path, text]) => {
    const from = join(made(join(taskFolder, 'redacted')), digest(text));
    if (!fs.existsSync(from)) createFile(from, text);
    return { path, access: 'read', from };
  });
}

/** Says whether the path is in a download cache, or holds one. */
export const touchesCache = ({ userHome, homes = [userHome], moved = {} }: Confinement, path: string): boolean =>
  CACHES.flatMap((usual) => placesOf(usual, homes, moved)).some(
    (cache) => isWithin(cache, path) || isWithin(path, cache),
  );

/** Says whether this is a folder that the person could change in their own shell. */
function isWritableFolder(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.R_OK | fs.constants.W_OK);
    return fs.lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}

export function layerRules(confinement: Confinement, taskFolder: string): Rule[] {
  const { userHome, homes = [userHome], moved = {}, secret, own, allowRead } = confinement;
  const mayCover = (path: string): boolean =>
    !/^\/(tmp|var\/tmp|(dev|proc|sys)(\/.*)?)?$/.test(path) &&
    !isGiven(confinement, path) &&
    ![...secret, ...own].some((hidden) => isWithin(hidden, path));
  const covered = homes.filter(mayCover).filter(isWritableFolder);
  // The home's folders without a dot are read-only, and empty if it is closed. So a change to the person's other
  // projects fails rather than seems to work. `go` is the exception, since it is a cache.
  const projects = covered.flatMap((home) =>
    listFolder(home)
      .flatMap((name) => (name === 'go' ? [] : join(home, name)))
      .filter(isWritableFolder)
      .slice(0, MOST_OWN_FOLDERS),
  );
  const isCovered = (path: string): boolean =>
    covered.some((home) => isWithin(home, path)) && !projects.some((project) => isWithin(project, path));
  // A cache may be outside the home, because a variable moved it or because it is a link to a larger disk.
  const linked = CACHES.flatMap((usual) => covered.map((home) => realOrFuture(join(home, usual))));
  const elsewhere = [...Object.values(moved), ...linked.filter((path) => fs.existsSync(path))].filter(
    (path) => mayCover(path) && !isCovered(path),
  );
  const tops = [...covered, ...outermost(elsewhere).map(made).filter(isWritableFolder)];

  const shown = shownOf(confinement);
  const isClosed = (path: string): boolean =>
    isInClosed(confinement, path) && ![...shown, ...allowRead].some((open) => isWithin(open, path));
  // A cache that was granted for reading needs a layer too, since tools must write to it.
  const caches = allowRead.filter((path) => isInClosed(confinement, path) && touchesCache(confinement, path));
  const layerOf = (path: string): string => join(taskFolder, 'layers', digest(path));
  const layerInside = (path: string): Rule[] => {
    const top = tops.findLast((each) => isWithin(each, path));
    if (!top || !isClosed(top) || (covered.includes(top) && !isCovered(path))) return [];
    // Each layer is laid out as the home is, so that a file in it can be named by its place there.
    const layer = made(rebased(path, top, layerOf(path)));
    return [{ path, access: 'write', layer, work: `${layerOf(path)}-work-` }];
  };
  return [
    ...projects.map(
      (path): Rule => (isClosed(path) ? { path, access: 'hidden', isClosed: true } : { path, access: 'read' }),
    ),
    ...tops.map(
      (path): Rule => ({
        path,
        access: 'write',
        layer: made(layerOf(path)),
        ...(isClosed(path) && { isClosed: true }),
      }),
    ),
    ...[...shown, ...caches].filter(mayCover).filter(isWritableFolder).flatMap(layerInside),
    ...daemonsOf(confinement)
      .filter((path) => !isClosed(path))
      .map((path): Rule => ({ path, access: 'write', from: made(layerOf(path)) })),
  ];
}

export const daemonsOf = ({ userHome, homes = [userHome], moved = {} }: Confinement): string[] =>
  DAEMONS.flatMap((usual) => placesOf(usual, homes, moved)).flatMap((path) => realOrNothing(path) ?? []);
