/** Asks a person who is at the task's prompt, or reads its thread, to allow the hosts that a command was refused. */
import { join } from 'node:path';
import { isNamed } from '../../config/reach.js';
import { ownerOf } from '../../config/task-kind.js';
import { isAttended } from '../../exec/attended.js';
import { hold } from '../../journal/steering.js';
import { hasThread } from '../../journal/thread.js';
import type { Halt } from '../../protocol/halt.js';
import type { ToolContext, ToolResult } from '../tool.js';
import type { Account } from './account.js';
import { toAllow } from './hosts.js';

/** The command is not run again, since it may have done a part of its work. The model is told that it can be. */
export async function askForHosts(
  { task, key, closing }: ToolContext,
  { refusals = [], ...result }: ToolResult & Pick<Account, 'refusals'>,
): Promise<ToolResult | Halt> {
  const { settings, folder, journal } = task;
  const action = `${key}.hosts`;
  const decision = journal.entries.findLast((entry) => entry.type === 'decision' && entry.action === action);
  if (decision?.type === 'decision') {
    const denied = `The person did not allow that${decision.text ? `, and said: ${decision.text}` : '.'}`;
    const news = decision.approved ? 'The person has now allowed that. Run the command again.' : denied;
    return { ...result, output: `${result.output}\n[${news}]` };
  }
  const hosts = refusals.map(toAllow).filter((host) => !isNamed(settings.policy, host));
  const attended = [ownerOf(settings), settings.attemptOf ?? settings.itemOf ?? []]
    .flat()
    .some((id) => isAttended(join(folder.path, '..', id)));
  // A task that was left to work alone must not stall on each host that it can do without.
  const asksInThread = (): boolean => (settings.ask || settings.approval.mode !== 'never') && hasThread(task);
  if (hosts.length === 0 || !(attended || asksInThread()) || closing || settings.pool) return result;
  const why = 'a command was refused it';
  const text = hosts.join('\n');
  return hold(task, {
    reason: 'approval',
    message: `This needs approval, because ${why}:\nnetwork: ${hosts.join(', ')}`,
    action,
    approval: {
      id: `${settings.id}/${action}`,
      name: 'network',
      subject: hosts.join(', '),
      why,
      text,
      kinds: [],
      hosts,
    },
  });
}
