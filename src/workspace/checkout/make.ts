/**
 * Making a checkout. A task with `--worktree`, an attempt and a fork get one of a commit. A clean room, a held-out run and a
 * fork with no commit get one of a folder as it is. Both get the folder's ignored files, and neither can change the folder.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { backendOf } from '../../exec/sandbox/backends.js';
import { liveLayers } from '../../exec/sandbox/checkout.js';
import { isDiskFull, removeTreeAsync } from '../../os/files.js';
import { isWithin } from '../../os/paths.js';
import { type Checkout, holderOf, layersOf } from '../../protocol/checkout.js';
import { DoggedError } from '../../protocol/errors.js';
import type { Policy } from '../../protocol/sandbox.js';
import { asName, foldersAbove, type Place, textOf } from '../place.js';
import { ignoredIn } from '../repository.js';
import { pacing } from '../track/walk.js';
import { runProgram } from './git.js';
import { type Loan, lend } from './lend.js';
import { relocateEnvironments } from './relocate.js';
import { fillFromCommit } from './tracked.js';

export interface CheckoutOrder {
  /** The folder that it is made from, with the sandbox that may read it. */
  place: Place;
  policy: Policy;
  /** The folder above this one must not exist yet. */
  path: string;
  /** It may outlive the checkout that it is made from, and so can rest on none of that one's own files or paths. */
  isLasting?: boolean;
  /** The folder that it is made from will change while it lives, so nothing of that is lent to it. */
  isSnapshot?: boolean;
  signal?: AbortSignal;
}

export interface Made {
  checkout: Checkout;
  warnings: string[];
}

/** Whatever goes wrong, no half-made checkout is left. */
export async function inNewHolder<Value>(given: string, make: (path: string) => Promise<Value>): Promise<Value> {
  const holder = holderOf({ path: given });
  try {
    fs.mkdirSync(given, { recursive: true });
    return await make(fs.realpathSync(given));
  } catch (error) {
    await removeTreeAsync(holder);
    if (!isDiskFull(error)) throw error;
    throw Object.assign(new DoggedError(`There is no space on the disk for a checkout in ${dirname(holder)}.`), {
      code: 'ENOSPC',
    });
  }
}

export const canMount = ({ confinement }: Place): boolean =>
  confinement !== undefined && backendOf(confinement).mounts === true;

/** A folder that holds the home is no project, though it may be a repository of dotfiles that ignores all else. */
export const isAProject = (source: string, { policy, path }: Pick<CheckoutOrder, 'policy' | 'path'>): boolean =>
  ![policy.userHome, path].some((each) => isWithin(source, each));

/** To cover a folder that the person has let the task change would take that grant away. */
function whereToShow(source: string, order: CheckoutOrder): string | undefined {
  const isGranted = order.policy.allowWrite.some((granted) => isWithin(granted, source));
  return canMount(order.place) && isAProject(source, order) && !isGranted ? source : undefined;
}

export const hiddenBy = ({ own, secret }: Policy): string[] => [...own, ...secret];

/** An ignored folder that holds any of the names that were `asked` for must be copied, however large it is. */
async function withAsked(
  ignored: string[],
  asked: string[],
  path: string,
  signal?: AbortSignal,
): Promise<Omit<Loan, 'from'>> {
  const pace = pacing(signal);
  const wanted = new Set(ignored);
  const mayLend = new Set(ignored);
  for (const name of asked) {
    await pace();
    const holder = [...foldersAbove(name), name].find((each) => wanted.has(each));
    if (holder) mayLend.delete(holder);
    else if (!fs.existsSync(join(path, textOf(name)))) wanted.add(name);
  }
  return { wanted: [...wanted], mayLend: [...mayLend] };
}

/** `also` are the names that must be real copies, ignored or not. Gives the names of all that it brought beside the commit. */
export function checkOutCommit(
  order: CheckoutOrder,
  theirs: NonNullable<Policy['git']>,
  { asItIs, ...start }: { commit: string; branch?: string; asItIs?: boolean },
  also: string[],
): Promise<Made & { brought: string[]; repositories: string[]; isClean: boolean }> {
  const { place, policy, signal } = order;
  return inNewHolder(order.path, async (path) => {
    const source = theirs.root;
    // A pool's clone lies in the home, which is hidden but for that.
    const hidden = hiddenBy(policy).filter((each) => !isWithin(each, source));
    const filled = await fillFromCommit({ checkout: { path }, env: place.env, hidden, signal, asItIs }, theirs, start);
    const ignored = isAProject(source, order) ? filled.ignored : [];
    const { wanted, mayLend } = await withAsked(ignored, also, path, signal);
    const { warnings, ...lent } = await lend(place, { path }, { from: source, wanted, mayLend }, hidden, signal);
    const checkout = { path, source, shownAt: whereToShow(source, order), borrowed: filled.borrowed, ...lent };
    if (!checkout.shownAt) await relocateEnvironments(checkout, ignored);
    return {
      checkout,
      warnings: [...filled.warnings, ...warnings],
      brought: wanted,
      repositories: filled.repositories,
      isClean: filled.isClean,
    };
  });
}

/** `toAlter` are paths from the workspace that the caller will change, so they must lie in real copies. */
export function checkOutFolder(order: CheckoutOrder, toAlter: string[] = []): Promise<Made> {
  const { place, policy, signal } = order;
  const { checkout: outer } = policy;
  const from = outer?.path ?? place.workspace;
  return inNewHolder(order.path, async (path) => {
    const ignored = [...(await ignoredIn({ ...place, workspace: from }, '', signal))];
    const altered = toAlter.map((each) => join(place.workspace, each));
    const mayLend = (order.isSnapshot || (outer && order.isLasting) ? [] : [...ignored, '.git/']).filter(
      (name) =>
        !altered.some((each) => isWithin(join(from, textOf(name)), each)) &&
        !outer?.layered.some((layer) => isWithin(`/${asName(layer.name)}`, `/${name}`)),
    );
    const { warnings, ...lent } = await lend(
      place,
      { path },
      { from, wanted: [''], mayLend },
      hiddenBy(policy),
      signal,
    );
    const checkout: Checkout = {
      path,
      source: from,
      shownAt: canMount(place) ? (outer?.shownAt ?? from) : undefined,
      standsInFor: order.isLasting ? undefined : outer?.shownAt && outer.path,
      layered: [...(outer ? liveLayers(outer) : []), ...lent.layered],
      readOnly: [...(outer?.readOnly ?? []), ...lent.readOnly],
      borrowed: outer?.borrowed ?? [],
    };
    // What commands have written to the layers of the source belongs to it too.
    if (outer?.layered.length) {
      fs.mkdirSync(layersOf(checkout), { recursive: true });
      const copying = ['cp', '-a', `${layersOf(outer)}/.`, layersOf(checkout)];
      await runProgram('Copying', copying, { env: { PATH: place.env.PATH }, cancelSignal: signal });
    }
    if (!checkout.shownAt) await relocateEnvironments(checkout, ignored);
    return { checkout, warnings };
  });
}
