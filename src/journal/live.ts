/** This file streams the current reply to followers. It is never synced, and a quick reply never touches the disk. */
import fs from 'node:fs';
import { removeFile, unlessMissing } from '../os/files.js';
import { type Mask, MaskedStream } from '../text/mask.js';

const FLUSH_MS = 40;

/** The first line names the turn and the attempt; the rest is the text so far. */
export class LiveWriter {
  private readonly stream: MaskedStream;
  private pending: string;
  private timer: NodeJS.Timeout | undefined;
  private flag: 'w' | 'a' = 'w';

  constructor(
    private readonly path: string,
    turn: number,
    mask: Mask,
  ) {
    this.stream = new MaskedStream(mask);
    this.pending = `${turn} ${Date.now()}\n`;
  }

  write(text: string): void {
    this.pending += this.stream.add(text);
    this.timer ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  end(): void {
    clearTimeout(this.timer);
    if (this.flag === 'a') removeFile(this.path);
  }

  private flush(): void {
    this.timer = undefined;
    // Half of a surrogate pair waits for its other half.
    const whole = this.pending.replace(/[\ud800-\udbff]$/, '');
    try {
      fs.writeFileSync(this.path, whole, { flag: this.flag, mode: 0o600 });
      this.pending = this.pending.slice(whole.length);
      this.flag = 'a';
    } catch {
      // Watchers get the whole reply from the journal in any case.
    }
  }
}

function readLive(path: string): { turn: number; attempt: string; text: string } | undefined {
  const content = unlessMissing(() => fs.readFileSync(path, 'utf8')) ?? '';
  const end = content.indexOf('\n');
  if (end < 0) return undefined;
  const text = content.slice(end + 1).replace(/\ufffd$/, '');
  return { turn: Number.parseInt(content, 10), attempt: content.slice(0, end), text };
}

export class LiveReader {
  private read = { turn: 0, attempt: '', text: '' };

  constructor(private readonly path: string) {}

  /** Returns the text that was written for that turn since the last call. */
  news(turn: number): { turn: number; text: string; restart: boolean } | undefined {
    const before = this.read;
    const live = readLive(this.path);
    if (live?.turn !== turn) return undefined;
    const restart = turn === before.turn && live.attempt !== before.attempt;
    const text = live.text.slice(live.attempt === before.attempt ? before.text.length : 0);
    this.read = live;
    return text || restart ? { turn, text, restart } : undefined;
  }
}
