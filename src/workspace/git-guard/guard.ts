/**
 * Keeps a sandboxed command from leaving anything in git's folders that would run code when the person next uses git.
 * Git replaces its config by renaming, so a read-only one would break `git remote add`. Instead the files are watched
 * while the task's processes run, and a change that could run a program is undone. Any other change is only reported.
 * What changes while none runs is the person's.
 */
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lstatOrNothing, readRecord, removeFile, replaceFile } from '../../os/files.js';
import { isWithin, realOrNothing } from '../../os/paths.js';
import { covers, stretchesIn } from '../../os/stretches.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';
import { changedSettings, mended } from './config.js';
import { contentOf, embeddedIn, guardedIn, OTHER } from './files.js';
import { putBack, report, undoneNote } from './undone.js';

const REPORTED = 20;
/** A file can change twice within one tick of the clock that stamps it. Another task's guard is also done by then. */
const SETTLED_MS = 150;

/** What each guarded file is meant to hold, in base64. It is stored, so that a crash loses none of it. */
interface Baseline {
  version: 1;
  /** `stretches` is the file that says when the task's processes ran. Without a sandbox, nothing is undone. */
  place: Pick<Confinement, 'workspace' | 'git' | 'allowWrite'> & { stretches?: string; undoes?: boolean };
  files: Record<string, string>;
  /** The folder of hooks that the sandbox keeps read-only, so that a change in it can only be the person's. */
  frozen?: string;
}

const recordOf = (taskFolder: string): string => join(taskFolder, 'git-guard.json');

export class GitGuard {
  private files: Baseline['files'] | undefined;
  private frozen: string | undefined;
  private embedded: string[] = [];
  private readonly seen = new Map<string, string>();
  private readonly undone: string[] = [];

  constructor(
    private readonly place: Baseline['place'],
    private readonly taskFolder: string,
  ) {}

  /** The last look, for when no command is left, even if the supervisor that began the watch has died. */
  static finish(taskFolder: string): void {
    const baseline = readRecord<Baseline>(recordOf(taskFolder));
    if (!baseline) return;
    const guard = new GitGuard(baseline.place, taskFolder);
    const { stretches } = baseline.place;
    const isTasks = (ctimeMs: number): boolean => !stretches || covers(stretchesIn(stretches, ctimeMs - 1), ctimeMs);
    guard.files = baseline.files;
    guard.frozen = baseline.frozen;
    guard.sweep(isTasks);
    guard.findEmbedded();
    guard.sweep(isTasks);
    removeFile(recordOf(taskFolder));
  }

  /** Before a command starts, with no other running: all that is there now is the person's. */
  async begin(): Promise<void> {
    const before = this.files;
    if (!before) {
      GitGuard.finish(this.taskFolder);
      this.findEmbedded();
      this.frozen = this.hooksFolder();
    }
    const isNew = (path: string): boolean => contentOf(path)?.toString('base64') !== before?.[path];
    if (before && this.touched().some(({ path, isSettled }) => !isSettled && isNew(path))) await sleep(SETTLED_MS);
    const files = Object.fromEntries(
      this.paths().flatMap((path) => (before?.[path] === undefined ? [] : [[path, before[path]]])),
    );
    for (const { path, note } of this.touched()) {
      const content = contentOf(path);
      if (content) files[path] = content.toString('base64');
      note();
    }
    if (JSON.stringify(files) !== JSON.stringify(before)) this.store(files);
  }

  sweep(isTasks: (ctimeMs: number) => boolean = () => true): void {
    for (const { path, ctimeMs, note } of this.files ? this.touched() : []) {
      try {
        if (!isTasks(ctimeMs) || this.isFrozen(path)) continue;
        this.examine(path);
        note();
      } catch {
        // It changed as we looked, and the next sweep looks again.
      }
    }
  }

  /** What has been undone since this was last asked. */
  takeUndone(): string[] {
    return [...new Set(this.undone.splice(0))];
  }

  private store(files: Baseline['files']): void {
    replaceFile(
      recordOf(this.taskFolder),
      JSON.stringify({ version: 1, place: this.place, files, frozen: this.frozen } satisfies Baseline),
    );
    this.files = files;
  }

