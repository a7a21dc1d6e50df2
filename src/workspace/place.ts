/** A workspace, and the names of its files. A name is bytes, carried as Latin-1 text, and a folder's ends in a slash. */
import { basename, dirname, join, relative } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../config/paths.js';
import { isChecked, type TaskSettings } from '../config/task-settings.js';
import { confinementOf } from '../exec/sandbox/backends.js';
import { isWithin } from '../os/paths.js';
import type { Confinement, Policy } from '../protocol/sandbox.js';

export interface Place {
  workspace: string;
  repository: Policy['git'];
  /** Names that no snapshot holds. */
  hidden: Set<string>;
  /** The task has checks, so files that could decide them are held even if git ignores them. */
  isChecked?: boolean;
  /** Of the task that the person started. Its sub-tasks' changes are its own. */
  taskFolder: string;
  /** The task's own snapshots, and the folder of those that the home's tasks share. */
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
/** A file that no walk reaches, which only a file tool can have touched. Its name is its whole path. */
export const isApart = (name: string): boolean => name.startsWith('/');

/** Outermost first. */
export const foldersAbove = (name: string): string[] =>
  isApart(name) ? [] : [...name.matchAll(/\/(?!$)/g)].map(({ index }) => name.slice(0, index + 1));

export function pathOf({ workspace }: Pick<Place, 'workspace'>, name: string): string | Buffer {
  const bare = isFolder(name) ? name.slice(0, -1) : name;
  const top = isApart(name) ? '' : bare ? `${workspace}/` : workspace;
  return /[\x80-\xff]/.test(bare) ? Buffer.concat([Buffer.from(top), bytesOf(bare)]) : top + bare;
}

export function isHidden({ hidden }: Place, name: string): boolean {
  return hidden.has(name) || /(^|\/)(\.git\/?|\.dogged-undo)$/.test(name) || name.endsWith(`${TASKS_IN_WORKSPACE}/`);
}

export function nameOf(place: Place, realPath: string): string {
  const name = asName(relative(place.workspace, realPath));
  const isWalked =
    isWithin(place.workspace, realPath) && ![...foldersAbove(name), name].some((each) => isHidden(place, each));
  return isWalked ? name : asName(realPath);
}

export function sharedStoresOf(taskFolder: string): string {
  const home = dirname(dirname(taskFolder));
  // An ephemeral home's tasks move to the home that holds it.
  const isEphemeral = basename(dirname(home)) === 'ephemeral' && /^[0-9a-f]{12}$/.test(basename(home));
  return join(isEphemeral ? dirname(dirname(home)) : home, 'snapshots');
}

export function placeOf(settings: TaskSettings, taskFolder: string): Place {
  const { workspace, policy, env } = settings;
  const left = policy.mode === 'off' || policy.snapshotsLibrary ? [] : [join(workspace, '.dogged')];
  const inside = [...policy.secret, ...policy.own, ...left].filter((path) => isWithin(workspace, path));
  return {
    workspace,
    repository: policy.git,
    hidden: new Set(inside.map((path) => asName(relative(workspace, path))).flatMap((name) => [name, `${name}/`])),
    isChecked: isChecked(settings),
    taskFolder,
    store: join(taskFolder, 'snapshots'),
    sharedStores: sharedStoresOf(taskFolder),
    confinement: confinementOf(settings, []),
    env,
  };
}
