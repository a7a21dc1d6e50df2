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
import { changedSettings, revertRiskySettings } from './config.js';
import { contentOf, embeddedIn, guardedIn, UNREAD } from './files.js';
import { putBack, report, undoneNote } from './undone.js';

const MAX_UNDONE_NOTES = 20;
/**
 * A file's stamp is trusted only once it is this old, since a file can change twice within one tick of the kernel's
 * clock. By then another task's guard has also finished with the file.
 */
const SETTLED_MS = 150;

/** What each guarded file is meant to hold, in base64. It is stored on disk, so that it survives a crash. */
interface Baseline {
  version: 1;
  /** `stretches` is the file that says when the task's processes ran. `undoes` is false if there is no sandbox. */
  place: Pick<Confinement, 'workspace' | 'git' | 'allowWrite'> & { stretches?: string; undoes?: boolean };
  files: Record<string, string>;
  /** Identifies the folder of hooks that the sandbox keeps read-only. A change in it can only be the person's. */
  frozen?: string;
}

const baselinePathOf = (taskFolder: string): string => join(taskFolder, 'git-guard.json');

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

  /**
   * Makes the last sweep, once no command is left.
   * It works from the stored baseline, since the supervisor may have died.
   */
  static finish(taskFolder: string): void {
    const baseline = readRecord<Baseline>(baselinePathOf(taskFolder));
    if (!baseline) return;
    const guard = new GitGuard(baseline.place, taskFolder);
    const { stretches } = baseline.place;
    const isByTask = (ctimeMs: number): boolean => !stretches || covers(stretchesIn(stretches, ctimeMs - 1), ctimeMs);
    guard.files = baseline.files;
    guard.frozen = baseline.frozen;
    guard.sweep(isByTask);
    guard.findEmbedded();
    guard.sweep(isByTask);
    removeFile(baselinePathOf(taskFolder));
  }

  /**
   * Takes the baseline. Call it before a command starts with no other running, when all that is there is the person's.
   */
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
    for (const { path, markSeen } of this.touched()) {
      const content = contentOf(path);
      if (content) files[path] = content.toString('base64');
      markSeen();
    }
    if (JSON.stringify(files) !== JSON.stringify(before)) this.store(files);
  }

  /** Examines each guarded file that the task may have changed, and undoes or reports the change. */
  sweep(isByTask: (ctimeMs: number) => boolean = () => true): void {
    this.storeIfGone();
    for (const { path, ctimeMs, markSeen } of this.files ? this.touched() : []) {
      try {
        if (!isByTask(ctimeMs) || this.isFrozen(path)) continue;
        this.examine(path);
        markSeen();
      } catch {
        // The file changed while it was being read. The next sweep examines it again.
      }
    }
  }

  /** Gives what has been undone since the last call. */
  takeUndone(): string[] {
    return [...new Set(this.undone.splice(0))];
  }

  /** After an upgrade, the old build's supervisor removes the baseline as it leaves, and the last sweep needs it. */
  private storeIfGone(): void {
    try {
      if (this.files && !lstatOrNothing(baselinePathOf(this.taskFolder))) this.store(this.files);
    } catch {
      // The disk is full or the task is gone. The next sweep tries again.
    }
  }

  private store(files: Baseline['files']): void {
    replaceFile(
      baselinePathOf(this.taskFolder),
      JSON.stringify({ version: 1, place: this.place, files, frozen: this.frozen } satisfies Baseline),
    );
    this.files = files;
  }

  /** Gives the paths that may have changed since their `markSeen` was last called. */
  private touched(): { path: string; ctimeMs: number; isSettled: boolean; markSeen(): void }[] {
    return this.paths().flatMap((path) => {
      const { ino, size, ctimeMs = 0 } = lstatOrNothing(path) ?? {};
      const stamp = `${ino} ${size} ${ctimeMs}`;
      const isSettled = Date.now() - ctimeMs > SETTLED_MS;
      const markSeen = (): void => void (isSettled && this.seen.set(path, stamp));
      return this.seen.get(path) === stamp ? [] : [{ path, ctimeMs, isSettled, markSeen }];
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

  /**
   * Whether the task may change the file.
   * It may with no sandbox, or if `--allow-write` names a git folder or something in one.
   */
  private mayChange(path: string): boolean {
    const { undoes = true, allowWrite } = this.place;
    return (
      !undoes || allowWrite.some((grant) => isWithin(grant, path) && this.roots().some((root) => isWithin(root, grant)))
    );
  }

  /**
   * Identifies the hooks folder by its inode and birth time,
   * since the sandbox would not cover another put in its place.
   */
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
    if (!now || before?.equals(now) || this.isSafePointer(path, now.toString().trim())) return;
    const isConfig = basename(path).startsWith('config') && now[0] !== 0;
    let kept: Buffer | undefined = now;
    if (!this.mayChange(path)) {
      const restored = before?.toString().startsWith(UNREAD) ? undefined : before;
      const reverted = isConfig
        ? revertRiskySettings(restored ?? Buffer.alloc(0), now)
        : { text: restored, undone: [path] };
      if (reverted) {
        const what = oneLine(reverted.undone.join(', '), 200);
        const copy = putBack(path, reverted.text, this.taskFolder);
        if (this.undone.length < MAX_UNDONE_NOTES) this.undone.push(what);
        report(this.taskFolder, `${undoneNote([what])} What it replaced is kept as ${copy}`);
        kept = reverted.text;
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

  /**
   * Whether this is a pointer such as `git worktree add` or `git submodule` writes,
   * which stays within the guarded folder.
   */
  private isSafePointer(path: string, content: string): boolean {
    const { git, workspace } = this.place;
    if (basename(path) === 'commondir') return content === '../..' && basename(dirname(dirname(path))) === 'worktrees';
    const target = basename(path) === '.git' && /^gitdir: (.*)$/.exec(content)?.[1];
    const real = target && realOrNothing(target.startsWith('/') ? target : join(dirname(path), target));
    const folders = git ? [git.common, git.folder] : [join(workspace, '.git')];
    return !!real && folders.some((folder) => isWithin(join(folder, 'modules'), real));
  }
}