  /** The paths that may have changed since their `note` was called. */
  private touched(): { path: string; ctimeMs: number; isSettled: boolean; note(): void }[] {
    return this.paths().flatMap((path) => {
      const { ino, size, ctimeMs = 0 } = lstatOrNothing(path) ?? {};
      const stamp = `${ino} ${size} ${ctimeMs}`;
      const isSettled = Date.now() - ctimeMs > SETTLED_MS;
      const note = (): void => void (isSettled && this.seen.set(path, stamp));
      return this.seen.get(path) === stamp ? [] : [{ path, ctimeMs, isSettled, note }];
    });
  }

  private findEmbedded(): void {
    const { workspace, git } = this.place;
    const root = git?.root ?? workspace;
    this.embedded = lstatOrNothing(join(root, '.git'))
      ? embeddedIn(root).filter((path) => isWithin(workspace, path) && realOrNothing(dirname(path)) === dirname(path))
      : [];
  }

  private roots(): string[] {
    const { workspace, git } = this.place;
    return [...new Set([...(git ? [git.common] : []), join(workspace, '.git'), ...this.embedded])];
  }

  private paths(): string[] {
    return this.roots().flatMap((root) => [root, ...guardedIn(root)]);
  }

  /** To grant a git folder, or a file in one, by name is to allow changes to it. */
  private mayChange(path: string): boolean {
    const { undoes = true, allowWrite } = this.place;
    return (
      !undoes || allowWrite.some((grant) => isWithin(grant, path) && this.roots().some((root) => isWithin(root, grant)))
    );
  }

  /** Tells it from another that is put in its place, which the sandbox would not cover. */
  private hooksFolder(): string | undefined {
    const path = this.place.git && join(this.place.git.common, 'hooks');
    const stats = path && !this.mayChange(path) ? lstatOrNothing(path) : undefined;
    return stats?.isDirectory() ? `${stats.ino} ${stats.birthtimeMs} ${path}` : undefined;
  }

  private isFrozen(path: string): boolean {
    return (
      this.frozen?.endsWith(` ${dirname(path)}`) === true && this.frozen === this.hooksFolder() && !this.mayChange(path)
    );
  }

  private examine(path: string): void {
    const stored = this.files?.[path];
    const before = stored === undefined ? undefined : Buffer.from(stored, 'base64');
    const now = contentOf(path);
    if (!now || before?.equals(now) || this.isOrdinary(path, now.toString().trim())) return;
    const isConfig = basename(path).startsWith('config') && now[0] !== 0;
    let kept: Buffer | undefined = now;
    if (!this.mayChange(path)) {
      const restored = before?.toString().startsWith(OTHER) ? undefined : before;
      const mend = isConfig ? mended(restored ?? Buffer.alloc(0), now) : { text: restored, undone: [path] };
      if (mend) {
        const what = oneLine(mend.undone.join(', '), 200);
        const copy = putBack(path, mend.text, this.taskFolder);
        if (this.undone.length < REPORTED) this.undone.push(what);
        report(this.taskFolder, `${undoneNote([what])} What it replaced is kept as ${copy}`);
        kept = mend.text;
      }
    }
    if (!kept || before?.equals(kept)) return;
    const changed = !isConfig ? [path] : before ? changedSettings(before, kept) : [];
    if (changed.length > 0)
      report(
        this.taskFolder,
        `The task changed git's own settings, and that stays: ${oneLine(changed.join(', '), 200)}`,
      );
    this.store({ ...this.files, [path]: kept.toString('base64') });
  }

  /** What `git worktree add` and `git submodule` write: pointers that stay within the guarded folder. */
  private isOrdinary(path: string, content: string): boolean {
    const { git, workspace } = this.place;
    if (basename(path) === 'commondir') return content === '../..' && basename(dirname(dirname(path))) === 'worktrees';
    const target = basename(path) === '.git' && /^gitdir: (.*)$/.exec(content)?.[1];
    const real = target && realOrNothing(target.startsWith('/') ? target : join(dirname(path), target));
    const folders = git ? [git.common, git.folder] : [join(workspace, '.git')];
    return !!real && folders.some((folder) => isWithin(join(folder, 'modules'), real));
  }
}
