/** Puts refs and the stash back, with the objects that they need. Git does it, so that its locks and reflogs hold. */
import { gitInRepository, unlessNo } from '../git.js';
import { IDENTITY } from '../keep/git-folder.js';
import { restoreObjects } from '../keep/git-objects.js';
import { STASH } from '../keep/refs.js';
import { type Place, pathOf, textOf } from '../place.js';
import { partsOf, type Version } from '../store/version.js';
import { statsOf } from '../track/walk.js';
import type { Move } from './move.js';
import { makeFoldersBelow } from './restore.js';

const REASON = 'dogged: undo';
/** A reflog's entry needs a name, and the person may have set none. */
const IDENTITY_FOR_REFLOG = { GIT_COMMITTER_NAME: 'dogged', GIT_COMMITTER_EMAIL: 'dogged@localhost' };

const idOf = (version: Version): string => (version ? partsOf(version).id : '');

class GitFolder {
  constructor(
    private readonly place: Place,
    private readonly path: string,
  ) {}

  async git(args: string[], input?: string, gitDir = this.path): Promise<string> {
    const folders = { root: this.path, folder: this.path, common: this.path };
    const where = [`--git-dir=${gitDir}`, `--work-tree=${this.path}`];
    const call = { input, env: IDENTITY_FOR_REFLOG };
    return `${await gitInRepository(this.place, folders, [...where, ...args], call)}`.trim();
  }

  /** Whether every object of these commits is there. A partial clone's remote holds those that it promised. */
  hasHistoryOf(ids: string[]): Promise<boolean> {
    const args = ['rev-list', '--objects', '--quiet', '--missing=allow-promisor', '--stdin', '--not', '--all'];
    const exist = async (): Promise<boolean> =>
      !/ missing$/m.test(await this.git(['cat-file', '--batch-check'], `${ids.join('\n')}\n`));
    return this.git(args, `${ids.join('\n')}\n`).then(exist, () => false);
  }

  /** It says no if the ref is no longer at `from`, so that a commit made meanwhile is not lost. */
  async moveRef(ref: string, from: string, to: string, hasIndex: boolean): Promise<boolean> {
    const now = (await this.git(['rev-parse', '-q', '--verify', ref]).catch(unlessNo)) ?? '';
    if (now !== from) return now === to;
    await this.git(['update-ref', '-m', REASON, ...(to ? [ref, to] : ['-d', ref]), from]);
    if (from && to && !hasIndex) await this.moveIndex(ref, from, to);
    return true;
  }

  /** The index follows the branch that is checked out, or else it would hold the move's reverse as staged changes. */
  private async moveIndex(ref: string, from: string, to: string): Promise<void> {
    const { common, folder } = this.place.repository ?? {};
    const gitDir = common === this.path ? folder : this.path;
    if ((await this.git(['symbolic-ref', '-q', 'HEAD'], '', gitDir).catch(unlessNo)) !== ref) return;
    // Git refuses if that would lose a staged change, and the index then stays as it is.
    await this.git(['read-tree', '-i', '-m', from, to], '', gitDir).catch(() => {});
  }

  /** Entries come back on top of the stash, in the order in which they were made. */
  async stash(ids: string[]): Promise<void> {
    const there = await this.stashed();
    const wanted = ids.filter((id) => !there.includes(id));
    if (wanted.length === 0) return;
    // A ref may have outlived its reflog, and git would log nothing for setting it to the same commit.
    if (there.length === 0) await this.git(['update-ref', '-d', STASH]);
    const listed = await this.git([
      'log',
      '--no-walk=unsorted',
      '--no-show-signature',
      '--format=%ct %H %s',
      ...wanted,
    ]);
    const entries = [...listed.matchAll(/^(\d+) (\w+) (.*)$/gm)].sort((a, b) => Number(a[1]) - Number(b[1]));
    for (const [, , id = '', subject = REASON] of entries)
      await this.git(['update-ref', '--create-reflog', '-m', subject || REASON, STASH, id]);
  }

  async unstash(id: string): Promise<void> {
    const there = await this.stashed();
    if (!there.includes(id)) return;
    if (there.length === 1) await this.git(['update-ref', '-d', STASH, id]);
    else await this.git(['reflog', 'delete', '--updateref', '--rewrite', `${STASH}@{${there.indexOf(id)}}`]);
  }

  private async stashed(): Promise<string[]> {
    const top = await this.git(['rev-parse', '-q', '--verify', STASH]).catch(unlessNo);
    return top ? (await this.git(['rev-list', '--walk-reflogs', STASH])).split('\n').filter(Boolean) : [];
  }
}

/** Makes the moves of one git folder's refs. Its files must be in place. `hasIndex` says that the index was among them. */
export async function restoreRefs(
  place: Place,
  folder: string,
  { moves, hasIndex }: { moves: Move[]; hasIndex: boolean },
  onMade: (move: Move) => void,
): Promise<void> {
  // A redo has wiped the folder again, and its refs went with it. One that was to come back cannot, and is still owed.
  if (!statsOf(place, `${folder}HEAD`)) return moves.filter(({ to }) => !to).forEach(onMade);
  const repository = new GitFolder(place, `${pathOf(place, folder)}`);
  const refOf = ({ name }: Move): string => textOf(name.slice(folder.length));
  const identity = moves.find((move) => refOf(move) === IDENTITY);
  const refs = moves.filter((move) => move !== identity);
  const ids = refs.flatMap(({ to }) => idOf(to) || []);
  if (identity || (ids.length > 0 && !(await repository.hasHistoryOf(ids))))
    await restoreObjects(place, folder, (name) => makeFoldersBelow(place, folder, name));
  if (identity) onMade(identity);

  const stashes = refs.filter((move) => refOf(move).startsWith(`${STASH}/`));
  for (const move of refs.filter((each) => !stashes.includes(each)))
    if (await repository.moveRef(refOf(move), idOf(move.from), idOf(move.to), hasIndex)) onMade(move);
  for (const { from, to } of stashes) if (!to) await repository.unstash(idOf(from));
  const inOrder = stashes.toSorted((a, b) => (a.out?.[0] ?? 0) - (b.out?.[0] ?? 0));
  await repository.stash(inOrder.flatMap(({ to }) => idOf(to) || []));
  stashes.forEach(onMade);
}
