/**
 * The change log can take back a round's source files. This takes back the rest: ignored files, layers and git's own.
 * It makes them as they are in a snapshot of the task's checkout.
 */
import fs from 'node:fs';
import { join, posix, relative } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import { removeTreeAsync } from '../../os/files.js';
import { flush } from '../../os/flush.js';
import { covers } from '../../os/stretches.js';
import { type Checkout, layersOf } from '../../protocol/checkout.js';
import { gitInWorkspace, namesIn } from '../git.js';
import { asName, foldersAbove, type Place } from '../place.js';
import { isUncopied } from '../store/version.js';
import { ranSince } from '../track/authorship.js';
import type { Tracker } from '../track/tracker.js';
import { compare, differ, type Entry, pathIn, replaceEntries } from './compare.js';
import { asInput, runProgram } from './git.js';
import { relocateEnvironments } from './relocate.js';

export interface Snapshot {
  checkout: Checkout;
  madeAt: number;
}

async function replaceFolder({ env }: Place, from: string, to: string): Promise<void> {
  await removeTreeAsync(to);
  await runProgram('Copying', ['cp', '-a', from, to], { env: { PATH: env.PATH } });
}

async function ignoredAmong(place: Place, root: string, names: string[]): Promise<string[]> {
  if (names.length === 0) return [];
  const call = { cwd: root, alone: !place.repository, input: asInput(names) };
  return gitInWorkspace(place, ['check-ignore', '-z', '--stdin', '--no-index'], call).then(namesIn, () => []);
}

/** A kept round is committed after its snapshot was made, and a later drop must not take that commit back. */
export async function copyHistoryTo({ checkout }: Snapshot, place: Place, root: string): Promise<void> {
  if (fs.existsSync(join(root, '.git'))) await replaceFolder(place, join(root, '.git'), join(checkout.path, '.git'));
}

/**
 * What has changed in the checkout while none of the task's processes ran is the person's, and stays.
 * But all that changed after `begunAt` is taken for an earlier try at this, which a crash may have left half done.
 */
export async function alignWith(
  { checkout, madeAt }: Snapshot,
  { place, log }: Tracker,
  own: Pick<Checkout, 'path'>,
  begunAt: number,
): Promise<void> {
  const roots = { source: checkout.path, target: own.path };
  const inside = asName(relative(own.path, place.workspace));
  const logged = (name: string): string => (inside ? posix.relative(`/${inside}`, `/${name}`) : name);
  const isLogged = (name: string): boolean => log.files.has(logged(name)) && !isUncopied(log.versionOf(logged(name)));
  const ran = ranSince(place, madeAt);
  // dogged itself writes git's index, when it names the tree of a round.
  const isByTask = ({ name, target }: Entry, ctimeMs = target?.ctimeMs ?? 0): boolean =>
    ctimeMs > madeAt && (covers(ran, ctimeMs) || ctimeMs >= begunAt || name === '.git/index');

  const wanted: string[] = [];
  const madeByMetric: string[] = [];
  const strays: Entry[] = [];
  await compare(
    roots,
    [''],
    (name) => name.endsWith(TASKS_IN_WORKSPACE),
    (entry) => {
      const { name, source, target, isLeaf } = entry;
      if (isLogged(name) || (source?.isDirectory() && target?.isDirectory())) return;
      if (source && !target) return void (isLeaf && (source.birthtimeMs > madeAt ? madeByMetric : wanted).push(name));
      if (!target || (target.ctimeMs > madeAt && !isByTask(entry) && !target.isDirectory())) return;
      if (source && !isByTask(entry) && !differ(source, target)) return;
      strays.push(entry);
      if (isLeaf) wanted.push(name);
    },
  );
  // An old file that the snapshot lacks has come with a folder that was moved, or else it could not be copied.
  const newFolders = new Set(
    strays.filter((each) => each.target?.isDirectory() && isByTask(each)).map(({ name }) => name),
  );
  for (const entry of strays) {
    const { name, source, target } = entry;
    const path = pathIn(own.path, name);
    const isStray = source || isByTask(entry) || foldersAbove(name).some((each) => newFolders.has(each.slice(0, -1)));
    if (!isStray || log.versionOf(`${logged(name)}/`)) continue;
    if (!target?.isDirectory()) fs.rmSync(path, { force: true });
    else if (fs.readdirSync(path).length === 0) fs.rmdirSync(path);
  }
  // What the metric has built is brought too, or it would be built anew for every round.
  await replaceEntries(place, roots, [...wanted, ...(await ignoredAmong(place, own.path, madeByMetric))]);
  if (fs.existsSync(layersOf(checkout))) await replaceFolder(place, layersOf(checkout), layersOf(own));
  if (wanted.length + strays.length > 0) await flush([own.path]);
  if (!checkout.shownAt) {
    const paths = { ...checkout, source: checkout.path, path: own.path };
    await relocateEnvironments(
      paths,
      [...log.ignored].map((name) => posix.join(inside, name)),
    );
  }
}
