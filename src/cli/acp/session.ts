/**
 * An editor's session is one task, with the same id. The task begins with the first prompt and outlives this process.
 */
import type { AgentContext, ContentBlock, PermissionOption, SessionUpdate, StopReason } from '@agentclientprotocol/sdk';
import type { Dogged, Proposal, Reason, Task, TaskEvent, TaskOptions, TaskResult } from '../../client.js';
import { messageOf } from '../../protocol/errors.js';
import { kindsInWords, type Mode } from '../approval.js';
import { commandOf, invocation, splitCommand } from '../skills.js';
import { COMMANDS } from './commands.js';
import { textOf, withImages } from './message.js';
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
  private starting: AbortController | undefined;
  private asking: AbortController | undefined;
  /**
   * This resolves once the latest message has reached the task.
   * A result that comes before then may predate the message.
   */
  private sending: Promise<unknown> = Promise.resolve();
  /** The prompts that wait for the task to stop. */
  private readonly waiting: ((reason: StopReason) => void)[] = [];
  /** The editor sent these messages, so it shows them already. */
  private readonly echoed: string[] = [];
  private told = { seq: -1, mode: '' };

  constructor(
    private readonly dogged: Dogged,
    private readonly editor: AgentContext,
    readonly id: string,
    readonly fresh: Omit<TaskOptions, 'goal'> & { workspace: string },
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

  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const typed = textOf(blocks, this.fresh.workspace);
    const [name, argument] = splitCommand(typed);
    if (Object.hasOwn(COMMANDS, name)) {
      await this.send(markdown((await COMMANDS[name]?.run(this, argument)) ?? ''));
      return 'end_turn';
    }
    if (!this.task) this.starting ??= new AbortController();
    const starting = this.task ? undefined : this.starting;
    return new Promise((resolve, reject) => {
      this.sending = this.sending
        .then(() => withImages(blocks, (images) => this.deliver(typed, images, starting?.signal)))
        .then(
          () => this.waiting.push(resolve),
          (error) => (starting?.signal.aborted ? resolve('cancelled') : reject(error)),
        );
    });
  }

  async cancel(): Promise<void> {
    this.starting?.abort();
    this.starting = undefined;
    await this.sending;
    await this.task?.cancel('Cancelled in the editor.', { keepJobs: true });
  }

  async setMode(approve: Mode): Promise<void> {
    await this.sending;
    this.fresh.approve = approve;
    await this.task?.amend({ approve });
  }

  /** Closes the session. The task goes on. */
  close(): void {
    this.closing.abort();
    this.asking?.abort();
    this.finish('cancelled');
  }

  private async deliver(typed: string, images: string[], signal: AbortSignal | undefined): Promise<void> {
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
      .catch((error) => this.send(remark([messageOf(error)])).catch(() => {}))
      .finally(() => {
        clearInterval(looking);
        leave();
        this.finish('end_turn');
      });
  }

  private async onEvent(task: Task, updates: Updates, event: TaskEvent): Promise<void> {
    const written =
      event.type === 'task' ? event.goal : event.type === 'message' || event.type === 'answer' ? event.text : '';
    if (this.echoed.includes(written) && written) this.echoed.splice(this.echoed.indexOf(written), 1);
    else await this.send(updates.of(event));
    // Somebody may have decided elsewhere.
    if (['decision', 'resumed', 'stopped', 'state'].includes(event.type)) this.asking?.abort();
    if (event.type === 'result') await this.onResult(task, event);
  }

  private async onResult(task: Task, { approval, reason, iterations }: TaskResult): Promise<void> {
    if (approval) return void this.ask(task, approval);
    await this.sending;
    const { result } = task.status();
    if (result?.reason !== reason || result.iterations !== iterations) return;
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
    const options: PermissionOption[] = [
      { optionId: 'allow_once', kind: 'allow_once', name: 'Allow' },
      ...(proposal.kinds.length > 0
        ? [{ optionId: 'allow_always', kind: 'allow_always', name: `Always allow ${kindsInWords(proposal)}` } as const]
        : []),
      { optionId: 'reject_once', kind: 'reject_once', name: 'Deny' },
    ];
    try {
      const [toolCall, announced] = (this.updates as Updates).proposed(proposal);
      await this.send([announced]);
      const { outcome } = await this.editor.request(
        'session/request_permission',
        { sessionId: this.id, toolCall, options },
        { cancellationSignal: asking.signal },
      );
      if (asking.signal.aborted) return;
      // If the person chooses nothing, the action keeps waiting for a decision, here or in another terminal.
      if (outcome.outcome !== 'selected') return this.finish('cancelled');
      const { kind } = options.find(({ optionId }) => optionId === outcome.optionId) ?? {};
      const approved = kind?.startsWith('allow') ?? false;
      await task.decide({ approved, always: kind === 'allow_always', only: proposal.id });
      if (!proposal.id.startsWith(`${task.id}/`))
        await this.send([
          { sessionUpdate: 'tool_call_update', toolCallId: proposal.id, status: approved ? 'completed' : 'failed' },
        ]);
    } catch (error) {
      if (asking.signal.aborted) return;
      await this.send(remark([messageOf(error), `To decide: dogged approve ${task.id}`])).catch(() => {});
    } finally {
      if (this.asking === asking) this.asking = undefined;
    }
  }

  /** Sends the updates that no event carries: commands' output, usage and the mode. */
  private async look(task: Task): Promise<void> {
    const { commands = [], context, usage, seq, approve = 'never' } = task.status();
    const news = this.updates?.tails(commands) ?? [];
    const cost = usage.cost === undefined ? undefined : { amount: usage.cost, currency: 'USD' };
    if (seq !== this.told.seq)
      news.push({ sessionUpdate: 'usage_update', used: context.tokens, size: context.window, cost });
    if (this.told.mode && approve !== this.told.mode)
      news.push({ sessionUpdate: 'current_mode_update', currentModeId: approve });
    this.told = { seq, mode: approve };
    await this.send(news);
  }

  private async send(updates: SessionUpdate[]): Promise<void> {
    await Promise.all(updates.map((update) => this.editor.notify('session/update', { sessionId: this.id, update })));
  }
}
