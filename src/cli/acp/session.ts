/**
 * An editor's session is one task, with the same id. The task begins with the first prompt and outlives this process.
 */
import type { AgentContext, ContentBlock, SessionUpdate, StopReason } from '@agentclientprotocol/sdk';
import type { Dogged, Proposal, Reason, Task, TaskEvent, TaskOptions, TaskResult } from '../../client.js';
import { messageOf } from '../../protocol/errors.js';
import type { Mode } from '../approval.js';
import { commandOf, invocation, splitCommand } from '../skills.js';
import { COMMANDS } from './commands.js';
import { textOf, withImages } from './message.js';
import { modeUpdates } from './modes.js';
import { requestPermission } from './permission.js';
import { markdown, remark, Updates } from './updates.js';

const LOOK_MS = 500;
const STOP_REASONS: { [Each in Reason]?: StopReason } = {
  cancelled: 'cancelled',
  terminated: 'cancelled',
  max_turns: 'max_turn_requests',
  max_tokens: 'max_tokens',
};

export class EditorSession {
  task: Task | undefined;
  private updates: Updates | undefined;
  private readonly closing = new AbortController();
  /** A cancel aborts this, and so every prompt that came before it. */
  private prompting = new AbortController();
  private asking: AbortController | undefined;
  /** Prompts, cancels and changes of mode reach the task one at a time, in the order that the editor sent them. */
  private queue: Promise<unknown> = Promise.resolve();
  /** A cancel that waits for the task to stop is woken by this. */
  private onStop: (() => void) | undefined;
  /** The prompts that wait for the task to stop. */
  private readonly waiting: ((reason: StopReason) => void)[] = [];
  /** The editor sent these messages, so it shows them already. */
  private readonly echoed: string[] = [];
  private toldSeq = -1;

  constructor(
    private readonly dogged: Dogged,
    private readonly editor: AgentContext,
    readonly id: string,
    readonly fresh: Omit<TaskOptions, 'goal'> & { workspace: string },
    private toldMode: Mode,
  ) {}

  /**
   * Loads the task's past, and returns a function that follows it from there.
   * Call that once the editor has its response.
   */
  async load(task: Task, replays: boolean): Promise<() => void> {
    const updates = new Updates(task.id, task.status().workspace);
    let seq = 0;
    for (const event of task.log()) {
      if ('seq' in event) seq = event.seq;
      const all = updates.of(event);
      if (replays) await this.send(all);
    }
    this.task = task;
    return () => this.follow(task, updates, seq);
  }

  async offerCommands(): Promise<void> {
    const own = Object.entries(COMMANDS).map(([name, { description, hint }]) => ({
      name,
      description,
      input: hint ? { hint } : null,
    }));
    const skills = (await this.dogged.skills(this.fresh.workspace))
      .filter((skill) => !COMMANDS[commandOf(skill)])
      .map((skill) => ({ name: commandOf(skill), description: skill.description, input: { hint: 'arguments' } }));
    const availableCommands = [...own, ...skills].map((command) => ({ ...command, name: command.name.slice(1) }));
    await this.send([{ sessionUpdate: 'available_commands_update', availableCommands }]);
  }

