/**
 * Keeps the change log up to date. A look finds the files that differ from the log, stores a copy of each, and records
 * who changed it. Everything else reads who made a change from the log.
 */
import { isDiskFull, replaceFile } from '../../os/files.js';
import { realOrNothing } from '../../os/paths.js';
import { someOf } from '../../text/strings.js';
import { IGNORED_LIMITS } from '../keep/ignored.js';
import { Keeper } from '../keep/keeper.js';
import { Protection } from '../keep/protection.js';
import { foldersAbove, isBeside, isExternal, type Place, textOf } from '../place.js';
import { headOf, uncommitted } from '../repository.js';
import { cachedListing, type Listing, writeListing } from '../store/listing.js';
import { Objects } from '../store/objects.js';
import { borrowPacks, joinSharedStore, sharedStoreOf } from '../store/shared.js';
import { isUncopied, MAX_COPY_BYTES, partsOf, stampOf, uncopied } from '../store/version.js';
import { Allowance } from './allowance.js';
import { type Author, authorshipSince, authorsOf, signatureOf, subTaskAuthors } from './authorship.js';
import { removeStaleBytecode } from './bytecode.js';
import { copy } from './copy.js';
import type { Line, NewChange } from './lines.js';
import { ChangeLog } from './log.js';
import { type Found, isTouched, nothingWalked, statsOf, type Walked, walk } from './walk.js';

const MAX_NAMED_FILES = 5;
const MAX_SAVED_NAMES = 1000;

const named = (names: string[]): string => someOf(names.map(textOf), MAX_NAMED_FILES);

function ignoredLines({ ignored, trackedThoughIgnored: tracked }: Walked): Line[] {
  return ignored.length + tracked.length > 0 ? [{ type: 'ignored', names: ignored, tracked }] : [];
}

export interface LookOptions {
  signal?: AbortSignal;
  /** Look only at these files. They are tracked from then on, even if git ignores them. */
  only?: string[];
  /** Names the author of a change, when the caller knows it. Otherwise the file's ctime decides. */
  authorOf?(name: string): Omit<NewChange, 'name' | 'to'> | undefined;
}

