/** Keeps an idle machine from going to sleep. The person can still close the lid, or suspend it by hand. */
import { type ChildProcess, spawn } from 'node:child_process';

const WHY = 'A task is working';

/** Each runs `cat`, which ends with our end of its pipe. So a worker that is killed keeps nothing awake. */
const INHIBITORS: Partial<Record<NodeJS.Platform, [program: string, ...words: string[]][]>> = {
  darwin: [['caffeinate', '-i', 'cat']],
  linux: [
    ['systemd-inhibit', '--what=idle', '--who=dogged', `--why=${WHY}`, 'cat'],
    // GNOME suspends by a timer of its own.
    ['gnome-session-inhibit', '--inhibit', 'suspend', '--app-id', 'dogged', '--reason', WHY, 'cat'],
  ],
};

export class KeepAwake {
  private inhibitors: ChildProcess[] | undefined;

  /** A program that is missing or is refused does no harm, and is not tried again until the next time. */
  turnOn(): void {
    this.inhibitors ??= (INHIBITORS[process.platform] ?? []).map(([program, ...words]) =>
      spawn(program, words, { stdio: ['pipe', 'ignore', 'ignore'] }).on('error', () => {}),
    );
  }

  turnOff(): void {
    for (const inhibitor of this.inhibitors ?? []) inhibitor.stdin?.destroy();
    this.inhibitors = undefined;
  }
}
