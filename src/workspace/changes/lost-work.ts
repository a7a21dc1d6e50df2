/** Gathers all the work of the person's that the task destroyed, and names it for them. */
import { foldersAbove, textOf } from '../place.js';
import type { Loss } from '../track/lines.js';
import type { ChangeLog } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { gitLossesIn } from './git-losses.js';
import { ignoredLossesIn } from './ignored-losses.js';
import { lossesIn } from './losses.js';

/** An ignored folder that has lost more files than this is named in their place. */
const MAX_NAMED_IN_FOLDER = 20;

function namesOf({ ignored }: ChangeLog, losses: Loss[]): string[] {
  const byTop = new Map<string, string[]>();
  for (const { name } of losses) {
    const top = foldersAbove(name).find((folder) => ignored.has(folder)) ?? name;
    const names = byTop.get(top) ?? [];
    names.push(name);
    byTop.set(top, names);
  }
  return [...byTop].flatMap(([top, names]) => (names.length > MAX_NAMED_IN_FOLDER ? top : names));
}

/** `losses` are the files, and `names` also has what was lost in git. */
export async function lostWorkIn(tracker: Tracker): Promise<{ losses: Loss[]; names: string[] }> {
  const { place, log } = tracker;
  const losses = [...(await lossesIn(tracker)), ...(await ignoredLossesIn(tracker))];
  const inGit = new Set((await gitLossesIn(place, log)).map(({ label }) => label));
  return { losses, names: [...inGit, ...namesOf(log, losses)].map(textOf) };
}
