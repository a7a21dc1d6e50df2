/** A decoder takes a stream's events and makes one reply, within our limits. It does no I/O, and is told the time. */

import type { Reply, Usage } from '../../protocol/conversation.js';
import type { Fields } from '../../text/json.js';
import { Meter, type OutputKind } from '../meter.js';
import type { ModelRequest } from '../types.js';
import type { Finish } from './finish.js';
import { hasUnparsedCall } from './markup.js';
import { RepetitionWatch } from './repetition.js';

/** This limits the text, the reasoning and the arguments together. */
const MAX_REPLY_CHARS = 4_000_000;
export const MAX_CALLS = 128;
/** We keep only this much of a runaway reply. The rest would fill the context and invite more of the same. */
const RUNAWAY_KEPT_CHARS = 2000;

/** `unfinished` says that the arguments of a call were left open. */
export type DecodedReply = Pick<Reply, 'text' | 'calls' | 'extra'> & { unfinished: boolean };

export type Listener = Pick<ModelRequest, 'onText' | 'onReasoning'>;

export abstract class Decoder {
  /** This counts the characters of output so far. Pings and empty deltas do not change it. */
  size = 0;
  finish: Finish | undefined;
  /** This is the provider's reason for filtering the reply, if it gave one. */
  filterReason = '';
  /** The model itself declined, in a field that is meant for that. Its text gives the reason. */
  declined = false;
  readonly meter = new Meter();
  /** The provider has sent an event that is not an error. */
  accepted = false;
  /** The stream has nothing more that we need. */
  done = false;
  /** A message came in one piece. If the body is not a stream, that message needs no finish reason. */
  receivedWhole = false;
  /** The model is doing something that the provider does not stream, such as hidden reasoning. */
  quiet = false;

  readonly #proseWatch = new RepetitionWatch(3000);
  /** A file may rightly repeat itself for longer than prose does. */
  readonly #argumentWatch = new RepetitionWatch(20_000);
  #looping = false;
  #wasQuiet = false;

  constructor(
    private readonly toolNames: string[],
    protected readonly listener?: Listener,
  ) {}

  /** Takes an event of a stream, or a whole answer. */
  add(event: Fields, now: number): void {
    this.decode(event, now);
    this.addUsage(event);
    this.accepted = true;
    this.#wasQuiet ||= this.quiet;
  }

  /** Takes only the token counts of an event. An error may carry them too. */
  addUsage(event: Fields): void {
    const usage = this.usageIn(event);
    if (usage) this.meter.report(usage);
  }

  protected abstract decode(event: Fields, now: number): void;
  /** Returns the request's counts so far, if this event states any. */
  protected abstract usageIn(event: Fields): Usage | undefined;
  protected abstract readonly callCount: number;
  protected abstract decoded(): DecodedReply;

  /** The model has begun its output, even if that is only hidden reasoning. */
  get generating(): boolean {
    return this.size > 0 || this.#wasQuiet;
  }

  /** The reply has passed one of our limits, and reading should stop. */
  get runaway(): boolean {
    return this.#looping || this.size > MAX_REPLY_CHARS || this.callCount > MAX_CALLS;
  }

  end(): Reply {
    const { text, extra, unfinished, calls: all } = this.decoded();
    const stopped = this.runaway || this.finish === 'cut';
    const calls = all.slice(0, MAX_CALLS).map((call, at) => {
      // A call that was stopped before its arguments began must not pass for one that takes none.
      const takesNone = call.arguments.trim() === '' && !(stopped && at === all.length - 1);
      return takesNone ? { ...call, arguments: '{}' } : call;
    });
    if (this.runaway) return { text: text.slice(0, RUNAWAY_KEPT_CHARS).toWellFormed(), calls, flaw: 'cut' };

    const reply: Reply = { text, calls, ...(extra && { extra }) };
    if (stopped || unfinished) return { ...reply, flaw: 'cut' };
    const { toolNames } = this;
    const missedCall =
      calls.length === 0 && toolNames.length > 0 && (this.finish === 'call' || hasUnparsedCall(text, toolNames));
    return missedCall ? { ...reply, flaw: 'call_as_text' } : reply;
  }

  /**
   * Counts a piece of output and passes it to the listener. `size` is how much the reply grew, if that is not its
   * length.
   */
  protected addOutput(kind: OutputKind, piece: string, now: number, size = piece.length): void {
    this.size += size;
    // Some servers repeat all of a call's arguments in each piece, and only the end of such a piece is new.
    this.meter.addOutput(kind, piece.slice(Math.max(0, piece.length - size)));
    this.#looping ||= (kind === 'call' ? this.#argumentWatch : this.#proseWatch).add(piece, now);
    if (kind === 'text' && piece !== '') this.listener?.onText?.(piece);
    if (kind === 'reasoning' && piece !== '') this.listener?.onReasoning?.(piece);
  }
}
