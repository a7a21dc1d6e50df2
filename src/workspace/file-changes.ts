/**
 * The file tools' side of the change log.
 * It records what the model has seen, copies a file before a change, and logs the change.
 */
import { constants, type Stats } from 'node:fs';
import { structuredPatch } from 'diff';
import { covers } from '../os/stretches.js';
import { detach } from './keep/hard-links.js';
import { foldersAbove, isGranted, nameOf } from './place.js';
import { FOLDER, isUncopied, partsOf, uncopied, type Version, versionOf } from './store/version.js';
import { ranSince } from './track/authorship.js';
import { contentOf } from './track/copy.js';
import type { NewChange } from './track/lines.js';
import type { Tracker } from './track/tracker.js';
import { statsOf } from './track/walk.js';

/** A larger file is not copied when it is only read, so the model is told of a change to it without a diff. */
const MAX_DIFFED_BYTES = 2 ** 20;
const MAX_DIFF_CHARACTERS = 4000;

/**
 * Someone else changed the file after the model last saw it.
 * `diff` is left out if it cannot be shown, as when it is too long.
 */
export type Unseen = { wasRead: boolean; diff?: string };

export class FileChanges {
  /** `task` is the id of the task whose model reads and writes, and `since` is when that task began. */
  constructor(
    private readonly tracker: Tracker,
    private readonly task: string,
    private readonly since: number,
    private readonly isSubTask = false,
  ) {}

  /** Records the version that the model sees. Call it before the read, so that a change in between counts as unseen. */
  reading(path: string): Promise<void> {
    const { tracker, task } = this;
    const { place, log, objects } = tracker;
    return tracker.exclusively(async () => {
      const name = nameOf(place, path);
      let version: Version = null;
      if (log.files.has(name)) {
        await tracker.look({ only: [name] });
        version = log.versionOf(name);
      } else {
        const stats = statsOf(place, name);
        const bytes = stats && stats.size <= MAX_DIFFED_BYTES && contentOf(place, name, stats);
        if (stats) version = bytes ? await objects.put(stats.mode, bytes) : uncopied(stats);
      }
      log.add([{ type: 'saw', task, name, version }]);
    });
  }

  /**
   * Copies the file before a change.
   * Gives `uncopied` if it cannot, or else any change to it that the model has not seen.
   */
  beforeChange(path: string): Promise<Unseen | 'uncopied' | undefined> {
    const { tracker } = this;
    return tracker.exclusively(async () => {
      const name = nameOf(tracker.place, path);
      await tracker.look({ only: [name] });
      const present = tracker.log.versionOf(name);
      if (isUncopied(present) && !isGranted(tracker.place, path)) return 'uncopied';
      await tracker.sync();
      const seen = present ? this.lastSeen(name, present) : undefined;
      return present && seen !== undefined
        ? { wasRead: tracker.log.seen.has(`${this.task}/${name}`), diff: await this.diff(seen, present) }
        : undefined;
    });
  }

  /** Gives the file a content of its own if a write would also reach a name that is not tracked, such as a store's. */
  detach(path: string): Promise<void> {
    const { tracker } = this;
    return tracker.exclusively(async () => {
      const name = nameOf(tracker.place, path);
      const stats = statsOf(tracker.place, name);
      if (stats && stats.nlink > Math.max(1, this.namesOf(stats).length)) await detach(tracker.place, name);
    });
  }

