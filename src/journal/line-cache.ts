/** A file with a line of JSON for each task. It is only a cache, so it goes at the first fault, and may go at any time. */
import fs from 'node:fs';
import { removeFile, unlessMissing } from '../os/files.js';

export class LineCache<Line> {
  constructor(private readonly path: string) {}

  /** Oldest first. `tasks` is how many there are in the home. */
  read(tasks: number): Line[] {
    try {
      const text = unlessMissing(() => fs.readFileSync(this.path, 'utf8')) ?? '';
      // One parse is far quicker than one a line. A last line that is still being written is left out.
      const lines: Line[] = JSON.parse(`[${text.slice(0, Math.max(0, text.lastIndexOf('\n'))).replaceAll('\n', ',')}]`);
      if (lines.includes(null as Line)) throw new Error('Not a line');
      // Follow-ups have made most lines old ones.
      if (lines.length > 2 * tasks + 1000) this.discard();
      return lines;
    } catch {
      this.discard();
      return [];
    }
  }

  append(lines: () => Line[]): void {
    try {
      const text = lines().map((line) => `${JSON.stringify(line)}\n`);
      fs.appendFileSync(this.path, text.join(''), { mode: 0o600, flush: true });
    } catch {
      this.discard();
    }
  }

  discard(): void {
    removeFile(this.path);
  }
}
