/** Handles the keys of `dogged top`, and keeps its screen up to date. */
import { Input, parseKey } from '@earendil-works/pi-tui';
import type { AnyTask, Decision, Dogged, ListedTask, TaskStatus } from '../../client.js';
import { messageOf } from '../../protocol/errors.js';
import { asListed } from '../../protocol/listed.js';
import { oneLine, printable } from '../../text/strings.js';
import { painter } from '../output.js';
import { listen } from '../terminal/keyboard.js';
import { synchronized } from '../terminal/screen.js';
import { type Board, boardRows, inOrder, isOpen } from './board.js';

const REFRESH_MS = 500;
const POOLS_REFRESH_MS = 3000;
/** These switch to the terminal's alternate screen, and back. */
const ENTER_SCREEN = '\u001b[?1049h';
const LEAVE_SCREEN = '\u001b[?1049l';

const write = (text: string): void => void process.stderr.write(text);

export class Top {
  private readonly board: Board = { tasks: [], chosen: undefined, status: undefined, note: '' };
  /** A task that ends while it is watched stays on the screen. */
  private readonly seen = new Set<string>();
  private pooled = { at: 0, tasks: [] as ListedTask[] };
  /** A question on the screen, which takes the keys until it is answered. */
  private asking: { words: string; input?: Input; answer(text: string): void } | undefined;
  private finish: ((attachTo?: string) => void) | undefined;
  private loadingId: string | undefined;

  constructor(private readonly dogged: Dogged) {}

  /** Runs until the person leaves, or chooses a task to attach to. It then gives that task's id. */
  async show(leave: AbortSignal): Promise<string | undefined> {
    const restore = (): void => write(LEAVE_SCREEN);
    const quit = (): void => this.finish?.();
    const timer = setInterval(() => this.refresh(), REFRESH_MS);
    const stopListening = listen({
      key: (key) => this.press(key),
      paste: (text) => this.asking?.input?.handleInput(`\u001b[200~${printable(text)}\u001b[201~`),
      end: quit,
      suspend: restore,
      resume: () => write(ENTER_SCREEN),
    });
    write(ENTER_SCREEN);
    process.once('exit', restore).stderr.on('resize', this.draw);
    leave.addEventListener('abort', quit);
    try {
      return await new Promise((resolve) => {
        this.finish = resolve;
        this.refresh();
      });
    } finally {
      this.finish = undefined;
      clearInterval(timer);
      leave.removeEventListener('abort', quit);
      process.off('exit', restore).stderr.off('resize', this.draw);
      stopListening();
      restore();
    }
  }

  private refresh(): void {
    const { board, dogged, seen } = this;
    if (Date.now() - this.pooled.at > POOLS_REFRESH_MS) {
      this.pooled.at = Infinity;
      dogged
        .listPools()
        .then(
          (all) => all.map(asListed),
          (error) => this.showNote(error) ?? [],
        )
        .then((tasks) => (this.pooled = { at: Date.now(), tasks }));
    }
    const all = [...new Map([...this.pooled.tasks, ...dogged.overview()].map((task) => [task.id, task])).values()];
    for (const task of all) if (isOpen(task)) seen.add(task.id);
    board.tasks = inOrder(all.filter(({ id }) => seen.has(id)));
    this.choose(board.tasks.find(({ id }) => id === board.chosen) ?? board.tasks[0]);
  }

  private choose(task: ListedTask | undefined): void {
    const { board } = this;
    if (task?.id !== board.chosen) {
      board.chosen = task?.id;
      board.status = undefined;
    }
    if (task && this.loadingId !== task.id) void this.loadStatus(task.id);
    this.draw();
  }

  /**
   * Loads a task's status.
   * A pool's task may be slow to answer, so `loadingId` keeps it from being asked again meanwhile.
   */
  private async loadStatus(id: string): Promise<void> {
    this.loadingId = id;
    const status = await this.dogged
      .find(id)
      .then((task): TaskStatus | Promise<TaskStatus> => task.status())
      .catch((error) => this.showNote(error));
    if (this.loadingId === id) this.loadingId = undefined;
    if (this.board.chosen === id) this.board.status = status;
    this.draw();
  }

  private readonly draw = (): void => {
    if (!this.finish) return;
    const width = (process.stderr.columns || 80) - 1;
    const { asking, board } = this;
    const typed = asking?.input?.render(Math.max(10, width - asking.words.length))[0] ?? '';
    const note = asking ? asking.words + typed : board.note;
    const rows = boardRows({ ...board, note }, width, process.stderr.rows || 24, painter(process.stderr));
    write(synchronized(`\u001b[H${rows.join('\u001b[K\n')}\u001b[J`));
  };

  private showNote(news: unknown): undefined {
    this.board.note = oneLine(messageOf(news), 500);
  }

  private press(data: string): void {
    const { board, asking } = this;
    const key = parseKey(data);
    board.note = '';
    if (!asking) this.handleKey(key);
    else if (asking.input && !['enter', 'escape', 'ctrl+c'].includes(key ?? '')) asking.input.handleInput(data);
    else {
      this.asking = undefined;
      if (key === (asking.input ? 'enter' : 'y')) asking.answer(asking.input?.getValue() ?? '');
    }
    this.draw();
  }

  private handleKey(key: string | undefined): void {
    const { tasks, chosen, status } = this.board;
    const step = key === 'up' || key === 'k' ? -1 : key === 'down' || key === 'j' ? 1 : 0;
    const next = tasks[tasks.findIndex(({ id }) => id === chosen) + step];
    if (['q', 'escape', 'ctrl+c', 'ctrl+d'].includes(key ?? '')) this.finish?.();
    else if (step && next) this.choose(next);
    else if (key === 'enter' && chosen) this.finish?.(chosen);
    else if (status) this.steer(key, status);
  }

  /** Acts on the task and the proposal that were on the screen, even if they have changed since. */
  private steer(key: string | undefined, { id, reason, stoppedBy, result }: TaskStatus): void {
    const act = (done: string, work: (task: AnyTask) => Promise<unknown>): void =>
      void this.dogged
        .find(id)
        .then(work)
        .then(
          (did) => this.showNote(did === false ? `${id} has ended.` : `${done} ${id}.`),
          (error) => this.showNote(error),
        )
        .then(() => this.refresh());
    const decide = (decision: Decision): void =>
      act(decision.approved ? 'Approved the action of' : 'Denied the action of', (task) =>
        task.decide({ ...decision, only: result?.approval?.id }),
      );
    const ask = (words: string, answer: (text: string) => void, input?: Input): void => {
      this.asking = { words, answer, input };
    };
    if (reason === 'approval' && (key === 'y' || key === 'a')) decide({ approved: true, always: key === 'a' });
    else if (reason === 'approval' && key === 'n')
      ask('Why not? ', (why) => decide({ approved: false, reason: why }), new Input());
    else if (key === 's') ask(`To ${id} `, (text) => act('Sent to', (task) => task.say(text)), new Input());
    else if (key === 'c')
      ask(`Cancel ${id}? y/n`, () => act('Cancelled', (task) => task.cancel('Cancelled from dogged top.')));
    else if (key === 'p' && stoppedBy && reason !== 'approval' && reason !== 'question')
      act('Resumed', (task) => task.resume());
    else if (key === 'p') act('Pausing', (task) => task.pause());
  }
}
