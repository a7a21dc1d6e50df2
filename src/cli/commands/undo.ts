import type { Change } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { counted } from '../../text/strings.js';
import { canAsk, yesOrNo } from '../ask.js';
import { connect } from '../connect.js';
import { tell } from '../output.js';

const SHOWN = 40;
const VERBS = { added: 'bring back', modified: 'restore', deleted: 'remove' };

function show(changes: Change[]): void {
  for (const { path, change } of changes.slice(0, SHOWN))
    tell(`  ${VERBS[change].padEnd(11)}${path.replaceAll('\n', '\\n')}`);
  if (changes.length > SHOWN) tell(`  and ${changes.length - SHOWN} more`);
}

export async function undo(
  id: string,
  { step, redo, yes }: { step?: number; redo?: boolean; yes?: boolean },
): Promise<number> {
  if (redo && step !== undefined) throw new UsageError('Give --step or --redo, not both.');
  const task = connect().task(id);
  const confirm = async (changes: Change[]): Promise<boolean> => {
    show(changes);
    if (!canAsk()) throw new UsageError('Nothing was changed. To do that, give --yes.');
    return yesOrNo('Go ahead?');
  };
  const changes = await task.undo({ step, redo, confirm: yes ? undefined : confirm });
  if (yes && changes) show(changes);
  if (!changes) tell('Nothing was changed.');
  else if (changes.length === 0) tell('There is nothing to undo.');
  else tell(`Put back ${counted(changes.length, 'file')}. To take this back: dogged undo ${task.id} --redo`);
  return changes ? 0 : 1;
}
