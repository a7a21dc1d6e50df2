/**
 * Keeps a prompt in Anthropic's cache while the task is busy between two turns. The cache drops a prompt five minutes
 * after its last use. Reading it starts those minutes again, and costs a small part of what writing it again would.
 */
import { type Cached, type Caller, priced } from '../agent/model-call.js';
import type { Entry } from '../protocol/journal.js';
import { outOfFunds } from '../task/limits.js';
import type { Effects } from './effects.js';

const LIFETIME_MS = 300_000;
export const REFRESH_MS = 270_000;
/** After an answer there is another turn only if the answer is sent back, which we take to have these odds. */
const ODDS_OF_SENDING_BACK = 0.25;

export interface Outlook {
  /** These are the prices of reading the prompt from the cache, and of writing it there. */
  read: number;
  write: number;
  isAnswering: boolean;
  /** This is how long the latest action took, of those that outlasted the cache. */
  lastLongMs: number;
}

/**
 * Nobody knows when a command will end, so refreshes go on until they have cost what the cache can save. They are not
 * begun if the last long action ran on past that point, since the next is likely to as well.
 */
export function refreshesWorthMaking({ read, write, isAnswering, lastLongMs }: Outlook): number {
  const saving = (write - read) * (isAnswering ? ODDS_OF_SENDING_BACK : 1);
  const most = read > 0 ? Math.floor(saving / read + 1e-9) : 0;
  return lastLongMs > most * REFRESH_MS + LIFETIME_MS ? 0 : most;
}

/** The timer is in memory only. If it is lost with the worker, the next turn writes the cache again. */
export class CacheKeeper {
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly effects: Effects) {}

  /** The task must stay in memory while this is true, since a refresh writes to its journal. */
  get isKeeping(): boolean {
    return this.#timer !== undefined;
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  keep(caller: Caller, cached: Cached, made = 0): void {
    this.stop();
    const refresh = async (): Promise<void> => {
      const usedAt = Date.now();
      const isKept = await this.effects.once('refresh', () => refreshed(caller, cached, made)).catch(() => false);
      // A new turn may have begun meanwhile.
      if (this.#timer !== timer) return;
      if (isKept) this.keep(caller, { ...cached, usedAt }, made + 1);
      else this.stop();
    };
    const timer = setTimeout(refresh, cached.usedAt + REFRESH_MS - Date.now()).unref();
    this.#timer = timer;
  }
}

/** Refreshes the cache if that is still worth its cost, and says whether the prompt was there. */
async function refreshed(caller: Caller, { tokens, usedAt, refresh }: Cached, made: number): Promise<boolean> {
  const { task, tools, model, signal } = caller;
  const { state, journal } = task;
  const budget = tools.family.budgetOf(task);
  const isBusy = (state.unanswered > 0 || state.answering) && !state.hold && !state.result;
  // A refresh saves money and spends tokens, so it would only bring a limit on tokens nearer.
  const maySpend = budget.limits.tokens === undefined && !outOfFunds(budget);
  if (!isBusy || !maySpend || Date.now() - usedAt >= LIFETIME_MS) return false;

  const prompt = { inputTokens: tokens, outputTokens: 0, cachedTokens: 0 };
  const outlook = {
    read: (await priced({ ...prompt, cachedTokens: tokens }, model)).cost ?? 0,
    write: (await priced({ ...prompt, cacheWriteTokens: tokens }, model)).cost ?? 0,
    isAnswering: state.answering,
    lastLongMs: journal.entries.map(actionMs).findLast((ms) => ms > LIFETIME_MS) ?? 0,
  };
  if (made >= refreshesWorthMaking(outlook)) return false;

  const usage = await refresh(signal);
  if (usage) task.note({ type: 'spent', usage: await priced(usage, model) });
  return usage !== undefined && usage.cachedTokens > tokens / 2;
}

const actionMs = (entry: Entry): number => (entry.type === 'action' ? entry.ms : 0);
