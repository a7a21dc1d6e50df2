/** The prompt: Node's line editor, with history that lasts and pastes that stay in one message. */
import fs from 'node:fs';
import { createInterface, type Interface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { replaceFile, unlessMissing } from '../os/files.js';
import { printable } from '../text/strings.js';
import type { Screen } from './screen.js';

const PROMPT = '> ';
const MORE = '… ';
const HISTORY_SIZE = 500;
const LONGEST_REMEMBERED = 20_000;
const LONGEST_INLINE = 500;
const [PASTE_START, PASTE_END] = ['\u001b[200~', '\u001b[201~'];

export interface EditorOptions {
  historyFile: string;
  completions: string[];
  onMessage(text: string): void;
  /** Ctrl-C. Returns whether there was work to interrupt; if not, the line is cleared. */
  onInterrupt(lineIsEmpty: boolean): boolean;
  onClose(): void;
}

export class Editor {
  private readonly line: Interface;
  private readonly keys = Object.assign(new PassThrough(), { setRawMode: (raw: boolean) => this.setModes(raw) });
  /** A paste that will not sit on one line is shown as a label, and put back when the message is sent. */
  private readonly pastes = new Map<string, string>();
  private unread = '';
  private earlierLines: string[] = [];

  constructor(
    private readonly screen: Screen,
    private readonly options: EditorOptions,
  ) {
    this.line = createInterface({
      input: this.keys,
      output: process.stderr,
      terminal: true,
      prompt: PROMPT,
      history: this.readHistory()
        .map((text) => this.onOneLine(text))
        .reverse(),
      historySize: HISTORY_SIZE,
      completer: (typed: string) => {
        const matches = options.completions.filter((word) => word.startsWith(typed));
        // A list of matches would be printed behind the screen's back.
        return [matches.length === 1 ? matches : [], typed];
      },
    });
    this.line.on('line', (typed) => this.enter(typed));
    this.line.on('SIGINT', () => this.interrupt());
    this.line.on('SIGCONT', () => this.line.prompt(true));
    this.line.once('close', () => {
      process.stdin.off('data', this.read).pause();
      screen.setPrompt(undefined);
      options.onClose();
    });
    process.stdin
      .setEncoding('utf8')
      .on('data', this.read)
      .on('error', () => this.close())
      .on('end', () => this.close());
    process.once('exit', () => this.setModes(false));
    screen.setPrompt(this.line);
  }

  close(): void {
    this.line.close();
  }

  private setModes(editing: boolean): void {
    process.stdin.setRawMode(editing);
    // Bracketed paste: the terminal marks where a paste starts and ends.
    process.stderr.write(editing ? '\u001b[?2004h' : '\u001b[?2004l');
  }

  private readonly read = (chunk: string): void => {
    this.unread += chunk;
    for (let start = this.unread.indexOf(PASTE_START); start >= 0; start = this.unread.indexOf(PASTE_START)) {
      const end = this.unread.indexOf(PASTE_END, start);
      if (end < 0) return;
      const pasted = this.unread.slice(start + PASTE_START.length, end).replace(/\r\n?/g, '\n');
      this.press(this.unread.slice(0, start) + this.onOneLine(printable(pasted)));
      this.unread = this.unread.slice(end + PASTE_END.length);
    }
    // The start of a paste's mark may be at the end of this chunk.
    const held = [5, 4, 3, 2].find((length) => this.unread.endsWith(PASTE_START.slice(0, length))) ?? 0;
    this.press(this.unread.slice(0, this.unread.length - held));
    this.unread = this.unread.slice(this.unread.length - held);
  };

  /** One at a time, since Node's editor puts a burst of keys at the end of the line, wherever the cursor is. */
  private press(keys: string): void {
    for (const key of keys) this.keys.write(key);
  }

  private onOneLine(text: string): string {
    if (!/[\n\t]/.test(text) && text.length <= LONGEST_INLINE) return text;
    const lines = text.trimEnd().split('\n').length;
    const label = `[paste ${this.pastes.size + 1}: ${lines > 1 ? `${lines} lines` : `${text.length} characters`}]`;
    this.pastes.set(label, text);
    return label;
  }

  private enter(typed: string): void {
    const shown = this.line.getPrompt() + typed;
    const continues = typed.endsWith('\\');
    this.earlierLines.push(continues ? typed.slice(0, -1) : typed);
    this.line.setPrompt(continues ? MORE : PROMPT);
    this.screen.retract(shown, continues ? this.earlierLines.map((text) => PROMPT + text) : []);
    if (continues) return;
    const text = this.earlierLines
      .splice(0)
      .join('\n')
      .replace(/\[paste \d+: \d+ \w+\]/g, (label) => this.pastes.get(label) ?? label)
      .trim();
    if (!text) return;
    this.remember(text);
    this.options.onMessage(text);
  }

  private interrupt(): void {
    if (this.options.onInterrupt(!this.line.line && this.earlierLines.length === 0)) return;
    this.earlierLines = [];
    this.line.setPrompt(PROMPT);
    for (const name of ['e', 'u']) this.line.write(null, { ctrl: true, name });
    this.screen.setPrompt(this.line);
  }

  private readHistory(): string[] {
    const lines = unlessMissing(() => fs.readFileSync(this.options.historyFile, 'utf8'))?.split('\n') ?? [];
    const kept = lines.slice(-HISTORY_SIZE);
    if (lines.length > 2 * HISTORY_SIZE) replaceFile(this.options.historyFile, kept.join('\n'));
    return kept.flatMap((line) => {
      try {
        return [printable(JSON.parse(line).text)];
      } catch {
        return [];
      }
    });
  }

  private remember(text: string): void {
    try {
      if (text.length > LONGEST_REMEMBERED) return;
      fs.appendFileSync(this.options.historyFile, `${JSON.stringify({ version: 1, text })}\n`, { mode: 0o600 });
    } catch {
      // The message matters, and its place in the history does not.
    }
  }
}
