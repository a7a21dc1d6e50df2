/** Keys and pastes from the terminal, one at a time. */
import { matchesKey, StdinBuffer } from '@earendil-works/pi-tui';

/** How long an Esc waits to see whether it begins an arrow key. Over SSH the rest may be late. */
const ESCAPE_MS = 50;

export interface Listener {
  key(key: string): void;
  paste(text: string): void;
  /** The terminal has gone. */
  end(): void;
  /** Around a Ctrl-Z. */
  suspend(): void;
  resume(): void;
}

function setRaw(on: boolean): void {
  process.stdin.setRawMode(on);
  // The terminal marks where a paste starts and ends. Its cursor is hidden, since an editor draws its own.
  process.stderr.write(on ? '\u001b[?2004h\u001b[?25l' : '\u001b[?2004l\u001b[?25h');
}

/** Until the function that it gives is called. */
export function listen(listener: Listener): () => void {
  const buffer = new StdinBuffer({ timeout: ESCAPE_MS });
  const read = (chunk: string): void => buffer.process(chunk);
  const restore = (): void => setRaw(false);
  const end = (): void => listener.end();
  buffer.on('paste', (text) => listener.paste(text.replace(/\r\n?/g, '\n')));
  buffer.on('data', (key) => {
    if (!matchesKey(key, 'ctrl+z')) return listener.key(key);
    listener.suspend();
    setRaw(false);
    // To the whole group, as the terminal would send it. This returns once the job goes on.
    process.kill(0, 'SIGTSTP');
    setRaw(true);
    listener.resume();
  });
  process.stdin.setEncoding('utf8').on('data', read).on('error', end).on('end', end).resume();
  process.once('exit', restore);
  setRaw(true);
  return () => {
    process.stdin.off('data', read).off('end', end).pause();
    process.off('exit', restore);
    buffer.removeAllListeners().destroy();
    restore();
    process.stdin.off('error', end);
  };
}
