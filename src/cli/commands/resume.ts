import { connect } from '../connect.js';
import { resumeOptions, type TaskFlags, type ViewFlags } from '../flags.js';
import { tell } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

export async function resume(id: string, flags: TaskFlags & ViewFlags & { follow?: boolean }): Promise<number> {
  const task = await connect().find(id);
  const { seq } = await task.status();
  const resumed = await task.resume(resumeOptions(flags));
  if (!resumed) tell(`Task ${task.id} is done. To give it more to do: dogged say ${task.id} "…"`);
  if (flags.follow || flags.json) return watch(task, { ...flags, owned: false, interrupt: interruption(), after: seq });
  if (resumed) tell(`Resumed. To follow it: dogged attach ${task.id}`);
  return 0;
}
