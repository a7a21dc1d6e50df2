/**
 * The change log holds every change that was seen in a task's workspace, and who made it. The worker and `undo` both
 * append to the file. Each applies a line only when it reads it back, so both see the same order.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { readRange, syncFolder, unlessMissing } from '../../os/files.js';
import { parseJson } from '../../text/json.js';
import { type Listing, readListing } from '../store/listing.js';
import { Checkpoint } from './checkpoint.js';
import type { Line } from './lines.js';
import { LogState } from './log-state.js';

export class ChangeLog extends LogState {
  readonly listingPath: string;
  readonly keptListingPath: string;
  private readonly path: string;
  private readonly checkpoint: Checkpoint;
  /** The lines before this byte have been applied. */
  private offset = 0;

  /** With `onlyReads`, added lines are applied in memory and never written. */
  constructor(
    store: string,
    private readonly onlyReads: boolean,
  ) {
    super();
    this.path = join(store, 'changes-v1.jsonl');
    this.listingPath = join(store, 'start-v1.gz');
    this.keptListingPath = join(store, 'kept-v1.gz');
    this.checkpoint = new Checkpoint(join(store, 'checkpoint-v1'), this.path);
  }

  /** Appends lines. With a `start` or a `keep` line, pass the `listing` that was just written, to save reading it back. */
  add(lines: Line[], listing?: Listing): void {
    const dated = lines.map((line) => ({ at: Date.now(), ...line }));
    if (this.onlyReads) for (const line of dated) this.apply(line, listing);
    else if (lines.length > 0) {
      if (!fs.existsSync(dirname(this.path))) fs.mkdirSync(dirname(this.path));
      // The leading line feed ends any half line that a crash left.
      fs.appendFileSync(this.path, `\n${dated.map((line) => JSON.stringify(line)).join('\n')}\n`);
      this.catchUp(listing);
      this.checkpoint.saveIfDue(this, this.offset);
    }
  }

  /** Applies the complete lines that have been appended since the last call. */
  catchUp(listing?: Listing): void {
    const size = unlessMissing(() => fs.statSync(this.path).size) ?? 0;
    if (size <= this.offset) return;
    if (this.isEmpty) this.offset = this.checkpoint.restore(this);
    const fd = fs.openSync(this.path, 'r');
    const bytes = readRange(fd, this.offset, size - this.offset);
    fs.closeSync(fd);
    for (let from = 0, to = bytes.indexOf('\n'); to >= 0; from = to + 1, to = bytes.indexOf('\n', from)) {
      const line = to > from && parseJson(bytes.toString('utf8', from, to));
      if (line) this.apply(line as Line & { at: number }, listing);
      this.offset += to + 1 - from;
    }
  }

  async sync(): Promise<void> {
    if (this.onlyReads || this.offset === 0) return;
    const file = await fs.promises.open(this.path, 'r');
    await file.datasync().finally(() => file.close());
    syncFolder(dirname(this.path));
  }

  private apply(line: Line & { at: number }, listing: Listing | undefined): void {
    this.fold(line, (type) => listing ?? readListing(type === 'start' ? this.listingPath : this.keptListingPath));
  }
}
