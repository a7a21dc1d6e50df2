/** Gives a ratchet's checkout what the person has changed in their own folder. It is done only between rounds. */
import { relative } from 'node:path';
import type { Checkout } from '../../protocol/checkout.js';
import { byName } from '../changes/edits.js';
import type { Move } from '../changes/move.js';
import { obstaclesTo } from '../changes/plan.js';
import { restore } from '../changes/restore.js';
import { compare, differ, replaceEntries } from '../checkout/compare.js';
import { recordOf, saveRecord } from '../checkout/record.js';
import { asName, isExternal, isHidden } from '../place.js';
import { isUncopied } from '../store/version.js';
import type { Tracker } from '../track/tracker.js';
import { areAlike } from './place.js';

/** Gives a function that says whether the checkout has a name only on loan, or must not have it at all. */
export function isOutOfReach({ place }: Tracker, origin: Tracker, checkout: Checkout): (name: string) => boolean {
  const lent = [...checkout.layered, ...checkout.readOnly].map(({ name }) =>
    asName(relative(place.workspace, `${checkout.path}/${name}`)),
  );
  return (name) => lent.includes(name) || isHidden(origin.place, name) || isHidden(origin.place, `${name}/`);
}

async function followSources(own: Tracker, origin: Tracker): Promise<void> {
  const moves: Move[] = [];
  for (const [name, { version: to }] of origin.log.files) {
    const from = own.log.versionOf(name);
    const isMovable = !isExternal(name) && !isUncopied(from) && !isUncopied(to);
    if (isMovable && !areAlike(from, to)) moves.push({ name, from, to, clashed: false });
  }
  const obstacles = obstaclesTo(own.place, moves.sort(byName));
  const possible = moves.filter((move) => !obstacles.has(move));
  await restore({ place: own.place, objects: origin.objects }, possible, () => {});
}

/** Of two versions of an ignored file, the one that was written last is taken, as it would be in one folder. */
export async function followIgnored(own: Tracker, origin: Tracker, checkout: Checkout, since: number): Promise<void> {
  const roots = { source: origin.place.workspace, target: own.place.workspace };
  const ignored = [...origin.log.ignored];
  const newer: string[] = [];
  await compare(roots, ignored, isOutOfReach(own, origin, checkout), ({ name, source, target, isLeaf }) => {
    const isNewer = source && source.ctimeMs > (target?.ctimeMs ?? since) && (!target || differ(source, target));
    if (isLeaf && isNewer) newer.push(name);
  });
  await replaceEntries(origin.place, roots, newer);
  if (!own.place.worktree) return;
  const record = recordOf(checkout);
  const inside = asName(relative(checkout.path, own.place.workspace));
  const brought = new Set([...record.brought, ...ignored.map((name) => (inside ? `${inside}/${name}` : name))]);
  if (brought.size > record.brought.length) saveRecord(checkout, { ...record, brought: [...brought] });
}

/** `since` is when the checkout was made. */
export async function followOrigin(own: Tracker, origin: Tracker, checkout: Checkout, since: number): Promise<void> {
  await followSources(own, origin);
  await followIgnored(own, origin, checkout, since);
  await own.look({ authorOf: () => ({ by: 'person' }) });
  origin.log.add([{ type: 'mark', of: 'round' }]);
  await Promise.all([own.sync(), origin.sync()]);
}
