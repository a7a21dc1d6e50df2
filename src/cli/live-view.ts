/** A task on a terminal: streamed text, then a footer with the checklist, what is running, and the tokens so far. */
import type { Step, TaskEvent, TaskResult, Usage } from '../client.js';
import { addUsage, NO_USAGE } from '../protocol/usage.js';
import { labelOf, oneLine, printable } from '../text/strings.js';
import { duration, spending } from './format.js';
import { type LineStyle, linesOf, planLines } from './lines.js';
import { painter } from './output.js';
import type { Screen } from './screen.js';
import { outputLines, type View } from './view.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const STEPS_SHOWN = 6;
const ACTIONS_SHOWN = 4;

export class LiveView implements View {
  private readonly style: LineStyle;
  private readonly ticker = setInterval(() => this.working && this.draw([]), FRAME_MS);
  private readonly running = new Map<string, { label: string; since: number }>();
  private plan: Step[] = [];
  private turn = 0;
  private usage: Usage = NO_USAGE;
  private retryAt = 0;
  private working = false;
  /** All that has been streamed of the reply in hand, and the part of its last row that may still grow. */
  private streamed = '';
  private unfinishedRow = '';
  private lastReply = '';

  constructor(
    private readonly screen: Screen,
    verbose: boolean | undefined,
    /** Added to the status line. */
    private readonly hint: string,
  ) {
    this.style = {
      paint: painter(process.stderr),
      outputLines: outputLines(verbose),
      cut: (text, reserve) => screen.cut(text, reserve),
    };
  }

  show(event: TaskEvent): void {
    this.note(event);
    if (event.type === 'text') this.draw([...(event.restart ? this.abandonReply() : []), ...this.stream(event.text)]);
    else if (event.type === 'turn') this.draw(this.finishReply(event.reply.text));
    else
      this.draw([
        ...(event.type === 'waiting' || event.type === 'stopped' ? this.abandonReply() : []),
        ...linesOf(event, this.style),
      ]);
  }

  say(line: string): void {
    this.draw([line]);
  }

  hasShown({ answer }: TaskResult): boolean {
    return answer === this.lastReply;
  }

  close(): void {
    clearInterval(this.ticker);
    this.working = false;
    this.draw(this.abandonReply());
  }

  private note(event: TaskEvent): void {
    if (event.type === 'state') {
      ({ plan: this.plan, turn: this.turn, usage: this.usage } = event);
      this.working = true;
    }
    if (event.type === 'turn') [this.turn, this.retryAt] = [event.turn, 0];
    if (event.type === 'turn' || event.type === 'compaction') this.usage = addUsage(this.usage, event.usage);
    if (event.type === 'plan') this.plan = event.steps;
    if (event.type === 'tick')
      this.plan = this.plan.map((step, index) => (index + 1 === event.step ? { ...step, tick: event.by } : step));
    if (event.type === 'started') this.running.set(event.action, { label: labelOf(event), since: event.at });
    if (event.type === 'action') this.running.delete(event.key ?? '');
    if (event.type === 'action' && event.spent) this.usage = addUsage(this.usage, event.spent.usage);
    if (event.type === 'checking') this.running.set('check', { label: `check: ${event.command}`, since: event.at });
    if (event.type === 'check' || event.type === 'stopped') this.running.delete('check');
    if (event.type === 'waiting') this.retryAt = event.until;
    if (['resumed', 'answer', 'decision'].includes(event.type)) this.working = true;
    if (event.type === 'resumed') this.retryAt = 0;
    if (event.type === 'result') this.working = false;
  }

  /** Gives the rows that can no longer change. */
  private stream(text: string): string[] {
    const fresh = this.streamed.trim() ? text : text.trimStart();
    this.streamed += text;
    const lines = (this.unfinishedRow + fresh).split('\n');
    const last = lines.pop() ?? '';
    const rows = this.rowsOf(last);
    // The raw text is kept while it fits, since half of a control sequence cannot be told from plain text.
    this.unfinishedRow = rows.length > 1 ? (rows.at(-1) ?? '') : last;
    return [...lines.flatMap((line) => this.rowsOf(line)), ...rows.slice(0, -1)];
  }

  private rowsOf(line: string): string[] {
    return this.screen
      .wrap(printable(line).replaceAll('\t', '    '))
      .map((row, index) => (index > 0 ? row.trimStart() : row));
  }

  private finishReply(whole: string): string[] {
    // What was streamed may begin with reasoning that the reply leaves out.
    const seen = this.streamed.replace(/^\s*<think>.*?<\/think>/s, '').trimStart();
    const text = whole.trimStart();
    const rows = text.startsWith(seen)
      ? this.stream(text.slice(seen.length).trimEnd())
      : [...this.endRow(), ...this.stream(text.trim())];
    this.lastReply = whole;
    return [...rows, ...this.endRow()];
  }

  private abandonReply(): string[] {
    return this.streamed ? [...this.endRow(), this.style.paint('dim', '(that reply was interrupted)')] : [];
  }

  private endRow(): string[] {
    const rows = this.unfinishedRow.trim() ? this.rowsOf(this.unfinishedRow) : [];
    [this.streamed, this.unfinishedRow] = ['', ''];
    return rows;
  }

  private draw(lines: string[]): void {
    this.screen.draw(lines, this.working ? this.footer() : []);
  }

  private footer(): string[] {
    const { paint, cut } = this.style;
    const now = Date.now();
    const spinner = paint('cyan', SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length] ?? '');
    const current = Math.max(
      0,
      this.plan.findIndex(({ tick }) => !tick),
    );
    const from = Math.max(0, Math.min(current - 2, this.plan.length - STEPS_SHOWN));
    const steps =
      this.plan.length > 1 || this.plan[0]?.check
        ? planLines(this.plan, this.style).slice(from, from + STEPS_SHOWN)
        : [];
    const actions = [...this.running.values()]
      .slice(0, ACTIONS_SHOWN)
      .map(
        ({ label, since }) =>
          `${spinner} ${cut(oneLine(label, 200), 12)} ${paint('dim', `(${duration(Math.max(1000, now - since))})`)}`,
      );
    const status = [
      this.retryAt > now
        ? `trying again in ${duration(this.retryAt - now)}`
        : `turn ${this.turn + (actions.length > 0 ? 0 : 1)}`,
      steps.length > 0 && `${this.plan.filter(({ tick }) => tick).length}/${this.plan.length} steps`,
      spending(this.usage),
      this.hint,
    ];
    const statusLine = `${actions.length > 0 ? ' ' : spinner} ${paint('dim', cut(status.filter(Boolean).join(' · '), 2))}`;
    return [...(this.unfinishedRow ? this.rowsOf(this.unfinishedRow) : []), ...actions, '', ...steps, statusLine];
  }
}
