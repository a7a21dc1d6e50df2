import type { Change, Task, UndoOptions } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { counted, someOf } from '../../text/strings.js';
import { canAsk, yesOrNo } from '../ask.js';
import { connect } from '../connect.js';
import { print, tell } from '../output.js';

const SHOWN = 40;
const NAMED = 5;
const VERBS = { added: 'bring back', modified: 'restore', deleted: 'remove' };
const EXCLUSIVE = ['step', 'last', 'redo', 'recover', 'copy', 'list'] as const;

type Flags = Pick<UndoOptions, 'step' | 'last' | 'redo' | 'recover' | 'copy' | 'background'> & {
  list?: boolean;
  yes?: boolean;
};

/** Shared files come first, so that a long list hides none. */
export function show(changes: Change[], say = tell): void {
  const ordered = changes.toSorted((a, b) => Number(b.shared ?? false) - Number(a.shared ?? false));
  for (const { path, change, shared, replacesYours } of ordered.slice(0, SHOWN)) {
    const mark = replacesYours
      ? '  (shared: your edit goes too, and a copy is kept)'
      : shared
        ? '  (shared with you)'
        : '';
    say(`  ${VERBS[change].padEnd(11)}${path.replaceAll('\n', '\\n')}${mark}`);
  }
  if (changes.length > SHOWN) say(`  and ${changes.length - SHOWN} more`);
}

async function list(task: Task): Promise<number> {
  const copies = await task.copies();
  for (const { number, at, what, paths } of copies)
    await print(`${number}  ${at.slice(0, 19)}Z  ${what}: ${someOf(paths, NAMED)}`);
  tell(copies.length > 0 ? `To bring one back: dogged undo ${task.id} --copy N` : 'Nothing has been replaced.');
  return 0;
}

export async function undo(id: string, flags: Flags): Promise<number> {
  const [first, second] = EXCLUSIVE.filter((flag) => flags[flag] !== undefined);
  if (second) throw new UsageError(`Give --${first} or --${second}, not both.`);
  const task = connect().task(id);
  if (flags.list) return list(task);
  const confirm = async (changes: Change[]): Promise<boolean> => {
    show(changes);
    if (!canAsk()) throw new UsageError('Nothing was changed. To do that, give --yes.');
    return yesOrNo('Go ahead?');
  };
  const changes = await task.undo({ ...flags, confirm: flags.yes ? undefined : confirm, note: tell });
  if (flags.yes && changes) show(changes);
  const back = flags.redo
    ? `For what that replaced: dogged undo ${task.id} --list`
    : `To take this back: dogged undo ${task.id} --redo`;
  if (!changes) tell('Nothing was changed.');
  else if (changes.length === 0) tell('There is nothing to undo.');
  else tell(`Put back ${counted(changes.length, 'file')}. ${back}`);
  return changes ? 0 : 1;
}
