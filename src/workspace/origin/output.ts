/** Brings the ignored files that kept rounds made, such as a build or a trained model, to the person's own folder. */
import fs from 'node:fs';
import { join } from 'node:path';
import { isInstalled, isRemakeable, isRunOutput } from '../../ecosystems/index.js';
import { isWithin } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';
import { compare, differ, type Roots, replaceEntries } from '../checkout/compare.js';
import { foldersAbove, textOf } from '../place.js';
import { isUncopied } from '../store/version.js';
import type { Tracker } from '../track/tracker.js';
import { isOutOfReach } from './follow.js';
import { hooksOf } from './place.js';

export interface Output {
  roots: Roots;
  /** These are new, or replace something that a tool can make again. */
  toBring: string[];
  /** The person has another version of these, which is not written over. */
  heldBack: string[];
}

/** `since` is when the checkout was made. Packages are left out, since half of an install is worse than none. */
export async function outputOf(own: Tracker, origin: Tracker, checkout: Checkout, since: number): Promise<Output> {
  const { log, place } = own;
  const roots = { source: place.workspace, target: origin.place.workspace };
  const hooks = await hooksOf(origin.place);
  const isUnreachable = isOutOfReach(own, origin, checkout);
  const isSkipped = (name: string): boolean =>
    isUnreachable(name) ||
    isInstalled(name) ||
    fs.existsSync(join(roots.source, textOf(name), 'pyvenv.cfg')) ||
    (hooks !== undefined && isWithin(hooks, join(roots.target, textOf(name)))) ||
    (log.files.has(name) && !isUncopied(log.versionOf(name)));
  const tooLarge = [...log.edits.keys()].filter((name) => isUncopied(log.versionOf(name)));
  const output: Output = { roots, toBring: [], heldBack: [] };
  await compare(roots, [...log.ignored, ...tooLarge], isSkipped, ({ name, source, target }) => {
    if (!source || source.isDirectory() || source.mtimeMs <= since) return;
    if (target && (!differ(source, target) || target.mtimeMs > source.mtimeMs)) return;
    const isBuilt = [...foldersAbove(name), name].some((each) => log.ignored.has(each) && isRemakeable(each));
    if (!target || isBuilt) output.toBring.push(name);
    else if (!isRunOutput(name)) output.heldBack.push(name);
  });
  return output;
}

export const bringOutput = (own: Tracker, { roots, toBring }: Output): Promise<void> =>
  replaceEntries(own.place, roots, toBring);
