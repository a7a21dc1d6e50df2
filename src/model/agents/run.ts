/**
 * One run of an agent's program, which lasts for many turns. A turn ends when the model has finished a reply and the
 * program is waiting for the first of its calls, or when the program has ended.
 */
import type { ToolCall, ToolSpec } from '../../protocol/conversation.js';
import { messageOf } from '../../protocol/errors.js';
import { Child, type Exit } from './child.js';
import type { Content, Ending, Launch, Listener, Program, Reader, Spoken } from './program.js';
import { serveTools, type ToolServer } from './server.js';
import type { Tally } from './tally.js';

const POLL_MS = 20;
/** A call that belongs to no finished reply is given out by itself, once the program has been silent for this long. */
const LONE_CALL_MS = 5000;
/** Neither program says anything while its model thinks in private. */
const SILENCE_S = 1800;
/** Limits are looked at between turns, so a turn may hold only this many replies that call no tool of ours. */
const MOST_REPLIES = 20;

export type Step = { text: string; calls: ToolCall[] } | Ending;

/** The session takes these from each of its runs. */
export type Observer = Pick<Listener, 'wrote' | 'warn'> & { tally: Tally };

const endingOf = ({ wasKilled, complaint }: Exit): Ending => ({
  failure: { kind: wasKilled ? 'retry' : 'garbled' },
  message: complaint,
});

export class Run implements Listener {
  session: string | undefined;
  model: string | undefined;
  /** The program has ended, and had the time to finish its session's log. */
  hasLeftWholeLog = false;
  private readonly stopping = new AbortController();
  private readonly waiting = new Map<string, { call: ToolCall; resolve(result: Content): void }>();
  /** The program sends the calls of a reply one by one, so most results are here before they are asked for. */
  private readonly results = new Map<string, Content>();
  private readonly answered = new Set<string>();
  private replies: Spoken[] = [];
  private child: Child | undefined;
  private reader: Reader | undefined;
  private ending: Ending | undefined;
  private isClosed = false;
  private heardAt = Date.now();
  private wake = (): void => {};
  private readonly closed: Promise<void>;

  constructor(
    private readonly program: Program,
    private readonly launch: Omit<Launch, 'server'>,
    private readonly tools: ToolSpec[],
    private readonly observer: Observer,
  ) {
    this.closed = this.runToEnd();
  }

  /** Says whether the program is alive, and can be given the results of its calls. */
  get isWaiting(): boolean {
    return !this.ending && this.waiting.size > 0;
  }

  give(results: [id: string, result: Content][]): void {
    this.results.clear();
    for (const [id, result] of results) {
      this.answered.add(id);
      this.results.set(id, result);
      this.waiting.get(id)?.resolve(result);
      this.waiting.delete(id);
    }
  }

  async next(): Promise<Step> {
    const silenceS = this.launch.endpoint.firstTokenTimeoutS ?? SILENCE_S;
    this.heardAt = Date.now();
    for (;;) {
      this.reader?.poll?.();
      if (this.isClosed && this.ending) return this.ending;
      const step = this.ending ? undefined : this.calls();
      if (step) return step;
      if (Date.now() - this.heardAt > silenceS * 1000)
        this.ended({ failure: { kind: 'slow' }, message: `It said nothing for ${silenceS} s.` });
      if (this.replies.length > MOST_REPLIES)
        this.ended({ failure: { kind: 'garbled' }, message: `Its model replied ${MOST_REPLIES} times to no effect.` });
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        setTimeout(resolve, POLL_MS);
      });
    }
  }

  /** Its open calls are left unanswered, since any answer would send it back to its model. */
  stop(): Promise<void> {
    this.ended({ failure: { kind: 'retry' }, message: 'It was stopped.' });
    return this.closed;
  }

  started(session: string): void {
    this.session = session;
  }

  wrote(kind: 'text' | 'reasoning', piece: string): void {
    this.observer.wrote(kind, piece);
  }

  warn(warning: string): void {
    this.observer.warn(warning);
  }

  replied(spoken: Spoken): void {
    this.model = spoken.model || this.model;
    this.observer.tally.report(spoken.usage);
    this.replies.push(spoken);
    this.heard();
  }

  foundTools(names: string[]): void {
    if (names.length === 0) return;
    this.child?.signal('SIGKILL');
    this.ending = undefined;
    this.ended({ failure: { kind: 'final', reason: 'unsafe_agent' }, message: names.join(', ') });
  }

  ended(ending: Ending): void {
    if (this.ending) return;
    this.ending = ending;
    this.stopping.abort();
    void this.child?.stop('answer' in ending);
  }

  private heard(): void {
    this.heardAt = Date.now();
    this.wake();
  }

  /** No call is given out unless the program itself has sent one of that reply's, and so means to run them. */
  private calls(): Step | undefined {
    const isNew = ({ id, name }: ToolCall): boolean =>
      this.waiting.has(id) || (!this.answered.has(id) && this.tools.some((tool) => tool.name === name));
    const reply = this.replies.find(({ calls }) => calls.some(({ id }) => this.waiting.has(id)));
    const [lone] = Date.now() - this.heardAt > LONE_CALL_MS ? this.waiting.values() : [];
    if (reply || lone) this.replies = [];
    if (!reply) return lone && { text: '', calls: [lone.call] };
    const calls = reply.calls.filter(isNew).map((call) => this.waiting.get(call.id)?.call ?? call);
    return { text: reply.text, calls };
  }

  private async resultOf(call: ToolCall, signal: AbortSignal): Promise<Content> {
    return (
      this.results.get(call.id) ??
      new Promise((resolve) => {
        this.waiting.set(call.id, { call, resolve });
        signal.addEventListener('abort', () => this.waiting.delete(call.id));
        this.heard();
      })
    );
  }

  private async runToEnd(): Promise<void> {
    const { program } = this;
    let server: ToolServer | undefined;
    try {
      server = await serveTools(this.tools, program.callIdField, (call, signal) => this.resultOf(call, signal));
      const launch = { ...this.launch, server };
      this.foundTools((await program.ownTools?.(launch, this.stopping.signal)) ?? []);
      if (this.ending) return;
      const reader = program.reader(launch, this);
      this.reader = reader;
      this.child = new Child(launch, program.invocation(launch), (event) => {
        reader.read(event);
        this.heard();
      });
      const exit = await this.child.closed;
      this.hasLeftWholeLog = !exit.wasCutOff;
      this.ended(endingOf(exit));
      reader.poll?.();
    } catch (error) {
      this.ended(endingOf({ wasKilled: (error as Partial<Exit>).wasKilled ?? false, complaint: messageOf(error) }));
    } finally {
      server?.close();
      this.isClosed = true;
      this.wake();
    }
  }
}
