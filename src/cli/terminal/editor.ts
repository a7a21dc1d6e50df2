/** The prompt. It is pi-tui's editor, drawn at the bottom of our screen. */
import {
  type AutocompleteProvider,
  type KeyId,
  matchesKey,
  Editor as TextEditor,
  type TUI,
} from '@earendil-works/pi-tui';
import { printable } from '../../text/strings.js';
import { painter } from '../output.js';
import { appendToHistory, readHistory } from './history.js';
import { listen } from './keyboard.js';
import type { Screen } from './screen.js';

export interface EditorOptions {
  historyFile?: string;
  completer?: AutocompleteProvider;
  /** The caller's own key bindings. They are off while a menu is open, so that Esc closes the menu first. */
  keys?: { [Key in KeyId]?: () => void };
  onMessage(text: string): void;
  /** Handles Ctrl-C, and returns whether there was work to interrupt. If there was none, the line is cleared. */
  onInterrupt(lineIsEmpty: boolean): boolean;
  onClose?(): void;
}

export class Editor {
  private readonly text: TextEditor;
  /**
   * The library would turn tabs into spaces.
   * So a text with tabs is shown as a label, which is replaced by the text when it is sent.
   */
  private readonly labelled = new Map<string, string>();
  private stopListening: (() => void) | undefined;
  private redrawing: NodeJS.Immediate | undefined;

  constructor(
    private readonly screen: Screen,
    private readonly options: EditorOptions,
  ) {
    const paint = painter(process.stderr);
    const dim = (text: string): string => paint('dim', text);
    const chosen = (text: string): string => paint('cyan', text);
    // The editor uses only these two members of its host.
    const host = { terminal: screen, requestRender: () => this.redraw() } as unknown as TUI;
    this.text = new TextEditor(host, {
      // A horizontal rule would wrap when the window shrinks, so only its words are kept.
      borderColor: (rule) => dim(rule.replaceAll('─', '').trim()),
      selectList: { selectedPrefix: chosen, selectedText: chosen, description: dim, scrollInfo: dim, noMatch: dim },
    });
    if (options.completer) this.text.setAutocompleteProvider(options.completer);
    for (const old of options.historyFile ? readHistory(options.historyFile) : [])
      this.text.addToHistory(this.withTabsLabelled(old));
    this.text.onSubmit = (typed) => this.submit(typed);
    this.stopListening = listen({
      key: (key) => this.press(key),
      paste: (text) => this.press(`\u001b[200~${this.withTabsLabelled(printable(text))}\u001b[201~`),
      end: () => this.close(),
      suspend: () => screen.set('prompt', undefined),
      resume: () => {
        screen.forget();
        screen.set('prompt', this.rows);
      },
    });
    screen.set('prompt', this.rows);
  }

  close(): void {
    if (!this.stopListening) return;
    this.stopListening();
    this.stopListening = undefined;
    this.screen.set('prompt', undefined);
    this.options.onClose?.();
  }

  private readonly rows = (width: number): string[] => {
    // A rule with no words is an empty row, and is dropped. A blank line of the text is padded, so it stays.
    const [above = '', first = '', ...rest] = this.text.render(width - 2);
    return [above, `> ${first}`, ...rest.map((row) => row && `  ${row}`)].flatMap((row) => (row ? row.trimEnd() : []));
  };

  /** Redraws once for a whole burst of keys. */
  private redraw(): void {
    clearImmediate(this.redrawing);
    this.redrawing = setImmediate(this.screen.refresh);
  }

  private press(key: string): void {
    const { text, options } = this;
    const isEmpty = text.getText() === '';
    const binding = Object.entries(options.keys ?? {}).find(([name]) => matchesKey(key, name as KeyId))?.[1];
    if (matchesKey(key, 'ctrl+c')) {
      if (!options.onInterrupt(isEmpty)) text.setText('');
    } else if (matchesKey(key, 'ctrl+d') && isEmpty) this.close();
    else if (matchesKey(key, 'ctrl+l')) this.screen.clear();
    else if (binding && !text.isShowingAutocomplete()) binding();
    // An Enter that was typed before the prompt appeared arrives as a line feed.
    else text.handleInput(key === '\n' ? '\r' : key);
    this.redraw();
  }

  private withTabsLabelled(text: string): string {
    if (!text.includes('\t')) return text;
    const lines = text.trimEnd().split('\n').length;
    const label = `[paste ${this.labelled.size + 1}: ${lines > 1 ? `${lines} lines` : `${text.length} characters`}]`;
    this.labelled.set(label, text);
    return label;
  }

  private submit(typed: string): void {
    const text = typed.replace(/\[paste \d+: \d+ \w+\]/g, (label) => this.labelled.get(label) ?? label).trim();
    if (!text) return;
    this.text.addToHistory(typed);
    if (this.options.historyFile) appendToHistory(this.options.historyFile, text);
    this.options.onMessage(text);
  }
}
