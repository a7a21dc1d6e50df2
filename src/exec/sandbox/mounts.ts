/**
 * This module turns a policy into bubblewrap's arguments.
 * Mounts are made from the shallowest path to the deepest, so the deepest wins.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { lstatOrNothing, removeTree, unlessMissing } from '../../os/files.js';
import { isWithin, realOrNothing } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { withCheckout } from './checkout.js';
import { layerRules, redactedRules, touchesCache } from './home.js';
import { linkedHomeRules } from './linked-home.js';
import { each, inOrder, isInClosed, made, type Rule, ruleFor, rulesOf } from './rules.js';
import { withSkeletons } from './skeleton.js';

/** Without `--cap-drop`, root inside could unmount a mask. */
export const ISOLATION = [
  '--unshare-user',
  '--unshare-pid',
  '--unshare-ipc',
  '--new-session',
  '--die-with-parent',
  '--cap-drop',
  'ALL',
];

/**
 * Lists the Unix sockets that are listening. Each must be masked, since a read-only mount does not stop a connection.
 */
function listeningSockets(): string[] {
  const table = unlessMissing(() => fs.readFileSync('/proc/net/unix', 'utf8')) ?? '';
  return [...table.matchAll(/^\S+ \S+ \S+ 00010000 \S+ \S+ +\d+ (\/.*)$/gm)].flatMap(
    ([, path]) => realOrNothing(path ?? '') ?? [],
  );
}

function wanted(confinement: Confinement, taskFolder: string): Rule[] {
  const { workspace, allowRead, allowWrite, secret, home } = confinement;
  const tmp = made(join(confinement.tmpOf ?? taskFolder, 'tmp'));
  const sockets = listeningSockets().filter(
    (path) => ![workspace, ...allowRead, ...allowWrite].some((open) => isWithin(open, path)),
  );
  const layers = home === 'layered' ? inOrder(layerRules(confinement, taskFolder)) : [];
  // A path in a layer can be read already, and a read-only mount over it would stop writes.
  const isInLayer = (path: string): boolean => {
    const { layer, isClosed } = ruleFor(layers, path) ?? {};
    return !!layer && !isClosed && ![...secret, ...confinement.own].some((hidden) => isWithin(hidden, path));
  };
  // A path that was granted for reading is mounted even so, so that a socket in it can be reached.
  // The exception is a cache, which tools must write to.
  const isWritten = (path: string): boolean => isInLayer(path) && touchesCache(confinement, path);
  return [
    ...each(
      confinement.kept.filter((path) => !isInLayer(path) && !isInClosed(confinement, path)),
      'read',
    ),
    ...['/tmp', '/var/tmp'].map((path): Rule => ({ path, access: 'write', from: tmp })),
    ...each(sockets, 'hidden'),
    ...layers.filter(({ layer }) => !layer),
    ...rulesOf(confinement).filter(
      ({ path, access }) => !(access === 'read' && allowRead.includes(path) && isWritten(path)),
    ),
    ...layers.filter(({ layer }) => layer),
    ...redactedRules(confinement, taskFolder),
    ...(home === 'linked' ? linkedHomeRules(confinement, taskFolder) : []),
  ];
}

export function mountsOf(confinement: Confinement, taskFolder: string): Rule[] {
  // A path with a link in it is never mounted, since a command may have made the link to get a secret mounted.
  const isReal = (path: string): boolean => realOrNothing(path) === path;
  const real = wanted(confinement, taskFolder).filter(({ path, from, linkTo }) =>
    linkTo ? isReal(dirname(path)) : isReal(path) && (!from || isReal(from)),
  );
  const mounts: Rule[] = [
    { path: '/', access: 'read' },
    { path: '/run', access: 'hidden' },
  ];
  for (const mount of inOrder(withCheckout(real, confinement))) {
    // A grant of the whole machine takes the place of the first mount, below the fresh /dev and /proc.
    if (mount.path === '/') {
      mounts[0] = mount;
      continue;
    }
    const under = ruleFor(mounts, mount.path);
    const isCovered = under?.access === 'hidden' || under?.from || under?.isClosed;
    if (mount.access === 'hidden' && isCovered && !mount.isOfCheckout && !mount.isClosed) continue;
    // A link in a folder that is shown is there already.
    if (mount.linkTo && under?.access !== 'hidden' && !under?.isClosed) continue;
    // Renaming a folder would move a protected path below it out from under its rule.
    // So each folder on the way is made a mount, which cannot be renamed.
    // A layer needs none, since it already refuses to rename the person's folders.
    const canMove = under?.access === 'write' && !under.from && !under.layer && mount.access !== 'write';
    mounts.push(...each(canMove ? foldersBetween(under.path, mount.path) : [], 'write'), mount);
  }
  return withSkeletons(mounts, confinement, taskFolder);
}

/** `extra` shows our own files at paths under /run. */
export function bwrapArguments(confinement: Confinement, taskFolder: string, extra: Rule[]): string[] {
  const all = [...mountsOf(confinement, taskFolder), ...extra];
  for (const [index, { path }] of all.entries()) clearMountPoint(ruleFor(all.slice(0, index), path), path);
  // Programs assume that the folder which XDG_CACHE_HOME names exists.
  const ofHome = all.find(({ path }) => path === confinement.userHome)?.layer;
  if (ofHome && !lstatOrNothing(join(confinement.userHome, '.cache'))) made(join(ofHome, '.cache'));
  const masks = all.filter(({ path, access }) => access === 'hidden' && lstatOrNothing(path)?.isDirectory());
  const [root = [], ...flags] = all.map((mount) => {
    const { path, access, from = path, layer, lower = path, work = `${layer}-work-`, linkTo } = mount;
    if (linkTo) return ['--symlink', linkTo, path];
    if (access === 'hidden') return masks.includes(mount) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
    // Each start gets a new work folder, since a sandbox of an earlier policy may still be using its own.
    if (layer) return ['--overlay-src', lower, '--overlay', layer, fs.mkdtempSync(work), path];
    return [access === 'write' ? '--bind' : '--ro-bind', from, path];
  });
  return [
    ...ISOLATION,
    ...(confinement.network && !confinement.reach ? [] : ['--unshare-net']),
    ...root,
    ...['--dev', '/dev', '--proc', '/proc', '--chdir', '/'],
    ...flags.flat(),
    ...masks.flatMap(({ path }) => ['--remount-ro', path]),
  ];
}

function foldersBetween(top: string, path: string): string[] {
  return dirname(path) === top || path === top ? [] : [...foldersBetween(top, dirname(path)), dirname(path)];
}

/**
 * Removes whatever is in the way of a mount point. bubblewrap makes those in the task's /tmp and layers, where a
 * command may have left a link for it to follow.
 */
function clearMountPoint(under: Rule | undefined, path: string): void {
  const own = under?.from ?? under?.layer;
  if (!under || !own || under.isOfCheckout) return;
  for (const step of [...foldersBetween(under.path, path), path]) {
    const kept = join(own, step.slice(under.path.length));
    const left = lstatOrNothing(kept);
    if (left && !(lstatOrNothing(step)?.isDirectory() ? left.isDirectory() : left.isFile() || left.isSocket()))
      removeTree(kept);
  }
}
