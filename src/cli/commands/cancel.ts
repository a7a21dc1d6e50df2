import { connect } from '../connect.js';
import { stateName } from '../format.js';
import { tell } from '../output.js';

const PATIENCE_MS = 15_000;

export async function cancel(id: string, words: string[], flags: { reason?: string }): Promise<number> {
  const task = await connect().find(id);
  const wasOpen = await task.cancel(flags.reason ?? (words.join(' ') || undefined));
  const result = await task.wait(AbortSignal.timeout(PATIENCE_MS)).catch(() => undefined);
  if (!result && !('undo' in task)) tell(`Task ${task.id} stops when its worker gets the order.`);
  else if (!result) tell(`The commands of ${task.id} are stopped. The worker has yet to record that.`);
  else if (wasOpen && result.stoppedBy === 'cancelled')
    tell(`Cancelled ${task.id}. To go on: dogged resume ${task.id}`);
  else tell(`Task ${task.id} had already ended (${stateName({ state: result.stoppedBy, reason: result.reason })}).`);
  return 0;
}
