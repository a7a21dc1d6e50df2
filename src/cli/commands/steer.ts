/** These commands give a task an order, and can follow what comes of it. */
import type { AnyTask } from '../../client.js';
import { connect } from '../connect.js';
import { amendment, resumeOptions, type TaskFlags, type ViewFlags } from '../flags.js';
import { wordsOrInput } from '../input.js';
import { tell } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

type Flags = ViewFlags & { follow?: boolean; reason?: string; always?: boolean };

const follow = (task: AnyTask, flags: ViewFlags, after?: number): Promise<number> =>
  watch(task, { ...flags, owned: false, interrupt: interruption(), after });

export async function attach(id: string, flags: ViewFlags): Promise<number> {
  return follow(await connect().find(id), flags);
}

export async function say(id: string, words: string[], flags: Flags & TaskFlags): Promise<number> {
  const task = await connect().find(id);
  const text = await wordsOrInput(words);
  const { stoppedBy, reason, seq } = await task.status();
  await task.say(text, { images: flags.image });
  if (flags.follow || flags.json) return follow(task, flags, seq);
  if (reason === 'paused') tell(`Queued. The task is paused, and reads it after: dogged resume ${task.id}`);
  else if (reason === 'approval')
    tell(`Queued. The task still waits for: dogged approve ${task.id}, or dogged deny ${task.id}`);
  else if (stoppedBy) tell(`Sent, and the task goes on. To follow it: dogged attach ${task.id}`);
  else tell('Queued for the next model call.');
  return 0;
}

export async function resume(id: string, flags: Flags & TaskFlags): Promise<number> {
  const task = await connect().find(id);
  const { seq, item, parent } = await task.status();
  const resumed = await task.resume(resumeOptions(flags));
  const more = item?.state === 'landed' ? `amend ${parent} --add` : `say ${task.id}`;
  if (!resumed) tell(`Task ${task.id} is done. To give it more to do: dogged ${more} "…"`);
  if (flags.follow || flags.json) return follow(task, flags, seq);
  if (resumed) tell(`Resumed. To follow it: dogged attach ${task.id}`);
  return 0;
}

export async function amend(id: string, flags: TaskFlags): Promise<number> {
  const task = await connect().find(id);
  const told = await task.amend(amendment(flags));
  const { result, approve } = await task.status();
  const hasEnded = result && result.stoppedBy !== 'needs_input';
  if (flags.approve) tell(`Task ${task.id} now has --approve ${approve ?? flags.approve}.`);
  if (flags.jobs) tell(`Task ${task.id} now has --jobs ${flags.jobs}.`);
  const next = hasEnded ? `To go on: dogged resume ${task.id}` : 'It holds from the next model call.';
  if (told) tell(flags.add ? told : `${told}\n${next}`);
  return 0;
}

const deciding =
  (approved: boolean) =>
  async (id: string, words: string[], flags: Flags): Promise<number> => {
    const task = await connect().find(id);
    const { seq } = await task.status();
    const asked = await task.decide({
      approved,
      always: flags.always,
      reason: flags.reason ?? (words.join(' ') || undefined),
    });
    tell(`${approved ? 'Approved' : 'Denied'}: ${asked.slice(asked.indexOf('\n') + 1)}`);
    return flags.follow || flags.json ? follow(task, flags, seq) : 0;
  };

export const approve = deciding(true);
export const deny = deciding(false);

export async function pause(id: string): Promise<number> {
  const task = await connect().find(id);
  if (await task.pause())
    tell(`Task ${task.id} holds once what is running has finished. To go on: dogged resume ${task.id}`);
  else tell(`Task ${task.id} has already ended.`);
  return 0;
}
