/** Says which of a task's changes put a secret in a file. */
import type { Mask } from '../../text/mask.js';
import type { Difference } from '../changes/edits.js';
import { isFolder } from '../place.js';
import type { Objects } from '../store/objects.js';
import { isUncopied, partsOf } from '../store/version.js';

/** These tell whether a file holds a secret: by its content, or by its blob id if the value has been forgotten. */
export interface Secrets {
  mask: Mask;
  holders: string[];
}

const hasCopy = (version: string | null): version is string => !!version && !isUncopied(version);

/** Maps each version that holds secrets to their labels. */
export async function secretsByVersion(
  objects: Objects,
  versions: (string | null)[],
  { mask, holders }: Secrets,
): Promise<Map<string, string[]>> {
  const copied = [...new Set(versions.filter(hasCopy))];
  const held = new Map(copied.flatMap((each) => (holders.includes(partsOf(each).id) ? [[each, [each]]] : [])));
  if (mask.secrets.length === 0) return held;
  const contents = objects.read(copied);
  for (const version of copied) {
    const labels = mask.heldIn((await contents.next()).value ?? Buffer.alloc(0));
    if (labels.length > 0) held.set(version, [...labels, ...(held.get(version) ?? [])]);
  }
  return held;
}

/** Gives the changes after which a file holds a secret that it did not hold before. */
export async function addingSecrets(objects: Objects, changes: Difference[], secrets: Secrets): Promise<Difference[]> {
  const files = changes.filter(({ name }) => !isFolder(name));
  const after = await secretsByVersion(
    objects,
    files.map(({ to }) => to),
    secrets,
  );
  const suspects = files.filter(({ to }) => to && after.has(to));
  const before = await secretsByVersion(
    objects,
    suspects.map(({ from }) => from),
    secrets,
  );
  return suspects.filter(({ from, to }) =>
    after.get(to ?? '')?.some((each) => !before.get(from ?? '')?.includes(each)),
  );
}