  /**
   * Logs a change around `write`, which makes the file hold `after`. `knowing` means that the model quoted the text
   * that it replaces. `told` means that it knows of every change by others to the file, or is about to be told of them.
   */
  change<Value>(
    path: string,
    { after, knowing, told }: { after: Buffer; knowing?: boolean; told?: boolean },
    write: () => Promise<Value>,
  ): Promise<Value> {
    const { tracker, task } = this;
    const { place, log, objects } = tracker;
    return tracker.exclusively(async () => {
      const name = nameOf(place, path);
      const stats = statsOf(place, name);
      const to = await objects.put(stats?.mode ?? constants.S_IFREG | (0o666 & ~process.umask()), after);
      const seen = knowing || !stats || log.seen.has(`${task}/${name}`) || undefined;
      const hardLinks = this.namesOf(stats);
      const folders = foldersAbove(name).filter((folder) => !statsOf(place, folder));
      const subTasks = this.isSubTask ? [task] : undefined;
      const changes = [
        ...[...new Set([name, ...hardLinks])].map(
          (each): NewChange => ({ name: each, to, by: 'task', seen, subTasks }),
        ),
        ...folders.map((folder): NewChange => ({ name: folder, to: FOLDER, by: 'task' })),
      ];
      await tracker.look({ only: changes.map((change) => change.name) });
      log.add([{ type: 'expect', changes }]);
      const written = await write();
      // A default ACL may have given a new file another mode.
      const made = versionOf(statsOf(place, name)?.mode ?? 0, after);
      if (made !== to) log.add([{ type: 'expect', changes: [{ name, to: made, by: 'task', seen, subTasks }] }]);
      await tracker.look({ only: changes.map((change) => change.name) });
      // An edit shows the model nothing of a file that it has never read.
      const knowsAll = told && (!knowing || log.seen.has(`${task}/${name}`));
      if (knowsAll && log.versionOf(name) === made) log.add([{ type: 'saw', task, name, version: made }]);
      return written;
    });
  }

  /** Lists the tracked names of a file that has several. */
  private namesOf(stats: Stats | undefined): string[] {
    const { place, log } = this.tracker;
    if (!stats || stats.nlink < 2) return [];
    const candidates = [...log.files].filter(([, { stamp }]) => !stamp || stamp.startsWith(`${stats.ino}:`));
    return candidates.map(([name]) => name).filter((name) => statsOf(place, name)?.ino === stats.ino);
  }

  /**
   * If anyone but the task has changed the file since the model saw it, this gives the version to diff against, or null
   * if none is known. Otherwise it gives undefined.
   */
  private lastSeen(name: string, present: string): Version | undefined {
    const { place, log } = this.tracker;
    const seen = log.seen.get(`${this.task}/${name}`);
    const stats = statsOf(place, name);
    const isSame = (version: Version): boolean => !!version && partsOf(version).id === partsOf(seen?.version ?? '').id;
    if (!stats || isSame(present) || isSame(uncopied(stats))) return undefined;
    const later = (log.edits.get(name) ?? []).filter(({ lastSeq }) => lastSeq > (seen?.seq ?? 0));
    const [first] = later;
    const theirs = later.find(({ by }) => by === 'person' || (seen && by === 'undo'));
    if (theirs) return seen ? seen.version : theirs.from;
    // The log may lack a change: it begins at the first snapshot,
    // and has an ignored file only once a file tool changes it.
    const isUnlogged = first
      ? seen && first.seq > seen.seq && !isUncopied(seen.version) && !isSame(first.from)
      : (seen || stats.ctimeMs > this.since) && !covers(ranSince(place, stats.ctimeMs), stats.ctimeMs);
    return isUnlogged ? (seen?.version ?? null) : undefined;
  }

  private async diff(seen: Version, present: string): Promise<string | undefined> {
    if (isUncopied(seen) || [seen, present].some((each) => each && partsOf(each).size > MAX_DIFFED_BYTES))
      return undefined;
    const contents = await this.tracker.objects.contents(seen, present).catch(() => undefined);
    if (!contents || contents.some((bytes) => bytes.includes(0))) return undefined;
    const [before = '', after = ''] = contents.map(String);
    const patch = structuredPatch('', '', before, after, '', '', { context: 1, maxEditLength: 200 });
    const text = patch?.hunks.flatMap(({ newStart, lines }) => [`@@ line ${newStart}`, ...lines]).join('\n');
    return text && text.length <= MAX_DIFF_CHARACTERS ? text : undefined;
  }
}
