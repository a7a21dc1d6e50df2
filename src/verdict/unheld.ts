/** Finds what the task wrote where no snapshot looks: in ignored files, and in its layers over the home. */
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { IN_TEST_FOLDER, IS_CACHE, IS_FIXTURE, IS_INSTALLED } from '../ecosystems/index.js';
import { listFolder, lstatOrNothing } from '../os/files.js';
import { rebased } from '../os/paths.js';
import { covers } from '../os/stretches.js';
import { type Checkout, layersOf } from '../protocol/checkout.js';
import { isFolder, textOf } from '../workspace/place.js';
import { ranSince } from '../workspace/track/authorship.js';
import type { Tracker } from '../workspace/track/tracker.js';
import { pacing } from '../workspace/track/walk.js';

const MAX_FILES = 300_000;
/** These folders are skipped. They hold caches and downloads that their own tools verify, and they may be huge. */
const NEVER_READ = /(^|\/)(_cacache|\.cache|\.git|__pycache__|\.gradle\/caches|\.rustup|cache\/download)\/$/;

export type Touched = Map<string, fs.Stats>;

/** Finds the wanted files at or below each of `starts`, without following links. */
export async function filesBelow(
  top: string,
  starts: string[],
  isWanted: (stats: fs.Stats) => boolean,
  { skipped = NEVER_READ } = {},
): Promise<Touched> {
  const found: Touched = new Map();
  const pace = pacing();
  const queue = [...starts];
  for (const [count, path] of queue.entries()) {
    if (count > MAX_FILES) break;
    await pace();
    const stats = lstatOrNothing(join(top, path));
    if (stats && !stats.isDirectory() && isWanted(stats)) found.set(path, stats);
    if (!stats?.isDirectory() || skipped.test(`${path}/`)) continue;
    for (const name of await fs.promises.readdir(join(top, path)).catch(() => [])) queue.push(`${path}/${name}`);
  }
  return found;
}

/**
 * Finds the ignored files that the task wrote.
 * Of the ignored folders, it searches only those that hold packages or tests.
 */
export async function touchedIgnored({ place, log }: Tracker): Promise<Touched> {
  const matters = (path: string): boolean =>
    IS_INSTALLED.test(path) ||
    (!IS_CACHE.test(path) &&
      (!isFolder(path) ||
        IN_TEST_FOLDER.test(path) ||
        IS_FIXTURE.test(path) ||
        fs.existsSync(join(place.workspace, path, 'pyvenv.cfg'))));
  const starts = [...log.ignored]
    .filter((name) => !log.files.has(name))
    .map(textOf)
    .filter(matters);
  const since = log.start?.at ?? Infinity;
  const ran = starts.length > 0 ? ranSince(place, since) : [];
  return filesBelow(
    place.workspace,
    ran.length > 0 ? starts.map((path) => path.replace(/\/$/, '')) : [],
    ({ ctimeMs }) => ctimeMs > since - 1 && covers(ran, ctimeMs),
  );
}

/** Every file in a layer was written by the task, so no times need comparing. */
export function touchedInHome(layers: string): Promise<Touched> {
  const layerNames = listFolder(layers).filter((name) => /^[0-9a-f]{16}$/.test(name));
  return filesBelow(layers, layerNames, (stats) => stats.isFile());
}

/** Finds what the task wrote to the layers over its checkout's large folders. The paths are from the workspace. */
export async function touchedInLayers(
  checkout: Checkout,
  workspace: string,
): Promise<{ top: string; touched: Touched }> {
  const top = rebased(workspace, checkout.path, layersOf(checkout));
  const starts = checkout.layered.map(({ name }) => relative(top, join(layersOf(checkout), name)));
  const matters = (path: string): boolean => IS_INSTALLED.test(`${path}/`) || !IS_CACHE.test(`${path}/`);
  return { top, touched: await filesBelow(top, starts.filter(matters), (stats) => !stats.isCharacterDevice()) };
}
