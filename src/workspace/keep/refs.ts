/**
 * Reads a git folder's refs and stash as entries of the change log. A ref's name is its path, whether it is loose or
 * packed, and each entry of the stash is named `refs/stash/ID`. Git is not run unless the refs are in a reftable,
 * since a workspace may hold a hundred repositories.
 */
import { gitInWorkspace } from '../git.js';
import { isFolder, type Place, pathOf } from '../place.js';
import { pacing } from '../track/walk.js';
import { textIn } from './tree.js';

export const STASH = 'refs/stash';
const STASH_LOG = `logs/${STASH}`;

/** Whether a file of a git folder holds refs. `inner` is its name inside that folder. */
export const holdsRefs = (inner: string): boolean =>
  /^(refs|reftable)\/./.test(inner) || inner === 'packed-refs' || inner === STASH_LOG;

/** Gives lines of `ID NAME`, of which the later holds, and the ids in the stash from the oldest on. */
async function fromFiles(place: Place, folder: string, files: string[]): Promise<{ lines: string; stash: string[] }> {
  const pace = pacing();
  const lines = [textIn(place, `${folder}packed-refs`)];
  for (const name of files.filter((each) => each.startsWith(`${folder}refs/`) && !isFolder(each))) {
    await pace();
    lines.push(`${textIn(place, name).trim()} ${name.slice(folder.length)}`);
  }
  return { lines: lines.join('\n'), stash: textIn(place, folder + STASH_LOG).match(/(?<=^\w+ )\w+/gm) ?? [] };
}

async function fromGit(place: Place, folder: string): Promise<{ lines: string; stash: string[] }> {
  const git = async (...args: string[]): Promise<string> =>
    (await gitInWorkspace(place, [`--git-dir=${pathOf(place, folder)}`, ...args])).toString('latin1');
  const lines = await git('for-each-ref', '--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)');
  const stash = lines.includes(` ${STASH}\n`) ? await git('rev-list', '--walk-reflogs', STASH) : '';
  return { lines, stash: stash.match(/\w+/g)?.reverse() ?? [] };
}

/** Maps each ref's name to its id. `files` are the names in `folder` for which `holdsRefs` is true. */
export async function refsIn(place: Place, folder: string, files: string[]): Promise<Map<string, string>> {
  const hasTable = files.includes(`${folder}reftable/tables.list`);
  const { lines, stash } = await (hasTable ? fromGit(place, folder) : fromFiles(place, folder, files));
  const refs = new Map<string, string>();
  for (const [, id = '', ref] of lines.matchAll(/^([0-9a-f]{40,64}) (refs\/[^ \n]+)$/gm)) refs.set(folder + ref, id);
  // The reflog is the stash. Its ref alone shows in no `git stash list`, as after `git reflog expire --all`.
  refs.delete(folder + STASH);
  for (const id of stash) refs.set(`${folder}${STASH}/${id}`, id);
  return refs;
}
