/** Reads keys and pastes from the terminal, one at a time. */
import { matchesKey, StdinBuffer } from '@earendil-works/pi-tui';
import { PasteDetector } from './paste.js';

/** How long an Esc waits to see whether it begins an arrow key. Over SSH the rest may be late. */
const ESCAPE_MS = 50;

export interface Listener {
  key(key: string): void;
  paste(text: string): void;
  /** The terminal has gone. */
  end(): void;
  /** These are called before and after a Ctrl-Z suspends the process. */
  suspend(): void;
  resume(): void;
}

function setRaw(on: boolean): void {
  process.stdin.setRawMode(on);
  // This turns on bracketed paste, and hides the terminal's cursor, since the editor draws its own.
  process.stderr.write(on ? '\u001b[?2004h\u001b[?25l' : '\u001b[?2004l\u001b[?25h');
}

/** Listens until the function that it returns is called. */
export function listen(listener: Listener): () => void {
  const buffer = new StdinBuffer({ timeout: ESCAPE_MS });
  const read = (chunk: string): void => buffer.process(chunk);
  const restore = (): void => setRaw(false);
  const end = (): void => listener.end();
  let isListening = true;
  const paste = (text: string): void => listener.paste(text.replace(/\r\n?/g, '\n'));
  const press = (key: string): void => {
    if (!isListening) return;
    if (!matchesKey(key, 'ctrl+z')) {
      listener.key(key);
      return;
    }
    listener.suspend();
    setRaw(false);
    // The signal goes to the whole group, as the terminal would send it. The call returns once the job is resumed.
    process.kill(0, 'SIGTSTP');
    setRaw(true);
    listener.resume();
  };
  const detector = new PasteDetector({ key: press, paste });
  buffer.on('data', (key) => detector.press(key));
  buffer.on('paste', (text) => {
    detector.release();
    if (isListening) paste(text);
  });
  process.stdin.setEncoding('utf8').on('data', read).on('error', end).on('end', end).resume();
  process.once('exit', restore);
  setRaw(true);
  return () => {
    isListening = false;
    detector.forget();
    process.stdin.off('data', read).off('end', end).pause();
    process.off('exit', restore);
    buffer.removeAllListeners().destroy();
    restore();
    process.stdin.off('error', end);
  };
}
