/** The rows that stay at the bottom of the screen: what is running, the plan, and what the task has used. */

import { amount, duration, indented, spending } from '../../client/words/format.js';
import { ITEM_MARKS, itemStateName } from '../../client/words/items.js';
import type { RunningCommand, Step, TaskEvent, Usage } from '../../client.js';
import type { ItemRow } from '../../protocol/items.js';
import { tallyOf } from '../../protocol/tally.js';
import { addUsage, NO_USAGE } from '../../protocol/usage.js';
import { labelOf, oneLine } from '../../text/strings.js';
import { type LineStyle, planLines } from '../lines.js';
import type { Facts } from '../view.js';

export const FRAME_MS = 100;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SHOWN = { steps: 6, actions: 4, jobs: 3, tail: 5, items: 8 };

const GOAL_WIDTH = 32;

const joined = (parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');

export class Footer {
  working = false;
  /** The task's status as it was last polled, for what no event tells. */
  facts: Facts | undefined;
  /** The running actions and checks, by key. The keys of their commands begin with that key. */
  private readonly running = new Map<string, { label: string; since: number }>();
  private plan: Step[] = [];
  private turn = 0;
  private usage: Usage = NO_USAGE;
  private retryAt = 0;

  constructor(
    private readonly style: LineStyle,
    /** This is added to the status line. */
    private readonly hint: string,
  ) {}

  update(event: TaskEvent): void {
    if (event.type === 'state') {
      ({ plan: this.plan, turn: this.turn, usage: this.usage } = event);
      this.working = true;
    }
    if (event.type === 'turn') {
      this.turn = event.turn;
      this.retryAt = 0;
    }
    if (event.type === 'turn' || event.type === 'compaction') this.usage = addUsage(this.usage, event.usage);
    if (event.type === 'plan') this.plan = event.steps;
    if (event.type === 'tick')
      this.plan = this.plan.map((step, index) => (index + 1 === event.step ? { ...step, tick: event.by } : step));
    if (event.type === 'started') this.running.set(event.action, { label: labelOf(event), since: event.at });
    if (event.type === 'action' && event.spent) this.usage = addUsage(this.usage, event.spent.usage);
    if (event.type === 'checking')
      this.running.set(event.key?.replace(/\.checking$/, '') ?? '', {
        label: `check: ${event.command}`,
        since: event.at,
      });
    if (event.type === 'action' || event.type === 'check' || event.type === 'setup')
      this.running.delete(event.key ?? '');
    if (event.type === 'stopped' || event.type === 'setup') this.running.clear();
    if (event.type === 'waiting') this.retryAt = event.until;
    if (['resumed', 'answer', 'decision'].includes(event.type)) this.working = true;
    if (event.type === 'resumed') this.retryAt = 0;
    if (event.type === 'result') {
      this.working = false;
      this.usage = event.usage;
    }
  }

  rows(): string[] {
    const { paint } = this.style;
    const { model, fallback, context, approve, workedSeconds, items, usage } = this.facts ?? {};
    const spent = [
      // A backlog's items do the spending, and no event of its own tells of that.
      items && usage ? spending(usage) : this.turn > 0 && spending(this.usage),
      !!workedSeconds && duration(workedSeconds * 1000).replace('.0', ''),
    ];
    const settings = [
      model && oneLine(fallback?.inUse ? `${fallback.model} (fallback)` : model, 40),
      !!context?.tokens &&
        `context ${Math.ceil((context.tokens / context.window) * 100)}% of ${amount(context.window).replace(/\.0+(?=\D)/, '')}`,
      approve && approve !== 'never' && `approve: ${approve}`,
    ];
    if (!this.working) return [...this.jobs(), ...(model ? [paint('dim', joined([...settings, ...spent]))] : [])];

    const now = Date.now();
    const spinner = paint('cyan', SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length] ?? '');
    if (this.facts?.isWatching) {
      const awaited = this.style.cut(oneLine(this.facts.message ?? '', 300), 2);
      return [`${spinner} ${awaited}`, `  ${paint('dim', joined([...spent, this.hint]))}`];
    }
    if (items) {
      const lines = [joined([tallyOf(items), ...spent]), joined([...settings, this.hint])];
      return [...this.items(items, spinner), '', ...lines.map((line) => `  ${paint('dim', line)}`)];
    }
    const actions = this.actions(spinner);
    const steps = this.steps();
    const progress = [
      this.retryAt > now
        ? `trying again in ${duration(this.retryAt - now)}`
        : `turn ${Math.max(1, this.turn + (actions.length > 0 ? 0 : 1))}`,
      steps.length > 0 && `${this.plan.filter(({ tick }) => tick).length}/${this.plan.length} steps`,
    ];
    return [
      ...actions,
      '',
      ...steps,
      ...this.jobs(),
      `${actions.length > 0 ? ' ' : spinner} ${paint('dim', joined([...progress, ...spent]))}`,
      `  ${paint('dim', joined([...settings, this.hint]))}`,
    ];
  }

  /** Each open item keeps one row, so that rows do not jump while many work at once. So do a split's own sub-tasks. */
  private items(items: ItemRow[], spinner: string): string[] {
    const { paint, cut } = this.style;
    const { id: backlog = '', subTasks = [] } = this.facts ?? {};
    const width = Math.max(...subTasks.map(({ id }) => id.length - backlog.length - 1));
    const rows = subTasks.slice(0, SHOWN.items).map(({ id, goal, result, message, doing, turn }) => {
      const item = items.find(({ task }) => task === id);
      const [colour, mark] = ITEM_MARKS[item?.state ?? 'blocked'];
      const resting = !item || item.state === 'working' ? 'waits' : itemStateName(item);
      const isProved = item && result?.stoppedBy === 'success';
      const now = isProved
        ? 'waits to land'
        : result
          ? resting
          : (message ?? doing.at(-1) ?? `turn ${Math.max(1, turn)}`);
      const cells = [
        id.slice(backlog.length + 1).padEnd(width),
        oneLine(item?.goal ?? goal, GOAL_WIDTH).padEnd(GOAL_WIDTH),
        oneLine(now, 200),
      ];
      return `${result ? paint(colour, mark) : spinner} ${cut(cells.join('  '), 2)}`;
    });
    const more = subTasks.length > SHOWN.items ? [paint('dim', `  and ${subTasks.length - SHOWN.items} more`)] : [];
    return [...rows, ...more, ...[...this.running.values()].map(({ label, since }) => this.row(spinner, label, since))];
  }

  private steps(): string[] {
    const { plan } = this;
    const from = Math.max(0, Math.min(plan.findIndex(({ tick }) => !tick) - 2, plan.length - SHOWN.steps));
    return plan.length > 1 || plan[0]?.check ? planLines(plan, this.style).slice(from, from + SHOWN.steps) : [];
  }

  private actions(spinner: string): string[] {
    const commands = this.facts?.commands?.filter(({ isJob }) => !isJob) ?? [];
    const isOwn = ({ task }: RunningCommand): boolean => task === this.facts?.id;
    const own = [...this.running].map(([key, action]) => ({
      ...action,
      tail: commands.find((command) => isOwn(command) && `${command.key}.`.startsWith(`${key}.`))?.tail,
    }));
    const ofSubTasks = commands
      .filter((command) => !isOwn(command))
      .map(({ task, command, startedAt, tail }) => ({
        label: `${task}: ${command}`,
        since: Date.parse(startedAt),
        tail,
      }));
    const all = [...own, ...ofSubTasks].slice(0, SHOWN.actions);
    const lines = Math.ceil(SHOWN.tail / Math.max(1, all.filter(({ tail }) => tail).length));
    return all.flatMap(({ label, since, tail }) => [this.row(spinner, label, since), ...this.tail(tail, lines)]);
  }

  private jobs(): string[] {
    const jobs = this.facts?.commands?.filter(({ isJob }) => isJob) ?? [];
    return jobs
      .slice(-SHOWN.jobs)
      .flatMap(({ key, command, startedAt, tail }) => [
        this.row(this.style.paint('green', '●'), `${key}: ${command}`, Date.parse(startedAt)),
        ...this.tail(tail, 1),
      ]);
  }

  private row(mark: string, label: string, since: number): string {
    const { paint, cut } = this.style;
    const seconds = Math.max(1, Math.floor((Date.now() - since) / 1000));
    const elapsed = duration(seconds * 1000).replace('.0', '');
    return `${mark} ${cut(oneLine(label, 200), 12)} ${paint('dim', `(${elapsed})`)}`;
  }

  private tail(text: string | undefined, lines: number): string[] {
    return text
      ? indented(text.replaceAll('\t', ' ').split('\n').slice(-lines).join('\n'), '    ')
          .split('\n')
          .map((line) => this.style.paint('dim', line))
      : [];
  }
}
