/**
 * Describes a workspace, and names its files. A name is a path's bytes, carried as Latin-1 text so that names which are
 * not UTF-8 survive. A folder's name ends in a slash.
 */
import { basename, dirname, join, relative } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../config/paths.js';
import { isChecked, type TaskSettings } from '../config/task-settings.js';
import { confinementOf } from '../exec/sandbox/backends.js';
import { isWithin } from '../os/paths.js';
import type { Confinement, Policy } from '../protocol/sandbox.js';

export interface Place {
  workspace: string;
  repository: Policy['git'];
  /** The names that are left out of every snapshot. */
  hidden: Set<string>;
  /** The task has checks, so files that could decide them are tracked even if git ignores them. */
  isChecked?: boolean;
  /** The task works in a checkout, where the person's ignored files and git folder are out of its reach. */
  isCheckout?: boolean;
  /** That checkout, if it was made from a commit. */
  worktree?: Policy['checkout'];
  /** This is the git folder that a checkout takes its objects from. */
  borrowsFrom?: string;
  /** No command runs here, so only what dogged itself writes needs a copy. */
  isOrigin?: boolean;
  /** The folder of the top-level task. The changes of its sub-tasks are logged as its own. */
  taskFolder: string;
  /** `store` has the task's own snapshots. `sharedStores` is the folder of the stores that the home's tasks share. */
  store: string;
  sharedStores: string;
  confinement: Confinement | undefined;
  env: Record<string, string | undefined>;
}

/** An undo writes each file under this name first. */
export const DRAFT = '.dogged-undo';

export const asName = (path: string): string => Buffer.from(path).toString('latin1');
export const bytesOf = (name: string): Buffer => Buffer.from(name, 'latin1');
export const textOf = (name: string): string => bytesOf(name).toString();
export const isFolder = (name: string): boolean => name.endsWith('/');
/**
 * Whether no walk reaches the file, because it is hidden or outside the workspace. Its name is then its absolute path.
 */
export const isExternal = (name: string): boolean => name.startsWith('/');

/** Whether the file is in a checkout of which the workspace is only a sub-folder. No walk reaches these either. */
export const isBeside = (name: string): boolean => name.startsWith('../');

/** Gives the names of the folders that contain this one, outermost first. */
export const foldersAbove = (name: string): string[] =>
  isExternal(name) ? [] : [...name.matchAll(/\/(?!$)/g)].map(({ index }) => name.slice(0, index + 1));

export function pathOf({ workspace }: Pick<Place, 'workspace'>, name: string): string | Buffer {
  if (isBeside(name)) return pathOf({ workspace: dirname(workspace) }, name.slice('../'.length));
  const bare = isFolder(name) ? name.slice(0, -1) : name;
  const top = isExternal(name) ? '' : bare ? `${workspace}/` : workspace;
  return /[\x80-\xff]/.test(bare) ? Buffer.concat([Buffer.from(top), bytesOf(bare)]) : top + bare;
}

export const isGitEntry = (name: string): boolean => /(^|\/)\.git\/?$/.test(name);

export function isHidden({ hidden }: Place, name: string): boolean {
  return hidden.has(name) || /(^|\/)(\.git\/?|\.dogged-undo)$/.test(name) || name.endsWith(`${TASKS_IN_WORKSPACE}/`);
}

export function nameOf(place: Place, realPath: string): string {
  const name = asName(relative(place.workspace, realPath));
  const top = (place.isCheckout && place.repository?.root) || place.workspace;
  const isOwn = isWithin(top, realPath) && ![...foldersAbove(name), name].some((each) => isHidden(place, each));
  return isOwn ? name : asName(realPath);
}

/** Unlike `nameOf`, this gives a relative name to a hidden file too. */
export const nameInWorkspace = ({ workspace }: Place, realPath: string): string =>
  asName(isWithin(workspace, realPath) ? relative(workspace, realPath) : realPath);

/**
 * Whether `--allow-write` names this path or a folder around it. A grant of a folder above the workspace does not count,
 * since it was given for something else.
 */
export function isGranted({ confinement, workspace, repository }: Place, path: string): boolean {
  const isInside = (grant: string): boolean =>
    [workspace, repository?.common ?? workspace].some((top) => isWithin(top, grant));
  return confinement?.allowWrite.some((grant) => isInside(grant) && isWithin(grant, path)) === true;
}

export function sharedStoresOf(taskFolder: string): string {
  const home = dirname(dirname(taskFolder));
  // An ephemeral home's tasks later move to the home that contains it, so they use that home's stores from the start.
  const isEphemeral = basename(dirname(home)) === 'ephemeral' && /^[0-9a-f]{12}$/.test(basename(home));
  return join(isEphemeral ? dirname(dirname(home)) : home, 'snapshots');
}

export function placeOf(settings: TaskSettings, taskFolder: string): Place {
  const { workspace, policy, env } = settings;
  const library = policy.mode === 'off' || policy.snapshotsLibrary ? [] : [join(workspace, '.dogged')];
  const inside = [...policy.secret, ...policy.own, ...library].filter((path) => isWithin(workspace, path));
  return {
    workspace,
    repository: policy.git,
    hidden: new Set(inside.map((path) => asName(relative(workspace, path))).flatMap((name) => [name, `${name}/`])),
    isChecked: isChecked(settings),
    isCheckout: policy.checkout !== undefined,
    worktree: (settings.worktree ?? settings.origin) && policy.checkout?.borrowed.length ? policy.checkout : undefined,
    borrowsFrom: policy.checkout?.borrowed[0]?.from,
    taskFolder,
    store: join(taskFolder, 'snapshots'),
    sharedStores: sharedStoresOf(taskFolder),
    confinement: confinementOf(settings, []),
    env,
  };
}
