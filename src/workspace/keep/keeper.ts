/**
 * Keeps what a command could destroy and no diff shows: ignored files, and git's own files, refs and objects. They go
 * in the change log as its `kept` entries, which only `lostWork` and `undo` read.
 */
import type { Stats } from 'node:fs';
import { isRunOutput } from '../../ecosystems/index.js';
import { replaceFile } from '../../os/files.js';
import { isWithin } from '../../os/paths.js';
import { TICK_MS } from '../../os/stretches.js';
import { asName, isFolder, nameInWorkspace, type Place } from '../place.js';
import { cachedListing, type Listing, writeListing } from '../store/listing.js';
import { Objects } from '../store/objects.js';
import { joinSharedStore } from '../store/shared.js';
import { isPointer, isUncopied, partsOf, stampOf, uncopied } from '../store/version.js';
import { type Author, type Authorship, authorsOf, signatureOf } from '../track/authorship.js';
import { copy } from '../track/copy.js';
import type { Line } from '../track/lines.js';
import type { ChangeLog } from '../track/log.js';
import { type Found, isTouched, pacing, statsOf } from '../track/walk.js';
import { GitFolderReader } from './git-folder.js';
import { keepObjects } from './git-objects.js';
import { walkIgnored } from './ignored.js';

/** SQLite keeps a database's latest changes in these files beside it, so they are undone along with it. */
export const SIDECAR = /-(wal|shm|journal)$/;

/** What the walk of the workspace found: the names that are newly ignored, and each `.git`. */
export interface Leads {
  ignored: string[];
  gitEntries: string[];
}

interface Survey {
  present: Map<string, Stats>;
  pointers: Map<string, string>;
  gitFolders: string[];
  /** The refs of these git folders are unknown, so none of them counts as deleted. */
  unread: string[];
  tooLarge: string[];
}

export class Keeper {
  /** These ignored files had more than one name at the last look. */
  linked: [string, Stats][] = [];
  private readonly gitReader: GitFolderReader;

  constructor(
    private readonly place: Place,
    private readonly log: ChangeLog,
    private readonly objects: Objects,
    private readonly onlyReads: boolean,
  ) {
    this.gitReader = new GitFolderReader(place);
  }

  /** Takes the first copies. A file that an earlier task stored, and that is unchanged since, is not even read. */
  async start(leads: Leads, signal?: AbortSignal): Promise<Listing> {
    const { place, log } = this;
    const from = Date.now();
    const { store, lastKept } = await joinSharedStore(place);
    const { listing: stored, packed } = cachedListing(lastKept);
    const { present, pointers, gitFolders, tooLarge } = await this.survey(leads, signal);
    const listing: Listing = new Map([...pointers].map(([name, version]) => [name, { version }]));
    const found: Found = new Map();
    for (const [name, stats] of present) {
      const earlier = stored.get(name);
      if (earlier && !isUncopied(earlier.version) && !isTouched(stored, name, stats)) listing.set(name, earlier);
      else found.set(name, stats);
    }
    const objects = new Objects(place, store);
    for (const [name, entry] of await copy(place, found, { objects, stored, signal })) listing.set(name, entry);
    objects.sync();
    const unlinked = await this.keepObjectsOf(gitFolders, signal);
    const isSame = found.size === 0 && listing.size === stored.size;
    if (packed && isSame && [...pointers].every(([name, version]) => stored.get(name)?.version === version))
      replaceFile(log.keptListingPath, packed);
    else await writeListing(listing, log.keptListingPath, lastKept);
    signal?.throwIfAborted();
    log.add([{ type: 'repositories', names: gitFolders }, ...unkeptLines([...tooLarge, ...unlinked], () => 'person')]);
    log.add([{ type: 'keep', version: 1, from }], listing);
    await log.sync();
    return listing;
  }

  /** Logs what has changed since the last look, and gives the person's new versions. */
  async look(leads: Leads, authorship: Authorship, signal?: AbortSignal): Promise<Listing> {
    const { place, log } = this;
    const survey = await this.survey(leads, signal);
    const { found, repointed } = await this.changesIn(survey, signal);
    const newFolders = survey.gitFolders.filter((folder) => !log.gitFolders.has(folder));
    if (newFolders.length > 0) log.add([{ type: 'repositories', names: newFolders }]);
    const tops: Found = new Map(survey.tooLarge.map((name) => [name, statsOf(place, name)]));
    const authorOfFile = authorsOf(place, new Map([...found, ...tops]), log.kept, authorship);
    // What was deleted or packed has no ctime. If the task ran anything it is put down to the task, since the worst that
    // an undo then does is to bring it back.
    const authorOf = (name: string): Author => {
      if (log.gitFolderOf(name) !== undefined) return authorship.at(statsOf(place, name)?.ctimeMs);
      const author = authorOfFile(name);
      return author === 'person' && found.has(name) && !found.get(name) ? authorship.at(undefined) : author;
    };

    const listing = await this.store(found, authorOf, signal);
    for (const [name, entry] of repointed) listing.set(name, entry);
    const changed = [...listing].filter(([name, { version }]) => version !== log.versionOf(name));
    const theirs = changed.map(([name]) => name).filter((name) => authorOf(name) !== 'task');
    const unlinked = await this.keepObjectsOf(new Set(theirs.flatMap((name) => log.gitFolderOf(name) ?? [])), signal);
    if (theirs.length > 0) this.objects.sync();
    log.add([
      ...unkeptLines(survey.tooLarge, authorOf),
      ...unkeptLines(unlinked, () => 'person'),
      ...changed.map(([name, { version: to }]): Line => {
        const expected = log.expected.get(name);
        const change = expected?.to === to ? expected : { name, to, ...signatureOf(authorOf(name)) };
        return { type: 'change', ...change, kept: true };
      }),
    ]);
    if (theirs.length > 0) await log.sync();
    for (const [name, entry] of listing) if (entry.version === log.versionOf(name)) log.kept.set(name, entry);
    return new Map(changed.filter(([name]) => authorOf(name) === 'person'));
  }

