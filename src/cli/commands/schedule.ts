import { duration } from '../../client/words/format.js';
import type { ScheduleStatus } from '../../client.js';
import { oneLine, printable } from '../../text/strings.js';
import { connect } from '../connect.js';
import { type GoalFlags, wholeTask } from '../goal.js';
import { json, print, tell } from '../output.js';

function described({ name, goal, pool, when, paused, next, last }: ScheduleStatus): string {
  const rows = [
    ['Goal', oneLine(goal, 200)],
    ['When', 'cron' in when ? `${when.cron} (${when.timeZone})` : `every ${duration(when.everyS * 1000)}`],
    ['Pool', pool],
    ['Next', paused ? 'paused in Temporal' : next],
    ['Last', last && `${last.at}, ${oneLine(last.outcome, 300)}`],
  ];
  return printable([name, ...rows.flatMap(([title, value]) => (value ? `  ${title}  ${value}` : []))].join('\n'));
}

export async function add(
  name: string,
  words: string[],
  flags: GoalFlags & { cron?: string; every?: number; timeZone?: string; json?: boolean },
): Promise<number> {
  const { cron, every: everyS, timeZone } = flags;
  const added = await connect().schedule(name, { ...(await wholeTask(words, flags)), cron, everyS, timeZone });
  await print(flags.json ? json(added, 2) : described(added));
  if (!added.pool) tell('The engine stays up for it. So that it comes back after a reboot: dogged service install');
  return 0;
}

export async function list(flags: { json?: boolean }): Promise<number> {
  const all = await connect().schedules();
  if (flags.json) await print(json(all, 2));
  else if (all.length === 0)
    tell('There are no schedules. Add one with: dogged schedule add NAME "a goal" --cron "0 2 * * *"');
  else await print(all.map(described).join('\n\n'));
  return 0;
}

export async function rm(name: string): Promise<number> {
  await connect().unschedule(name);
  tell(`Removed the schedule ${name}. Its tasks stay.`);
  return 0;
}
