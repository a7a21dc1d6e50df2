/**
 * Where the home cannot have an overlay, commands get a folder of links to the entries of the real home.
 * The person's caches would be read-only, so the workspace's own caches take their place.
 */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { CACHES, DAEMONS, MOVED_BY } from '../../config/tool-homes.js';
import { lstatOrNothing, removeTree } from '../../os/files.js';
import { isWithin, namesIn, realOrFuture } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { daemonsOf, digest, redactedFiles } from './home.js';
import { each, isGiven, isInClosed, made, type Rule } from './rules.js';

/** These are locks and similar files, which a tool must make for itself. */
const NOT_LINKED = /^(\.cargo\/\.|\.gradle\/(?!gradle\.properties$|init\.|jdks$))/;

/** Each task that uses a cache is named in a file here, so that `gc` in another home leaves it. */
export const usersOf = (cache: string): string => `${cache}-users`;

/** The folder's name depends on the grants, so a `resume` with other grants gets a new one. */
function folderOf({ allowRead, allowWrite, moved, passEnv, shown = [] }: Confinement, taskFolder: string): string {
  return join(
    taskFolder,
    'layers',
    `home-${digest(JSON.stringify([allowRead, allowWrite, moved, passEnv, ...shown]))}`,
  );
}

export const hasLinkedHome = (confinement: Confinement, taskFolder: string): boolean =>
  fs.existsSync(folderOf(confinement, taskFolder));

function fill(confinement: Confinement, top: string): void {
  const { userHome, moved = {}, cache } = confinement;
  const copies = redactedFiles(confinement);
  const sources = new Map(Object.entries(moved).map(([name, path]) => [MOVED_BY[name] ?? '', path]));
  const inHome = [...copies.keys()].flatMap((path) =>
    path.startsWith(`${userHome}/`) ? path.slice(userHome.length + 1) : [],
  );
  const special = [...CACHES, ...DAEMONS, ...sources.keys(), ...inHome];
  const { workspace, allowRead, allowWrite, readable, shown = [] } = confinement;
  const open = [workspace, ...allowRead, ...allowWrite, ...readable, ...shown, ...copies.keys()];
  // A folder with no dot keeps its link even so, so that a change to another project fails rather than seems to work.
  const isLinked = (usual: string, source: string): boolean => {
    const place = join(realOrFuture(dirname(source)), basename(source));
    const isProject = /^[^./][^/]*$/.test(usual) && lstatOrNothing(place)?.isDirectory();
    return (
      isProject ||
      !isInClosed(confinement, place) ||
      open.some((each) => isWithin(each, place) || isWithin(place, each))
    );
  };
  const visit = (usual: string, real: string): void => {
    const path = join(top, usual);
    const source = sources.get(usual) ?? real;
    const below = special.flatMap((each) =>
      usual === '' || each.startsWith(`${usual}/`) ? (each.slice(usual.length).match(/[^/]+/) ?? []) : [],
    );
    const copy = copies.get(realOrFuture(source));
    if (copy !== undefined) fs.writeFileSync(path, copy);
    else if (usual && isGiven(confinement, realOrFuture(source))) fs.symlinkSync(source, path);
    // The folder is made directly in the cache, so that its path cannot pass through a link that a command left.
    else if (CACHES.includes(usual)) fs.symlinkSync(made(join(cache, usual.replaceAll('/', '-'))), path);
    else if (DAEMONS.includes(usual) || NOT_LINKED.test(usual)) return;
    else if (below.length === 0) {
      if (isLinked(usual, source)) fs.symlinkSync(source, path);
    } else {
      made(path);
      for (const name of new Set([...namesIn(source), ...below])) visit(join(usual, name), join(source, name));
    }
  };
  visit('', userHome);
}

export function linkedHomeRules(confinement: Confinement, taskFolder: string): Rule[] {
  const { cache, userHome } = confinement;
  if (isGiven(confinement, userHome)) return [];
  const folder = folderOf(confinement, taskFolder);
  if (!fs.existsSync(folder)) {
    // The folder is filled once, out of commands' reach, and then moved into place.
    const draft = fs.mkdtempSync(join(made(dirname(folder)), `.${basename(folder)}`));
    try {
      fill(confinement, draft);
      fs.renameSync(draft, folder);
    } finally {
      removeTree(draft);
    }
  }
  if (fs.existsSync(made(usersOf(cache)))) fs.writeFileSync(join(usersOf(cache), digest(taskFolder)), taskFolder);
  return [...each([folder, made(cache)], 'write'), ...each(daemonsOf(confinement), 'hidden')];
}

export function linkedHomeVariables(confinement: Confinement, taskFolder: string, env: Env): Env {
  if (isGiven(confinement, confinement.userHome)) return {};
  const home = folderOf(confinement, taskFolder);
  const moved = [...Object.keys(confinement.moved ?? {}), 'XDG_CACHE_HOME', 'GRADLE_USER_HOME'];
  return {
    ...Object.fromEntries(moved.map((name) => [name, join(home, MOVED_BY[name] ?? '')])),
    HOME: home,
    // Java asks the account for its home, and not the environment.
    MAVEN_OPTS: `${env.MAVEN_OPTS ?? ''} -Duser.home=${home}`.trim(),
  };
}
