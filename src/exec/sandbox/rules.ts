/**
 * This module turns a policy into rules about paths, for any back end. The deepest rule wins.
 * Of two rules for one path, the later wins.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { installationOf } from '../../config/installations.js';
import { sharedFolders } from '../../config/tool-homes.js';
import { listFolder, lstatOrNothing } from '../../os/files.js';
import { isWithin, outermost } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';

export interface Rule {
  path: string;
  access: 'read' | 'write' | 'hidden';
  /** If this is set, it is shown in place of `path`. */
  from?: string;
  /** If this is set, changes are kept here and `path` stays as it is. */
  layer?: string;
  /** A layer lies over this folder, if not over `path`. The names of its work folders begin with `work`. */
  lower?: string;
  work?: string;
  /** If this is set, `path` is a link to it. */
  linkTo?: string;
  /** Nothing of the real folder is seen, but what deeper rules show. */
  isClosed?: true;
  /** A layer may hold a copy of this file in its place, which commands can then change. */
  mayCopy?: true;
  /** It is a part of showing a checkout, which has made sure of its own mount points. */
  isOfCheckout?: true;
}

export const each = (paths: string[], access: Rule['access']): Rule[] => paths.map((path) => ({ path, access }));

const depth = ({ path }: Rule): number => (path === '/' ? 0 : path.split('/').length);

/** Keeps one rule for each path, and sorts them with the shallowest first. */
export const inOrder = (rules: Rule[]): Rule[] =>
  [...new Map(rules.map((rule) => [rule.path, rule])).values()].sort((a, b) => depth(a) - depth(b));

export const ruleFor = (ordered: Rule[], path: string): Rule | undefined =>
  ordered.findLast((rule) => isWithin(rule.path, path));

/**
 * Makes a folder and returns its path.
 * A failure is ignored, since a command could not make it either, and a path that does not exist is not mounted.
 */
export function made(path: string): string {
  try {
    fs.mkdirSync(path, { recursive: true });
  } catch {}
  return path;
}

/**
 * Says whether the person has granted the task this path itself, in which case no layer or copy may stand in for it.
 */
export const isGiven = ({ workspace, allowWrite }: Confinement, path: string): boolean =>
  [workspace, ...allowWrite].some((open) => isWithin(open, path));

/** Gives the closed folders, but for those that the person has opened by granting them whole. */
export const closedOf = (confinement: Confinement): string[] =>
  (confinement.closed ?? []).filter(
    (folder) => !isGiven(confinement, folder) && !confinement.allowRead.some((open) => isWithin(open, folder)),
  );

export const isInClosed = (confinement: Confinement, path: string): boolean =>
  closedOf(confinement).some((folder) => isWithin(folder, path));

/** Gives what toolchains need of the closed folders. The runner needs this Node, which may be on no PATH. */
export function shownOf(confinement: Confinement): string[] {
  const { shown = [], secret, own, homes = [] } = confinement;
  const closed = closedOf(confinement);
  const isClosed = (path: string): boolean => closed.some((folder) => isWithin(folder, path));
  const needsNode = isClosed(process.execPath) && !shown.some((path) => isWithin(path, process.execPath));
  const node = needsNode ? installationOf(process.execPath, sharedFolders(homes, confinement.moved ?? {})) : [];
  return outermost([...shown, ...node]).filter(
    (path) =>
      isClosed(path) && !isGiven(confinement, path) && ![...secret, ...own].some((hidden) => isWithin(hidden, path)),
  );
}

function closingRules(confinement: Confinement): Rule[] {
  const show = (path: string): Rule => {
    const stats = lstatOrNothing(path);
    if (stats?.isSymbolicLink()) return { path, access: 'read', linkTo: fs.readlinkSync(path) };
    return stats?.isFile() ? { path, access: 'read', mayCopy: true } : { path, access: 'read' };
  };
  return [
    ...closedOf(confinement).map((path): Rule => ({ path, access: 'hidden', isClosed: true })),
    ...shownOf(confinement).map(show),
  ];
}

function gitRules(confinement: Confinement): Rule[] {
  const { git, mode, workspace, checkout } = confinement;
  // A checkout's git folder is the task's own, so it may install hooks there.
  if (!git || (checkout && isWithin(checkout.path, git.common))) return [];
  const modules = (folder: string): string[] =>
    listFolder(join(folder, 'modules')).flatMap((name) => [
      join(folder, 'modules', name),
      ...modules(join(folder, 'modules', name)),
    ]);
  if (mode === 'workspace' && fs.existsSync(git.common)) made(join(git.common, 'hooks'));
  // A worktree's `.git` is a file that says where the rest is, and its submodules are in a folder of its own.
  const frozen = [
    ...[git.common, ...modules(git.common), ...modules(git.folder)].map((folder) => join(folder, 'hooks')),
    ...(git.folder === join(git.root, '.git') ? [] : [join(git.root, '.git')]),
  ];
  // A repository of dotfiles has the home for its root, and that stays closed.
  const holdsHome = closedOf(confinement).some((folder) => isWithin(git.root, folder));
  return [
    ...(git.root === workspace || git.root === '/tmp' || holdsHome ? [] : each([git.root], 'read')),
    { path: git.common, access: mode === 'workspace' ? 'write' : 'read' },
    ...each(frozen, 'read'),
  ];
}

export function rulesOf(confinement: Confinement): Rule[] {
  const { mode, allowRead, readable, sshAgent, checkout } = confinement;
  // A checkout holds the whole repository, and all of that is the task's to change.
  const workspace = checkout?.path ?? confinement.workspace;
  // Paths in the workspace are readable already, and a rule to read one would stop writes to it.
  const toRead = [...allowRead, ...readable, ...(sshAgent ? [sshAgent] : [])].filter(
    (path) => !isWithin(workspace, path),
  );
  // A checkout reads the objects of the repository that it was made from.
  const borrowed = checkout?.borrowed.map(({ from }) => join(from, 'objects')) ?? [];
  return [
    ...closingRules(confinement),
    ...each(
      borrowed.filter((path) => isInClosed(confinement, path)),
      'read',
    ),
    { path: workspace, access: mode === 'workspace' ? 'write' : 'read' },
    ...each(confinement.secret, 'hidden'),
    ...each(toRead, 'read'),
    ...gitRules(confinement),
    ...each(confinement.allowWrite, 'write'),
    ...each(confinement.frozen ?? [], 'read'),
    ...each(confinement.own.map(made), 'hidden'),
  ];
}
