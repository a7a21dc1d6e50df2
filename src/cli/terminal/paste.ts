/**
 * Recognises a paste that comes without brackets, as from `tmux paste-buffer` or a serial console. Its line breaks look
 * like Enter, but more text follows each of them sooner than anyone types.
 */

/** An Enter or a Tab waits this long for more text. */
const KEY_MS = 40;
/** A long paste comes in pieces, which may be this far apart over a network. */
const PASTE_MS = 300;

const isBreak = (key: string): boolean => key === '\r' || key === '\n' || key === '\t';
const isText = (key: string): boolean => !/^\p{Cc}/u.test(key);

/** Splits keys that came together into a paste, if they hold one, and the keys after it. An Enter at the end is a key. */
export function pasteIn(keys: string[]): { paste?: string; rest: string[] } {
  const body = keys.slice(0, keys.findLastIndex(isText) + 1);
  // A Tab that comes first completes what was typed before.
  const isPaste = body.some((key, index) => isBreak(key) && (key !== '\t' || index > 0));
  return isPaste ? { paste: body.join(''), rest: keys.slice(body.length) } : { rest: keys };
}

export class PasteDetector {
  private keys: string[] = [];
  private timer: NodeJS.Timeout | undefined;
  private releasing: NodeJS.Immediate | undefined;

  constructor(private readonly listener: { key(key: string): void; paste(text: string): void }) {}

  press(key: string): void {
    this.keys.push(key);
    clearTimeout(this.timer);
    clearImmediate(this.releasing);
    this.releasing = setImmediate(() => this.holdOrRelease());
  }

  /** Passes on all that is held. */
  release(): void {
    const { paste, rest } = pasteIn(this.keys);
    this.forget();
    if (paste) this.listener.paste(paste);
    for (const key of rest) this.listener.key(key);
  }

  forget(): void {
    this.keys = [];
    clearTimeout(this.timer);
    clearImmediate(this.releasing);
  }

  private holdOrRelease(): void {
    if (!this.keys.some(isBreak)) {
      this.release();
      return;
    }
    // The release waits for one more look at the terminal, since this process may have been too busy to read it.
    const releaseSoon = (): void => {
      this.releasing = setImmediate(() => this.release());
    };
    this.timer = setTimeout(releaseSoon, pasteIn(this.keys).paste ? PASTE_MS : KEY_MS);
  }
}