export class Tracker {
  readonly log: ChangeLog;
  readonly objects: Objects;
  /** Warnings for the person about files that have no copy. */
  readonly warnings: string[] = [];
  readonly allowance = new Allowance();
  readonly protection: Protection;
  private readonly keeper: Keeper;
  private readonly onlyReads: boolean;
  private hasLooked = false;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly place: Place,
    { onlyReads = false } = {},
  ) {
    this.onlyReads = onlyReads;
    this.log = new ChangeLog(place.store, onlyReads);
    this.objects = new Objects(place, place.store, () => sharedStoreOf(place));
    this.protection = new Protection(place, this.log);
    this.keeper = new Keeper(place, this.log, this.objects, onlyReads);
  }

  /** Runs one piece of work at a time, after reading the log to its end. Call the other methods from inside it. */
  exclusively<Value>(work: () => Promise<Value>): Promise<Value> {
    const done = this.queue.then(() => {
      this.log.catchUp();
      return work();
    });
    this.queue = done.catch(() => {});
    return done;
  }

  /** Takes the first snapshot. A file that an earlier task stored, and that is unchanged since, is not even read. */
  async start(signal?: AbortSignal, taskBegan = Infinity): Promise<void> {
    const { place, log } = this;
    const from = Date.now();
    this.objects.repair();
    const gitStatus = Promise.allSettled([headOf(place), uncommitted(place, 'all', signal)]);
    const { store, lastListing } = await joinSharedStore(place);
    const { listing: stored, packed } = cachedListing(lastListing);
    const walked = await walk(place, { files: new Map(), ignored: log.ignored }, { signal, earlier: stored });
    const objects = new Objects(place, store);
    objects.repair();
    const beforePack = (): void => borrowPacks(place, store);
    const listing = walked.same;
    for (const [name, entry] of await copy(place, walked.found, { objects, stored, signal, beforePack }))
      listing.set(name, entry);
    objects.sync();
    if (packed && walked.found.size === 0 && listing.size === stored.size) replaceFile(log.listingPath, packed);
    // No later task has the same checkout, so none could use its listing.
    else await writeListing(listing, log.listingPath, ...(place.isCheckout ? [] : [lastListing]));
    const [head, dirty] = await gitStatus;
    signal?.throwIfAborted();
    const saved = [...walked.found].flatMap(([name, stats]) => ((stats?.ctimeMs ?? 0) > taskBegan ? name : []));
    const lines: Line[] = [
      ...ignoredLines(walked),
      { type: 'unkept', names: walked.unwalked, frozen: walked.unwalked },
      { type: 'looked', from },
      {
        type: 'start',
        head: head.status === 'fulfilled' ? head.value : undefined,
        uncommitted: dirty.status === 'fulfilled' ? dirty.value : [],
        isUnknown: head.status === 'rejected' || dirty.status === 'rejected' || undefined,
        saved: saved.slice(0, MAX_SAVED_NAMES),
      },
    ];
    log.add(lines, listing);
    await log.sync();
    this.warnOfUncopied(listing, walked);
    await this.startKeeping(signal, walked);
  }

  /** Whether the first snapshot is whole. That of an earlier release has no ignored files, and nothing of git's. */
  get hasStarted(): boolean {
    return this.log.start !== undefined && (this.log.keeping !== undefined || this.place.isCheckout === true);
  }

  /** Completes the first snapshot. */
  async startKeeping(signal?: AbortSignal, firstWalk?: Walked): Promise<void> {
    const { place, log } = this;
    if (!firstWalk) await this.look({ signal });
    const walked = firstWalk ?? (await walk(place, log, { signal }));
    const listing = place.isCheckout || place.isOrigin ? undefined : await this.keeper.start(walked, signal);
    this.noteWalk(walked);
    if (listing) this.warnOfUncopied(listing, nothingWalked());
    const folders = [...log.unkept].filter((name) => log.unprotected.has(name) && !walked.unwalked.includes(name));
    const limits = `${IGNORED_LIMITS.files.toLocaleString('en')} ignored files, or ${IGNORED_LIMITS.bytes / 2 ** 30} GiB`;
    if (folders.length > 0)
      this.warnings.push(`No copy is kept of ${named(folders)} (past ${limits}).${this.soReadOnly}`);
  }

  private noteWalk({ linked }: Walked): void {
    this.allowance.files = this.log.files.size + this.log.kept.size;
    this.protection.linked = new Map([...linked, ...this.keeper.linked]);
  }

  private get soReadOnly(): string {
    const isFrozen = this.place.confinement && !this.place.isCheckout;
    return isFrozen ? ' What is yours of that is read-only to the task, unless you give --allow-write PATH.' : '';
  }

  async look({ signal, only, authorOf }: LookOptions = {}): Promise<void> {
    const { place, log } = this;
    const from = Date.now();
    // If the workspace has been moved or unmounted, its files must not be recorded as deleted.
    if (realOrNothing(place.workspace) !== place.workspace) return;
    this.takeOverFromKeeper(only ?? []);
    const isFullWalk = !only && log.start !== undefined;
    if (isFullWalk && !this.hasLooked) this.objects.repair();
    this.hasLooked ||= isFullWalk;
    const walked = isFullWalk ? await walk(place, log, { signal }) : this.stat(only ?? [...log.files.keys()]);
    const { found } = walked;
    const sourcesOfStale = this.onlyReads ? new Map<string, string>() : removeStaleBytecode(place, found);
    for (const name of sourcesOfStale.keys()) if (found.has(name) || log.files.has(name)) found.set(name, undefined);
    const authorship = authorshipSince(place, log.lookedAt);
    const authorByCtime = authorsOf(place, found, log.files, authorship);
    const subTasksOf = found.size > 0 ? subTaskAuthors(place, found, log.lookedAt) : () => undefined;
    const inferredAuthor = (name: string): Pick<NewChange, 'by' | 'unsure' | 'subTasks'> => {
      const author = authorByCtime(name);
      return { ...signatureOf(author), subTasks: author === 'person' ? undefined : subTasksOf(name) };
    };
    const listing = await this.store(found, authorByCtime, signal);

    if (isFullWalk && log.keeping)
      this.warnOfUncopied(await this.keeper.look(walked, authorship, signal), nothingWalked());
    if (isFullWalk) this.noteWalk(walked);

    const lines = ignoredLines(walked);
    // A file that no walk reaches may have been there all along, so its present version becomes its first.
    // Any other untracked file is new since the last look, and is logged as a change.
    const isUnwalked = (name: string): boolean =>
      !log.start ||
      isExternal(name) ||
      isBeside(name) ||
      [...foldersAbove(name), name].some((each) => log.ignored.has(each));
    const newlyTracked = only?.filter((name) => !log.files.has(name) && isUnwalked(name)) ?? [];
    for (const name of newlyTracked) lines.push({ type: 'hold', name, version: listing.get(name)?.version ?? null });
    for (const [name, { version: to }] of listing) {
      if (to === log.versionOf(name) || newlyTracked.includes(name)) continue;
      const expected = log.expected.get(name);
      const cause = sourcesOfStale.get(name) ?? name;
      const change = expected?.to === to ? expected : { name, to, ...(authorOf?.(cause) ?? inferredAuthor(cause)) };
      lines.push({ type: 'change', ...change });
    }
    // The task may overwrite the person's versions next, so their copies are synced to disk first.
    const hasPersonsVersions = lines.some(
      (line) => line.type === 'hold' || (line.type === 'change' && (line.by === 'person' || line.unsure)),
    );
    if (hasPersonsVersions) this.objects.sync();
    log.add(
      isFullWalk && (authorship.ran.length > 0 || lines.length > 0) ? [...lines, { type: 'looked', from }] : lines,
    );
    if (hasPersonsVersions) await log.sync();
    for (const [name, entry] of listing) if (entry.version === log.versionOf(name)) log.files.set(name, entry);
    this.warnOfUncopied(listing, walked);
  }

  async sync(): Promise<void> {
    this.objects.sync();
    await this.log.sync();
  }

  /** Deletes the copies of superseded versions. The latest `spared` stay, since a `diff` may be reading them. */
  prune(spared: number): void {
    const { superseded, edits, keptEdits, seen, losses, expected } = this.log;
    const needed = [
      ...[...edits.values(), ...keptEdits.values()].flat().flatMap(({ from, to }) => [from, to]),
      ...losses.flatMap(({ theirs, prior }) => [theirs, prior]),
      ...[...seen.values(), ...this.log.files.values(), ...this.log.kept.values()].map(({ version }) => version),
      ...[...expected.values()].map(({ to }) => to),
    ];
    const unneededIds = new Set(superseded.splice(0, superseded.length - spared).map((version) => partsOf(version).id));
    if (unneededIds.size > 0) for (const version of needed) if (version) unneededIds.delete(partsOf(version).id);
    for (const id of unneededIds) if (/^\w{40}$/.test(id)) this.objects.discard(id);
  }

  private stat(names: string[]): Walked {
    const all = names.map((name) => [name, statsOf(this.place, name)] as const);
    const found = new Map(all.filter(([name, stats]) => isTouched(this.log.files, name, stats)));
    return { ...nothingWalked(), found };
  }

  /** Tracks these kept files from now on. One that holds the person's work takes its history along. */
  private takeOverFromKeeper(names: string[]): void {
    const { log } = this;
    const kept = names.filter((name) => log.kept.has(name) && !log.isTasksOwn(name));
    log.add(kept.map((name) => ({ type: 'hold', name, version: log.versionOf(name) })));
  }

  /**
   * Copies the files. On a full disk it gives up on the task's own files, so that the task can go on and delete them.
   * Failing to copy one of the person's is still an error.
   */
  private async store(found: Found, authorByCtime: (name: string) => Author, signal?: AbortSignal): Promise<Listing> {
    const copying = { objects: this.objects, stored: this.log.files, signal };
    try {
      return await copy(this.place, found, copying);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      const own = [...found].flatMap(([name, stats]) =>
        stats?.isFile() && this.log.start && authorByCtime(name) !== 'person' ? [{ name, stats }] : [],
      );
      const others = new Map(found);
      for (const { name } of own) others.delete(name);
      const listing = await copy(this.place, others, copying);
      for (const { name, stats } of own) listing.set(name, { version: uncopied(stats), stamp: stampOf(stats) });
      return listing;
    }
  }

  private warnOfUncopied(listing: Listing, { unwalked }: Walked): void {
    const skipped: string[] = [];
    for (const [name, { version }] of listing) if (isUncopied(version)) skipped.push(name);
    const isTheirs = skipped.some((name) => this.log.unprotected.has(name));
    const why = `over ${MAX_COPY_BYTES / 2 ** 20} MiB, unreadable, or past the space for copies`;
    if (skipped.length > 0)
      this.warnings.push(
        `No copy is kept of ${named(skipped)} (${why}). Undo covers the rest.${isTheirs ? this.soReadOnly : ''}`,
      );
    if (unwalked.length > 0)
      this.warnings.push(
        `The workspace has too many files, so diff and undo leave out ${named(unwalked)}.${this.soReadOnly}`,
      );
  }
}
