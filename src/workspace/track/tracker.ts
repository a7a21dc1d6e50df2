/**
 * Keeps the change log up to date. A look finds what differs from the log, stores a copy of it, and says whose it is.
 * All that asks "whose change is it?" reads the answer from the log.
 */
import { isDiskFull, replaceFile } from '../../os/files.js';
import { realOrNothing } from '../../os/paths.js';
import { someOf } from '../../text/strings.js';
import { foldersAbove, isApart, type Place, textOf } from '../place.js';
import { headOf, uncommitted } from '../repository.js';
import { cachedListing, type Listing, writeListing } from '../store/listing.js';
import { Objects } from '../store/objects.js';
import { borrowPacks, joinSharedStore, sharedStoreOf } from '../store/shared.js';
import { isUncopied, LARGEST_COPY, partsOf, stampOf, uncopied } from '../store/version.js';
import { Allowance } from './allowance.js';
import { copy } from './copy.js';
import { ChangeLog, type Line, type NewChange } from './log.js';
import { type Found, isTouched, statsOf, type Walked, walk } from './walk.js';
import { owners, ranSince } from './whose.js';

const NAMED = 5;
const MOST_SAVED = 1000;

export interface LookOptions {
  signal?: AbortSignal;
  /** Only at these files, which are held from now on, ignored or not. */
  only?: string[];
  /** For changes whose maker is known. */
  maker?(name: string): Omit<NewChange, 'name' | 'to'> | undefined;
}

