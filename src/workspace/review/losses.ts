/** The person's uncommitted work that the task destroyed without having looked at it, as `git reset --hard` does. */
import { isFolder } from '../place.js';
import { committed } from '../repository.js';
import { isUncopied, partsOf, type Version } from '../store/version.js';
import type { Edit, Loss } from '../track/log.js';
import type { Tracker } from '../track/tracker.js';
import { standsAt } from './changes.js';

const LARGEST_COMPARED = 4 * 2 ** 20;
const PLAIN = 0o100644;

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

export async function lossesIn(tracker: Tracker): Promise<Loss[]> {
  const { log, place, objects } = tracker;
  const uncommitted = new Set(log.start?.uncommitted);
  // A file that was moved is not lost.
  const moved = new Set([...log.edits].map(([name, [first]]) => (first?.from ? null : idIn(log.versionOf(name)))));
  const inCommit = async (commit: string | undefined, name: string, like: Version): Promise<Version> => {
    const bytes = commit && place.repository ? await committed(place, commit, name) : undefined;
    return bytes ? objects.put(like ? partsOf(like).mode : PLAIN, bytes) : null;
  };
  const losses: Loss[] = [];
  for (const [name, chain] of log.edits) {
    const blows = isFolder(name) ? [] : chain.filter((edit) => standsAt(Infinity)(edit) && !edit.seen);
    for (const blow of blows) {
      const edits = chain.filter(({ by, seq }) => by === 'person' && seq < blow.seq);
      const theirs = edits.length > 0 ? (edits.at(-1)?.to ?? null) : (chain[0]?.from ?? null);
      if ((edits.length === 0 && !uncommitted.has(name)) || isUncopied(theirs)) continue;
      const present = log.versionOf(name);
      if (theirs && !present && moved.has(idIn(theirs))) continue;
      const prior = uncommitted.has(name) ? await inCommit(log.start?.head, name, theirs) : (edits[0]?.from ?? null);
      const loss = { name, theirs, prior };
      if (idIn(prior) === idIn(theirs) || !(await isDestroyed(tracker, loss, blow, present))) continue;
      if (!theirs || idIn(await inCommit('HEAD', name, theirs)) !== idIn(theirs)) losses.push(loss);
      break;
    }
  }
  return losses;
}
