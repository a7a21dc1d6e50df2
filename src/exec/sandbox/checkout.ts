/** How bubblewrap shows a checkout: at the path of the folder that it was made from, with layers over its large folders. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { lstatOrNothing, removeTree } from '../../os/files.js';
import { isWithin, realOrFuture, realOrNothing, rebased } from '../../os/paths.js';
import { type Checkout, holderOf, type Lent, layersOf } from '../../protocol/checkout.js';
import type { Confinement } from '../../protocol/sandbox.js';
import type { Rule } from './rules.js';

/** A command may have put a link on the way to a path, to have something else mounted through it. */
const isReal = (path: string): boolean => realOrNothing(path) === path;

/** Only the sandbox that runs commands has a home. One for a single git command needs neither the path nor the layers. */
function shownAt({ checkout, home }: Confinement): string | undefined {
  return home && checkout?.shownAt && isReal(checkout.shownAt) ? checkout.shownAt : undefined;
}

const pathsOf = ({ path, standsInFor }: Checkout): string[] => (standsInFor ? [path, standsInFor] : [path]);

/** The path by which commands know this one. */
export function asShown(confinement: Confinement, path: string): string {
  const shown = shownAt(confinement);
  const own = confinement.checkout && pathsOf(confinement.checkout).find((each) => isWithin(each, path));
  return shown && own ? rebased(path, own, shown) : path;
}

/** The layers that are still in use. A command may have moved or removed the folder that one was for. */
export const liveLayers = (checkout: Checkout): Lent[] =>
  checkout.layered.filter(({ name, from }) =>
    [from, join(checkout.path, name), join(layersOf(checkout), name)].every(isReal),
  );

/** What the checkout has from elsewhere, as if it lay at `top`. */
export function lentRules(checkout: Checkout, top: string, access: Rule['access']): Rule[] {
  const layers = liveLayers(checkout).map(({ name, from }): Rule => {
    const path = join(top, name);
    const overlay = { layer: join(layersOf(checkout), name), lower: from, work: join(holderOf(checkout), '.work-') };
    return access === 'write' ? { path, access, ...overlay } : { path, access, from };
  });
  const readOnly = checkout.readOnly.filter(({ name, from }) => [from, join(checkout.path, name)].every(isReal));
  return [...layers, ...readOnly.map(({ name, from }): Rule => ({ path: join(top, name), access: 'read', from }))];
}

/** `rules` are those for the files where they really are. */
export function withCheckout(rules: Rule[], confinement: Confinement): Rule[] {
  const { checkout, mode, home, allowWrite } = confinement;
  if (!checkout) return rules;
  const access = mode === 'workspace' ? 'write' : 'read';
  const borrowed = checkout.borrowed.filter(({ from }) => isReal(from));
  // Each holder is replaced by an empty folder, in which a link or a mount can then be made under any name.
  // A copy of a copy borrows through the links of the first checkout.
  const holders = new Set([...pathsOf(checkout), ...borrowed.map(({ link }) => link)].map((path) => dirname(path)));
  const own: Rule[] = [
    ...[...holders].map((path): Rule => ({ path, access: 'hidden', isOfCheckout: true })),
    ...borrowed.map(({ link, from }): Rule => ({ path: link, access: 'read', from })),
  ];
  const shown = shownAt(confinement);
  if (!shown) return [...rules, ...own, ...(home ? lentRules(checkout, checkout.path, access) : [])];

  // Nothing of the source may show through, but for what the person has given the task to change, and what hides.
  const isCovered = (path: string): boolean => [shown, ...pathsOf(checkout)].some((top) => isWithin(top, path));
  const staysInside = ({ path, access }: Rule): boolean =>
    path !== shown &&
    isWithin(shown, path) &&
    (access === 'hidden' || allowWrite.includes(path)) &&
    realOrFuture(rebased(path, shown, checkout.path)) === rebased(path, shown, checkout.path);
  const lent = lentRules(checkout, shown, access);
  // A mask over a path that the checkout lacks would leave an empty file in it.
  const masksSomething = ({ path, access }: Rule): boolean => {
    const copy = lstatOrNothing(rebased(path, shown, checkout.path));
    const isCopied = copy !== undefined && copy.isDirectory() === lstatOrNothing(path)?.isDirectory();
    return access === 'hidden' && (isCopied || lent.some((each) => isWithin(each.path, path)));
  };
  return [
    ...rules.filter(({ path }) => !isCovered(path)),
    ...own,
    ...pathsOf(checkout).map((path): Rule => ({ path, access, linkTo: shown })),
    { path: shown, access, from: checkout.path, isOfCheckout: true },
    ...lent,
    ...rules.filter(staysInside).map((rule): Rule => (masksSomething(rule) ? { ...rule, isOfCheckout: true } : rule)),
  ];
}

const changeMarker = (checkout: Checkout): string => join(holderOf(checkout), '.layers-changed');

/**
 * A mounted layer remembers which files it lacks, and does not see what another sandbox adds to it. So a sub-task that
 * has changed a layer `since` it began leaves a mark, after which commands get a new sandbox.
 */
export function markLayersChanged(checkout: Checkout, since: number): void {
  const hasChanged = ({ name }: Lent): boolean =>
    (lstatOrNothing(join(layersOf(checkout), name))?.ctimeMs ?? 0) > since;
  if (liveLayers(checkout).some(hasChanged)) fs.writeFileSync(changeMarker(checkout), '');
}

export const layersChangedAt = (checkout: Checkout): number | undefined =>
  checkout.layered.length > 0 ? lstatOrNothing(changeMarker(checkout))?.mtimeMs : undefined;

/**
 * A folder that has a layer is a mount, so `rm -rf` can empty it and cannot remove it. This finishes that for each one that
 * is empty, and gives their names. To remove a mount point from outside ends the mount in every sandbox.
 */
export function removeEmptiedLayers(checkout: Checkout): string[] {
  const isEmptied = ({ name, from }: Lent): boolean => {
    const layer = join(layersOf(checkout), name);
    // A layer marks a removed file with a character device.
    const isRemoved = (entry: string): boolean => lstatOrNothing(join(layer, entry))?.isCharacterDevice() === true;
    return [from, layer].every((folder) => fs.readdirSync(folder).every(isRemoved));
  };
  const emptied = liveLayers(checkout).filter(isEmptied);
  for (const { name } of emptied) for (const top of [checkout.path, layersOf(checkout)]) removeTree(join(top, name));
  return emptied.map(({ name }) => name);
}
