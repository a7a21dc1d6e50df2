/** The person's uncommitted work that the task destroyed without having looked at it, as `git reset --hard` does. */
import { isFolder } from '../place.js';
import { committed, idsIn } from '../repository.js';
import { isUncopied, partsOf, type Version } from '../store/version.js';
import type { ChangeLog, Edit, Loss } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { standsAt } from './edits.js';

const LARGEST_COMPARED = 4 * 2 ** 20;
/** Of further files, only a removal or a return to the committed version is noticed. */
const MOST_COMPARED = 100;
const PLAIN = '100644';

const idIn = (version: Version): string | null => version && partsOf(version).id;

/** Without spacing, so that a formatter destroys nothing. */
const linesOf = (bytes: Buffer | undefined): Set<string> =>
  new Set(
    bytes
      ?.toString('latin1')
      .replace(/[^\S\n]/g, '')
      .split('\n')
      .filter(Boolean),
  );

async function isDestroyed(
  { objects }: Tracker,
  { prior, theirs }: Loss,
  by: Edit,
  present: Version,
): Promise<boolean> {
  if (idIn(present) === idIn(theirs)) return false;
  if (idIn(by.to) === idIn(prior) && (!theirs || idIn(present) === idIn(prior))) return true;
  const versions = [prior, theirs, by.from, by.to, present];
  if (!theirs || versions.some((each) => each && (isUncopied(each) || partsOf(each).size > LARGEST_COMPARED)))
    return !present && theirs !== null;
  const [was, mine = [], before, ...after] = (await objects.contents(...versions)).map(linesOf);
  const added = [...mine].filter((line) => !was?.has(line) && before?.has(line));
  const gone = added.filter((line) => !after.some((lines) => lines.has(line)));
  return gone.length > 0 && gone.length * 2 >= added.length;
}

type Suspect = Loss & { overwrite: Edit };

/** Changes that the task made blindly to a file that held the person's work. `prior` is known if they did it meanwhile. */
function suspectsIn({ edits, start }: ChangeLog): Suspect[] {
  const uncommitted = new Set(start?.uncommitted);
  return [...edits].flatMap(([name, chain]) => {
    const overwrites = isFolder(name) ? [] : chain.filter((edit) => standsAt(Infinity)(edit) && !edit.seen);
    return overwrites.flatMap((overwrite) => {
      const own = chain.filter(({ by, seq }) => by === 'person' && seq < overwrite.seq);
      const theirs = own.length > 0 ? (own.at(-1)?.to ?? null) : (chain[0]?.from ?? null);
      const isTheirs = (own.length > 0 || uncommitted.has(name)) && !isUncopied(theirs);
      return isTheirs
        ? [{ name, theirs, prior: uncommitted.has(name) ? null : (own[0]?.from ?? null), overwrite }]
        : [];
    });
  });
}

export async function lossesIn(tracker: Tracker): Promise<Loss[]> {
  const { log, place, objects } = tracker;
  const suspects = suspectsIn(log);
  if (suspects.length === 0) return [];
  const [atStart, atHead] = await Promise.all([idsIn(place, log.start?.head), idsIn(place, 'HEAD')]);
  const added = new Set([...log.edits].map(([name, [first]]) => (first?.from ? null : idIn(log.versionOf(name)))));
  const losses = new Map<string, Loss>();
  let compared = 0;
  for (const { overwrite, ...loss } of suspects) {
    const { name, theirs } = loss;
    const present = log.versionOf(loss.name);
    const id = idIn(theirs) ?? undefined;
    const isSafe =
      (id && atHead.get(name) === id) || (id && !present && added.has(id)) || idIn(present) === idIn(theirs);
    if (isSafe || losses.has(name)) continue;
    const committedId = atStart.get(name);
    if (compared++ >= MOST_COMPARED) {
      if (!present || idIn(present) === committedId) losses.set(name, { name, theirs, prior: present });
      continue;
    }
    const bytes = !loss.prior && committedId && (await committed(place, committedId));
    if (bytes) loss.prior = await objects.put(partsOf(overwrite.to ?? theirs ?? PLAIN).mode, bytes);
    if (idIn(loss.prior) !== idIn(theirs) && (await isDestroyed(tracker, loss, overwrite, present)))
      losses.set(name, loss);
  }
  return [...losses.values()];
}
