import { connect } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { wordsOrInput } from '../input.js';
import { tell } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

export async function say(
  id: string,
  words: string[],
  flags: ViewFlags & { follow?: boolean; image?: string[] },
): Promise<number> {
  const task = await connect().find(id);
  const text = await wordsOrInput(words);
  const { stoppedBy, reason, seq } = await task.status();
  await task.say(text, { images: flags.image });
  if (flags.follow || flags.json) return watch(task, { ...flags, owned: false, interrupt: interruption(), after: seq });
  if (reason === 'paused') tell(`Queued. The task is paused, and reads it after: dogged resume ${task.id}`);
  else if (reason === 'approval')
    tell(`Queued. The task still waits for: dogged approve ${task.id}, or dogged deny ${task.id}`);
  else if (stoppedBy) tell(`Sent, and the task goes on. To follow it: dogged attach ${task.id}`);
  else tell('Queued for the next model call.');
  return 0;
}