  private async survey({ ignored, gitEntries }: Leads, signal?: AbortSignal): Promise<Survey> {
    const { place, log } = this;
    const walked = await walkIgnored(place, log, new Set([...log.ignored, ...ignored]), signal);
    const { present, tooLarge } = walked;
    this.linked = [...present].filter(([, stats]) => stats.nlink > 1 && stats.isFile());
    const survey: Survey = { present, tooLarge, pointers: new Map(), gitFolders: [], unread: [] };
    const { root, common } = place.repository ?? {};
    const outerPointer = root && !isWithin(place.workspace, root) ? [asName(`${root}/.git`)] : [];
    const entries = [...gitEntries, ...walked.gitEntries, ...outerPointer];
    for (const name of entries.filter((each) => !isFolder(each))) {
      const stats = statsOf(place, name);
      if (stats) present.set(name, stats);
    }
    const folders = new Set([...(common ? [`${nameInWorkspace(place, common)}/`] : []), ...entries.filter(isFolder)]);
    for (const folder of log.gitFolders) folders.add(folder);
    for (const folder of folders) {
      const { files, pointers, modules } = await this.gitReader.read(folder, signal);
      for (const [name, stats] of files) present.set(name, stats);
      for (const [name, version] of pointers ?? []) survey.pointers.set(name, version);
      for (const module of modules) folders.add(module);
      if (!pointers) survey.unread.push(folder);
    }
    // A file that a file tool has changed, or that a test runner reads, is tracked like any other.
    for (const name of present.keys()) if (log.files.has(name)) present.delete(name);
    return { ...survey, gitFolders: [...folders] };
  }

  private async changesIn(
    { present, pointers, unread }: Survey,
    signal?: AbortSignal,
  ): Promise<{ found: Found; repointed: Listing }> {
    const { place, log } = this;
    const pace = pacing(signal);
    const found: Found = new Map([...present].filter(([name, stats]) => isTouched(log.kept, name, stats)));
    const repointed: Listing = new Map();
    for (const [name, version] of pointers) if (version !== log.versionOf(name)) repointed.set(name, { version });
    for (const [name, { version }] of log.kept) {
      if (!version || present.has(name) || pointers.has(name)) continue;
      await pace();
      if (isPointer(version)) {
        if (!unread.includes(log.gitFolderOf(name) ?? '')) repointed.set(name, { version: null });
        continue;
      }
      const stats = statsOf(place, name);
      if (isTouched(log.kept, name, stats)) found.set(name, stats);
    }
    return { found, repointed };
  }

  /**
   * Copies the files, but not the task's own output, which is logged once and then only stamped. A new file that is as
   * large as one that has gone may be that one moved, so it is read.
   */
  private async store(found: Found, authorOf: (name: string) => Author, signal?: AbortSignal): Promise<Listing> {
    const { place, log, objects } = this;
    const goneSizes = new Set<number>();
    for (const [name, stats] of found) {
      const version = stats ? null : log.versionOf(name);
      if (version) goneSizes.add(partsOf(version).size);
    }
    const toCopy: Found = new Map();
    const own: Listing = new Map();
    for (const [name, stats] of found) {
      const version = log.versionOf(name);
      const isOutput = stats?.isFile() && log.isTasksOwn(name) && !SIDECAR.test(name) && !log.gitFolderOf(name);
      // A worker that has just started has no stamps, and must not take old output for the person's.
      const isOld = version && stats && stats.ctimeMs < log.lookedAt - TICK_MS;
      if (!stats || !isOutput || !(isOld || authorOf(name) === 'task') || (!version && goneSizes.has(stats.size)))
        toCopy.set(name, stats);
      else own.set(name, { version: isOld || isUncopied(version) ? version : uncopied(stats), stamp: stampOf(stats) });
    }
    return new Map([...own, ...(await copy(place, toCopy, { objects, stored: log.kept, signal }))]);
  }

  private async keepObjectsOf(folders: Iterable<string>, signal?: AbortSignal): Promise<string[]> {
    const unlinked: string[] = [];
    for (const folder of this.onlyReads ? [] : folders)
      unlinked.push(...(await keepObjects(this.place, folder, signal)));
    return unlinked.filter((name) => !this.log.unkept.has(name));
  }
}

/** What the task made itself stays writable, and so do logs, since a program that cannot write its log will not run. */
function unkeptLines(names: string[], authorOf: (name: string) => Author): Line[] {
  const frozen = names.filter((name) => authorOf(name) === 'person' && !isRunOutput(name));
  return names.length > 0 ? [{ type: 'unkept', names, frozen }] : [];
}