export class Tracker {
  readonly log: ChangeLog;
  readonly objects: Objects;
  /** What the person should hear of: the files that have no copy. */
  readonly warnings: string[] = [];
  readonly allowance = new Allowance();
  private hasLooked = false;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly place: Place,
    { onlyReads = false } = {},
  ) {
    this.log = new ChangeLog(place.store, onlyReads);
    this.objects = new Objects(place, place.store, () => sharedStoreOf(place));
  }

  /** One piece of work at a time, on a log that has been read to its end. The other methods are called inside it. */
  exclusively<Value>(work: () => Promise<Value>): Promise<Value> {
    const done = this.queue.then(() => {
      this.log.catchUp();
      return work();
    });
    this.queue = done.catch(() => {});
    return done;
  }

  /** The first snapshot. Files that an earlier task has stored are not even read. */
  async start(signal?: AbortSignal, taskBegan = Infinity): Promise<void> {
    const { place, log } = this;
    const from = Date.now();
    this.objects.mend();
    const asked = Promise.all([headOf(place), uncommitted(place, 'all', signal)]);
    const { store, lastListing } = await joinSharedStore(place);
    const { listing: stored, packed } = cachedListing(lastListing);
    const walked = await walk(place, { files: new Map(), ignored: log.ignored }, { signal, earlier: stored });
    const objects = new Objects(place, store);
    objects.mend();
    const beforeMany = (): void => borrowPacks(place, store);
    const listing = walked.same;
    for (const [name, held] of await copy(place, walked.found, { objects, stored, signal, beforeMany }))
      listing.set(name, held);
    objects.sync();
    if (packed && walked.found.size === 0 && listing.size === stored.size) replaceFile(log.listingPath, packed);
    else await writeListing(listing, log.listingPath, lastListing);
    const [head, dirty] = await asked;
    signal?.throwIfAborted();
    const saved = [...walked.found].flatMap(([name, stats]) => ((stats?.ctimeMs ?? 0) > taskBegan ? name : []));
    const lines: Line[] = [
      { type: 'ignored', names: walked.ignored },
      { type: 'looked', from },
      { type: 'start', head, uncommitted: dirty, saved: saved.slice(0, MOST_SAVED) },
    ];
    log.add(lines, listing);
    await log.sync();
    this.allowance.files = listing.size;
    this.warnOf(listing, walked);
  }

  async look({ signal, only, maker }: LookOptions = {}): Promise<void> {
    const { place, log } = this;
    const from = Date.now();
    // A workspace that is away has not lost its files.
    if (realOrNothing(place.workspace) !== place.workspace) return;
    const isWhole = !only && log.start !== undefined;
    if (isWhole && !this.hasLooked) this.objects.mend();
    this.hasLooked ||= isWhole;
    const walked = isWhole ? await walk(place, log, { signal }) : this.stat(only ?? [...log.files.keys()]);
    const { found } = walked;
    if (isWhole) this.allowance.files = log.files.size;
    const ran = ranSince(place, log.lookedAt);
    const ownerOf = owners(place, found, log, ran);
    const listing = await this.store(found, ownerOf, signal);

    const lines: Line[] = walked.ignored.length > 0 ? [{ type: 'ignored', names: walked.ignored }] : [];
    // One that no walk would have met has no past. Any other that is not held is new since the last look.
    const isUnwalked = (name: string): boolean =>
      !log.start || isApart(name) || [...foldersAbove(name), name].some((each) => log.ignored.has(each));
    const held = only?.filter((name) => !log.files.has(name) && isUnwalked(name)) ?? [];
    for (const name of held) lines.push({ type: 'hold', name, version: listing.get(name)?.version ?? null });
    for (const [name, { version: to }] of listing) {
      if (to === log.versionOf(name) || held.includes(name)) continue;
      const expected = log.expected.get(name);
      const change = expected?.to === to ? expected : { name, to, ...(maker?.(name) ?? { by: ownerOf(name) }) };
      lines.push({ type: 'change', ...change });
    }
    // The person's versions may be overwritten next.
    const isTheirs = lines.some((line) => line.type === 'hold' || (line.type === 'change' && line.by === 'person'));
    if (isTheirs) this.objects.sync();
    log.add(isWhole && (ran.length > 0 || lines.length > 0) ? [...lines, { type: 'looked', from }] : lines);
    if (isTheirs) await log.sync();
    for (const [name, held] of listing) if (held.version === log.versionOf(name)) log.files.set(name, held);
    this.warnOf(listing, walked);
  }

  async sync(): Promise<void> {
    this.objects.sync();
    await this.log.sync();
  }

  /** Drops the copies of superseded versions, but for the latest, which a `diff` may be reading. */
  prune(spared: number): void {
    const { superseded, edits, seen, losses, expected } = this.log;
    const needed = [
      ...[...edits.values()].flat().flatMap(({ from, to }) => [from, to]),
      ...losses.flatMap(({ theirs, prior }) => [theirs, prior]),
      ...[...seen.values(), ...this.log.files.values()].map(({ version }) => version),
      ...[...expected.values()].map(({ to }) => to),
    ];
    const spent = new Set(superseded.splice(0, superseded.length - spared).map((version) => partsOf(version).id));
    if (spent.size > 0) for (const version of needed) if (version) spent.delete(partsOf(version).id);
    for (const id of spent) if (/^\w{40}$/.test(id)) this.objects.discard(id);
  }

  private stat(names: string[]): Walked {
    const all = names.map((name) => [name, statsOf(this.place, name)] as const);
    const found = new Map(all.filter(([name, stats]) => isTouched(this.log.files, name, stats)));
    return { found, same: new Map(), ignored: [], unwalked: [] };
  }

  /** A task that has filled the disk must be able to delete its files, so only the person's are insisted on. */
  private async store(found: Found, ownerOf: (name: string) => string, signal?: AbortSignal): Promise<Listing> {
    const copying = { objects: this.objects, stored: this.log.files, signal };
    try {
      return await copy(this.place, found, copying);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      const own = [...found].flatMap(([name, stats]) =>
        stats?.isFile() && this.log.start && ownerOf(name) === 'task' ? [{ name, stats }] : [],
      );
      const others = new Map(found);
      for (const { name } of own) others.delete(name);
      const listing = await copy(this.place, others, copying);
      for (const { name, stats } of own) listing.set(name, { version: uncopied(stats), stamp: stampOf(stats) });
      return listing;
    }
  }

  private warnOf(listing: Listing, { unwalked }: Walked): void {
    const named = (names: string[]): string => someOf(names.map(textOf), NAMED);
    const skipped: string[] = [];
    for (const [name, { version }] of listing) if (isUncopied(version)) skipped.push(name);
    const why = `over ${LARGEST_COPY / 2 ** 20} MiB, unreadable, or past the room for copies`;
    if (skipped.length > 0) this.warnings.push(`No copy is kept of ${named(skipped)} (${why}). Undo covers the rest.`);
    if (unwalked.length > 0)
      this.warnings.push(`The workspace has too many files, so diff and undo leave out ${named(unwalked)}.`);
  }
}
