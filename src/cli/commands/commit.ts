import type { CommitOptions } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { counted, shellWord, someOf } from '../../text/strings.js';
import { connect } from '../connect.js';
import { json, print, tell } from '../output.js';

export async function commit(
  id: string,
  { branch, message, ...flags }: CommitOptions & { json?: boolean },
): Promise<number> {
  const task = await connect().find(id);
  if (!('commit' in task)) throw new UsageError("A pool's task is committed by its worker, if it is sent with --push.");
  const made = await task.commit({ branch, message });
  if (flags.json) await print(json(made));
  const { withSecrets = [] } = made;
  const untracked = made.leftOut.filter((name) => !withSecrets.includes(name));
  if (untracked.length > 0) tell(`Left out, since git does not track them: ${someOf(untracked, 10)}`);
  if (withSecrets.length > 0) tell(`Left out, since they hold a secret: ${someOf(withSecrets, 10)}`);
  if (made.files.length === 0) tell('There is nothing to commit.');
  else
    tell(
      `Committed ${counted(made.files.length, 'file')} as ${made.id?.slice(0, 7)}, on ${made.branch ?? 'a detached HEAD'}.`,
    );
  if (made.files.length > 0 && made.branch && made.branch === task.status().branch)
    tell(`To merge it: git merge ${shellWord(made.branch)}`);
  return 0;
}
