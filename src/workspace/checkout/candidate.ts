/** A checkout of the tree that a task is about to commit, as the person would have it. */
import { join } from 'node:path';
import { lstatOrNothing } from '../../os/files.js';
import { realOrFuture } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';
import { shellWord } from '../../text/strings.js';
import { pathOf, textOf } from '../place.js';
import { confinedGit, namesOf } from './git.js';
import { lend } from './lend.js';
import { type CheckoutOrder, canMount, hiddenBy, inNewHolder, type Made } from './make.js';
import { recordOf } from './record.js';
import { relocateEnvironments } from './relocate.js';

/** The files that git has to write, since the task's differ or are not in its index. It is run in the new checkout's sandbox. */
export const completingCommand = (tree: string): string =>
  `cd "$(git rev-parse --show-toplevel)" && git read-tree --reset ${shellWord(tree)} && git ls-files -z --deleted | git checkout-index -z --stdin`;

/**
 * The tree's files are copied from the task's where they are the same, so that they keep their times and a build redoes only
 * what changed. The ignored files are the person's own, without anything that the task did to its copies of them.
 */
export function checkOutCandidate(order: CheckoutOrder, tree: string): Promise<Made> {
  const { place, policy, signal } = order;
  const from = place.repository?.root ?? place.workspace;
  const git = confinedGit(place, from);
  const isIn = (workspace: string, name: string): boolean => lstatOrNothing(pathOf({ workspace }, name)) !== undefined;
  return inNewHolder(order.path, async (path) => {
    const [names, differing] = await Promise.all([
      git(['ls-tree', '-r', '-z', '--name-only', tree]).then(namesOf),
      git(['diff', '--name-only', '-z', '--no-renames', '--ignore-submodules', tree, '--']).then(namesOf),
    ]);
    const isDiffering = new Set(differing);
    const wanted = [...names.filter((name) => !isDiffering.has(name) && isIn(from, name)), '.git/'];
    const tracked = await lend(place, { path }, { from, wanted, mayLend: ['.git/'] }, hiddenBy(policy), signal);

    const { worktree: own } = place;
    // Nothing is written over the tree's own files, or through one of its links.
    const isFree = (name: string): boolean =>
      !isIn(path, name) && realOrFuture(join(path, textOf(name), '.')) === join(path, textOf(name), '.');
    const brought = own ? recordOf(own).brought.filter((name) => isIn(own.source, name) && isFree(name)) : [];
    const loan = { from: own?.source ?? from, wanted: brought, mayLend: brought };
    const ignored = await lend(place, { path }, loan, hiddenBy(policy), signal);
    const checkout: Checkout = {
      path,
      source: from,
      shownAt: canMount(place) ? (own?.shownAt ?? from) : undefined,
      standsInFor: own?.shownAt && own.path,
      layered: [...tracked.layered, ...ignored.layered],
      readOnly: [...tracked.readOnly, ...ignored.readOnly],
      borrowed: own?.borrowed ?? [],
    };
    if (!checkout.shownAt) await relocateEnvironments({ ...checkout, source: loan.from }, brought);
    return { checkout, warnings: [...tracked.warnings, ...ignored.warnings] };
  });
}