  /** A prompt that was cancelled ends as cancelled, whatever else came of it. */
  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const { signal } = this.prompting;
    try {
      const reason = await this.answer(blocks, signal);
      return signal.aborted ? 'cancelled' : reason;
    } catch (error) {
      if (signal.aborted) return 'cancelled';
      throw error;
    }
  }

  /** The next prompt is held until the task has stopped, and the editor has been told of all that the stop ended. */
  cancel(): Promise<void> {
    this.prompting.abort();
    this.prompting = new AbortController();
    this.asking?.abort();
    return this.inOrder(async () => {
      await this.stopTask().catch((error) => this.tell([messageOf(error)]));
      this.finish('cancelled');
    });
  }

  setMode(approve: Mode): Promise<void> {
    return this.inOrder(async () => {
      await this.task?.amend({ approve });
      this.fresh.approve = approve;
      await this.send(this.modeNews(approve));
    });
  }

  /** Closes the session. The task goes on. */
  close(): void {
    this.closing.abort();
    this.asking?.abort();
    this.finish('cancelled');
  }

  private inOrder<Value>(work: () => Promise<Value>): Promise<Value> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }

  private async answer(blocks: ContentBlock[], signal: AbortSignal): Promise<StopReason> {
    const typed = textOf(blocks, this.fresh.workspace);
    const [name, argument] = splitCommand(typed);
    if (Object.hasOwn(COMMANDS, name)) {
      await this.queue;
      await this.send(markdown((await COMMANDS[name]?.run(this, argument, signal)) ?? ''));
      return 'end_turn';
    }
    return new Promise((resolve, reject) => {
      this.inOrder(async () => {
        await withImages(blocks, (images) => this.deliver(typed, images, signal));
        this.waiting.push(resolve);
      }).catch(reject);
    });
  }

  private async stopTask(): Promise<void> {
    const { task, closing } = this;
    if (!task) return;
    const { stoppedBy } = task.status();
    const stopped = new Promise<void>((resolve) => {
      this.onStop = resolve;
    });
    const isCancelled = await task.cancel('Cancelled in the editor.', { keepJobs: true });
    const wasOpen = stoppedBy === null || stoppedBy === 'needs_input';
    if (isCancelled && wasOpen && !closing.signal.aborted) await stopped;
    await this.look(task);
  }

  private async deliver(typed: string, images: string[], signal: AbortSignal): Promise<void> {
    const text = (typed.startsWith('/') && invocation(typed, await this.dogged.skills(this.fresh.workspace))) || typed;
    this.echoed.push(text);
    if (!this.task) {
      const task = await this.dogged.start({ ...this.fresh, id: this.id, goal: text, images }, signal);
      this.task = task;
      return this.follow(task, new Updates(task.id, task.status().workspace), 0);
    }
    const { reason, result } = this.task.status();
    await this.task.say(text, { images });
    if (reason === 'paused') await this.task.resume();
    if (result?.approval && !this.asking) void this.ask(this.task, result.approval);
  }

  private follow(task: Task, updates: Updates, after: number): void {
    this.updates = updates;
    const { signal } = this.closing;
    const leave = task.attend();
    const looking = setInterval(() => void this.look(task).catch(() => {}), LOOK_MS);
    const all = async (): Promise<void> => {
      for await (const event of task.events({ after, forever: true, reasoning: true, signal }))
        await this.onEvent(task, updates, event);
    };
    void all()
      .catch((error) => this.tell([messageOf(error)]))
      .finally(() => {
        clearInterval(looking);
        leave();
        this.closing.abort();
        this.onStop?.();
        this.finish('end_turn');
      });
  }

  private async onEvent(task: Task, updates: Updates, event: TaskEvent): Promise<void> {
    const written =
      event.type === 'task' ? event.goal : event.type === 'message' || event.type === 'answer' ? event.text : '';
    const news = updates.of(event);
    if (this.echoed.includes(written) && written) this.echoed.splice(this.echoed.indexOf(written), 1);
    else await this.send(news);
    // Somebody may have decided elsewhere.
    if (['decision', 'resumed', 'stopped', 'state'].includes(event.type)) this.asking?.abort();
    if (event.type === 'stopped') this.onStop?.();
    // The result waits its turn, since it may predate a message that is on its way to the task.
    if (event.type === 'result') this.inOrder(() => this.onResult(task, event)).catch(() => {});
  }

  private async onResult(task: Task, { approval, reason, iterations }: TaskResult): Promise<void> {
    const { result } = task.status();
    if (result?.reason !== reason || result.iterations !== iterations) return;
    if (approval) return approval.id === result.approval?.id ? void this.ask(task, approval) : undefined;
    await this.look(task);
    this.finish(STOP_REASONS[reason] ?? 'end_turn');
  }

  private finish(reason: StopReason): void {
    for (const resolve of this.waiting.splice(0)) resolve(reason);
  }

  private async ask(task: Task, proposal: Proposal): Promise<void> {
    this.asking?.abort();
    const asking = new AbortController();
    this.asking = asking;
    try {
      const [toolCall, announced] = (this.updates as Updates).proposed(proposal);
      await this.send([announced]);
      const decision = await requestPermission(this.editor, { sessionId: this.id, toolCall }, proposal, asking.signal);
      if (asking.signal.aborted) return;
      // If the person chooses nothing, the action keeps waiting for a decision, here or in another terminal.
      if (!decision) return this.finish('cancelled');
      await task.decide(decision);
      const status = decision.approved ? 'completed' : 'failed';
      if (!proposal.id.startsWith(`${task.id}/`))
        await this.send([{ sessionUpdate: 'tool_call_update', toolCallId: proposal.id, status }]);
    } catch (error) {
      if (asking.signal.aborted) return;
      await this.tell([messageOf(error), `To decide: dogged approve ${task.id}`]);
    } finally {
      if (this.asking === asking) this.asking = undefined;
    }
  }

  /** Sends the updates that no event carries: commands' output, usage and the mode. */
  private async look(task: Task): Promise<void> {
    const { commands = [], context, usage, seq, approve = 'never' } = task.status();
    const news = this.updates?.tails(commands) ?? [];
    const cost = usage.cost === undefined ? undefined : { amount: usage.cost, currency: 'USD' };
    if (seq !== this.toldSeq)
      news.push({ sessionUpdate: 'usage_update', used: context.tokens, size: context.window, cost });
    this.toldSeq = seq;
    await this.send([...news, ...this.modeNews(approve)]);
  }

  private modeNews(mode: Mode): SessionUpdate[] {
    const isNew = mode !== this.toldMode;
    this.toldMode = mode;
    return isNew ? modeUpdates(mode) : [];
  }

  private async tell(lines: string[]): Promise<void> {
    await this.send(remark(lines)).catch(() => {});
  }

  private async send(updates: SessionUpdate[]): Promise<void> {
    await Promise.all(updates.map((update) => this.editor.notify('session/update', { sessionId: this.id, update })));
  }
}
