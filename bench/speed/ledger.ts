/** Prices an agent's requests by the catalogue, and says what each dollar was spent on. */
import { VENDORS } from '../../src/config/endpoint.js';
import { listPrice } from '../../src/model/catalogue.js';
import type { Usage } from '../../src/protocol/conversation.js';
import { NO_USAGE } from '../../src/protocol/usage.js';
import type { Maker } from './vendor.js';

export const SHARES = {
  output: 'Output',
  fresh: 'New input',
  cached: 'Cached input',
  waiting: 'Long commands',
  shortening: 'Shortening',
  review: 'Review',
};

export type Share = keyof typeof SHARES;

export class Ledger {
  inputTokens = 0;
  readonly dollars: Record<Share, number> = { output: 0, fresh: 0, cached: 0, waiting: 0, shortening: 0, review: 0 };

  constructor(private readonly maker: Maker) {}

  get total(): number {
    return Object.values(this.dollars).reduce((sum, each) => sum + each, 0);
  }

  /** These are the prices of reading a prompt from the cache, and of writing it there. */
  async pricesOf(inputTokens: number): Promise<{ read: number; write: number }> {
    return {
      read: await this.priceOf({ ...NO_USAGE, inputTokens, cachedTokens: inputTokens }),
      write: await this.priceOf({ ...NO_USAGE, inputTokens, cacheWriteTokens: inputTokens }),
    };
  }

  async charge(share: Share, usage: Usage): Promise<void> {
    this.inputTokens += usage.inputTokens;
    this.dollars[share] += await this.priceOf(usage);
  }

  /** A turn is split. `expired` of its input had left the cache in a wait, and `redone` of its output had been dropped. */
  async chargeTurn(usage: Usage, { expired, redone }: { expired: number; redone: number }): Promise<void> {
    const { inputTokens, cachedTokens, outputTokens } = usage;
    const { read, write } = await this.pricesOf(inputTokens);
    const input = await this.priceOf({ ...usage, outputTokens: 0 });
    const output = (await this.priceOf(usage)) - input;
    const cached = (read * (cachedTokens + expired)) / inputTokens;
    const waiting = ((write - read) * expired) / inputTokens;
    const shortening = (output * redone) / outputTokens;
    this.inputTokens += inputTokens;
    this.dollars.output += output - shortening;
    this.dollars.fresh += input - cached - waiting;
    this.dollars.cached += cached;
    this.dollars.waiting += waiting;
    this.dollars.shortening += shortening;
  }

  private async priceOf(usage: Usage): Promise<number> {
    return (await listPrice(usage, { provider: this.maker, model: VENDORS[this.maker].model })) ?? Number.NaN;
  }
}
