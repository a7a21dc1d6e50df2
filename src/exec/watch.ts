/** What a supervisor keeps up while any of the task's processes runs: the note of when that was, and the guards. */
import { StretchRecorder } from '../os/stretches.js';
import { canOnlyRead } from '../protocol/read-only.js';
import { GitGuard } from '../workspace/git-guard/guard.js';
import { ownSuffix } from './builds.js';
import type { Command } from './command.js';
import { LibraryWatch } from './library-watch.js';

export class Watch {
  private stopwatch: StretchRecorder | undefined;
  /** This is set while background jobs are all that runs. */
  private jobStopwatch: StretchRecorder | undefined;
  private inForeground = 0;
  private guard: GitGuard | undefined;
  private library: LibraryWatch | undefined;
  private guarded = '';
  private begun: Promise<void> | undefined;
  private isGuarding = false;
  private last: Command | undefined;

  constructor(private readonly folder: string) {}

  get isOn(): boolean {
    return this.begun !== undefined;
  }

  /** The supervisor awaits this before each command starts. */
  begin(command: Command, isTimed = true): Promise<void> {
    const { confinement, watched } = command;
    this.last = command;
    const { workspace, git, allowWrite = [] } = watched ?? confinement ?? {};
    const writes = !confinement || !canOnlyRead(confinement);
    // A file of stretches has one writer, and a supervisor of another build may still be at work.
    const stretches = watched && watched.stretches + ownSuffix();
    const place = writes && workspace && { workspace, git, allowWrite, stretches, undoes: !!confinement };
    // A `resume` may have changed the policy.
    const isNew = JSON.stringify(place) !== this.guarded;
    if (this.begun && !isNew) return this.begun;
    this.end();
    if (isNew) {
      const isCheckout = watched?.isCheckout || confinement?.checkout !== undefined;
      this.guard = place && !isCheckout ? new GitGuard(place, this.folder) : undefined;
      this.guarded = JSON.stringify(place);
      this.library =
        place && watched?.home ? new LibraryWatch({ ...place, home: watched.home }, this.folder) : undefined;
    }
    this.library?.begin();
    this.stopwatch = place && stretches && isTimed ? new StretchRecorder(stretches) : undefined;
    this.begun = Promise.resolve(this.guard?.begin()).then(
      () => {
        this.isGuarding = true;
        this.stopwatch?.begin();
        this.timeJobs();
      },
      (error) => {
        this.begun = undefined;
        throw error;
      },
    );
    return this.begun;
  }

  /** Takes the last look, and watches on. While it is not timed, changes to the workspace are the person's. */
  async restart(isTimed: boolean): Promise<void> {
    await this.begun;
    if (!this.isOn || !this.last) return;
    this.finish();
    await this.begin(this.last, isTimed);
  }

  sweep(): void {
    if (!this.isGuarding) return;
    this.guard?.sweep();
    this.library?.sweep();
  }

  /** What the guard has undone since it was last asked. */
  takeUndone(): string[] {
    this.sweep();
    return this.guard?.takeUndone() ?? [];
  }

  /** No process is left, so whatever changes from now on is the person's. */
  end(): void {
    if (!this.isGuarding) return;
    this.sweep();
    this.stopwatch?.end();
    this.begun = undefined;
    this.isGuarding = false;
    this.timeJobs();
  }

  /** The supervisor calls this with 1 before a command starts in the foreground, and with -1 once it has settled. */
  countForeground(step: 1 | -1): void {
    this.inForeground += step;
    this.timeJobs();
  }

  private timeJobs(): void {
    const path = this.last?.watched?.jobStretches;
    if (!path || !this.isGuarding || !this.stopwatch || this.inForeground > 0) {
      this.jobStopwatch?.end();
      this.jobStopwatch = undefined;
    } else if (!this.jobStopwatch) {
      this.jobStopwatch = new StretchRecorder(path + ownSuffix());
      this.jobStopwatch.begin();
    }
  }

  /** Takes the last look, which also covers repositories that commands have added. */
  finish(): void {
    this.end();
    GitGuard.finish(this.folder);
    this.guarded = '';
  }
}
