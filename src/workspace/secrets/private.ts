/** Says which changed files a report must not show the lines of. */
import { isPersonal } from '../../config/secret-files.js';
import type { Difference } from '../changes/edits.js';
import { foldersAbove } from '../place.js';
import { ignoredIn } from '../repository.js';
import type { Tracker } from '../track/tracker.js';
import { type Secrets, secretsByVersion } from './holding.js';

/** Those are the files that git ignores or once did, and those that hold a secret, before or after the change. */
export async function privateAmong(
  { log, objects, place }: Tracker,
  changes: Difference[],
  secrets: Secrets,
): Promise<Set<string>> {
  const versions = changes.flatMap(({ from, to }) => [from, to]);
  const [holding, ignoredNow] = await Promise.all([
    secretsByVersion(objects, versions, secrets),
    ignoredIn(place, '').catch(() => new Set<string>()),
  ]);
  const isIgnored = (name: string): boolean =>
    [ignoredNow, log.ignored, log.trackedThoughIgnored].some((names) => names.has(name));
  const isPrivate = ({ name, from, to }: Difference): boolean =>
    isPersonal(name) ||
    [...foldersAbove(name), name].some(isIgnored) ||
    holding.has(from ?? '') ||
    holding.has(to ?? '');
  return new Set(changes.filter(isPrivate).map(({ name }) => name));
}
