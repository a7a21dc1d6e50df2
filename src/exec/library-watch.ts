/** Marks the actions and skills that appear or change while one of the task's processes runs. */
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { fingerprintOf, libraryFiles, markUnseen, whyUnseen } from '../config/unseen.js';
import { isWithin } from '../os/paths.js';
import { report } from '../workspace/git-guard/undone.js';

export class LibraryWatch {
  /** These files were there while nothing ran. A command that takes one away and puts it back has written nothing. */
  private readonly theirs = new Set<string | undefined>();
  private readonly stamps = new Map<string, string>();

  constructor(
    private readonly place: { workspace: string; allowWrite: string[]; home: string },
    private readonly taskFolder: string,
  ) {}

  begin(): void {
    for (const path of this.changed()) this.theirs.add(fingerprintOf(path));
  }

  sweep(): void {
    const { home, allowWrite } = this.place;
    // A grant of the library itself is the person's word in advance.
    const isGranted = (path: string): boolean =>
      allowWrite.some((open) => open.includes('/.dogged') && isWithin(open, path));
    for (const path of this.changed()) {
      if (this.theirs.has(fingerprintOf(path)) || isGranted(path)) continue;
      try {
        markUnseen(home, path, basename(this.taskFolder));
        const why = whyUnseen(home, path);
        if (why) report(this.taskFolder, why);
      } catch {
        // The home is full, so it is tried again.
        this.stamps.delete(path);
      }
    }
  }

  private changed(): string[] {
    return libraryFiles(this.place.workspace).filter((path) => {
      const before = this.stamps.get(path);
      const now = stampOf(path);
      this.stamps.set(path, now);
      return before !== now;
    });
  }
}

function stampOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return '';
  }
}
