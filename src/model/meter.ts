/**
 * Counts what the provider will bill for one request. Its own counts come first, and estimates fill in what they leave
 * out. Nothing is estimated from the time that has passed, so reasoning that left no trace in the stream is not counted.
 */
import type { Reply, Usage } from '../protocol/conversation.js';
import { NO_USAGE } from '../protocol/usage.js';

export const BYTES_PER_TOKEN = 4;
/** A signature or an encrypted block grows by about this much for each token of the reasoning that it hides. */
const ENCRYPTED_CHARS_PER_TOKEN = 8;

export type OutputKind = 'text' | 'reasoning' | 'call';

export interface Bill {
  usage: Usage;
  /** The provider did not count the prompt, so `inputTokens` is our own estimate. */
  estimated: true | undefined;
}

export class Meter {
  /** The provider's latest counts, which are running totals. */
  reported: Usage | undefined;
  readonly #bytes = { text: 0, reasoning: 0, call: 0 };
  #encryptedChars = 0;
  /** The part of our estimate of the output that the provider's count already covers. */
  #coveredTokens = 0;

  addOutput(kind: OutputKind, piece: string): void {
    this.#bytes[kind] += Buffer.byteLength(piece);
  }

  addEncryptedReasoning(chars: number): void {
    this.#encryptedChars += chars;
  }

  /** Takes counts from the provider. They cover all the output that has been added so far. */
  report(usage: Usage): void {
    this.reported = usage;
    this.#coveredTokens = this.#streamedTokens;
  }

  /** `reply` is the finished reply, if there is one. It may hold calls that came whole and were never streamed. */
  bill(promptTokens: number, reply?: Reply): Bill {
    const reported = this.reported ?? NO_USAGE;
    const outputTokens =
      reported.outputTokens > 0
        ? reported.outputTokens + this.#streamedTokens - this.#coveredTokens
        : Math.max(this.#streamedTokens, reply ? tokensIn(reply) : 0);
    return {
      usage: { ...reported, inputTokens: reported.inputTokens || promptTokens, outputTokens },
      estimated: reported.inputTokens > 0 ? undefined : true,
    };
  }

  get #streamedTokens(): number {
    const { text, reasoning, call } = this.#bytes;
    // The readable reasoning and the encrypted reasoning are two views of the same tokens.
    const reasoningTokens = Math.max(reasoning / BYTES_PER_TOKEN, this.#encryptedChars / ENCRYPTED_CHARS_PER_TOKEN);
    return Math.ceil((text + call) / BYTES_PER_TOKEN + reasoningTokens);
  }
}

function tokensIn({ text, calls }: Reply): number {
  const output = text + calls.map((call) => call.name + call.arguments).join('');
  return Math.ceil(Buffer.byteLength(output) / BYTES_PER_TOKEN);
}
