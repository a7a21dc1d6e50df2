/** Removes the checkout of a ratchet with no branch, unless it holds work that has not reached the person's folder. */
import fs from 'node:fs';
import type { TaskFolder } from '../../journal/folder.js';
import { removeTreeAsync } from '../../os/files.js';
import { type Checkout, holderOf } from '../../protocol/checkout.js';
import { messageOf } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { openLog } from '../changes/open.js';
import type { Removal } from '../checkout/remove.js';
import { placeOf, textOf } from '../place.js';
import { outputOf } from './output.js';

async function whyNeeded(folder: TaskFolder, checkout: Checkout): Promise<string | undefined> {
  const { tracker: own, state } = await openLog(folder, true, placeOf);
  const { kept, outcome, isSettled, number } = state.rounds ?? {};
  if (!kept || !fs.existsSync(checkout.path)) return undefined;
  if (outcome === 'kept' && !isSettled) return `which has the only copy of round ${number}`;
  const { tracker: origin } = await openLog(folder, true);
  const { heldBack } = await outputOf(own, origin, checkout, state.createdAt);
  return heldBack.length > 0 ? `which has the only copy of ${someOf(heldBack.map(textOf), 5)}` : undefined;
}

/** Gives a sentence on what is kept. */
export async function removeMerged(folder: TaskFolder, { force, user }: Removal): Promise<string | undefined> {
  const { checkout } = folder.settings().policy;
  if (!checkout) return undefined;
  const unknown = (error: unknown): string => `since it is not known what it holds (${messageOf(error)})`;
  const why = user ? `which ${user} is using` : force ? undefined : await whyNeeded(folder, checkout).catch(unknown);
  if (why) return `The task's checkout is kept, ${why}: ${checkout.path}`;
  await removeTreeAsync(holderOf(checkout));
  return undefined;
}
