/** What each agent sends while a long command runs. The bill's clock is simulated, so these rules stand in for their timers. */
import { REFRESH_MS, refreshesWorthMaking } from '../../src/activities/cache-keeper.js';
import { AGENTS, type Agent } from './peers.js';
import type { Maker } from './vendor.js';

export interface Wait {
  maker: Maker;
  /** From the start of the request that called the command to the command's end. */
  ms: number;
  /** The same for the long command before this one. */
  lastLongMs: number;
  /** These are the prices of reading the prompt from the cache, and of writing it there. */
  read: number;
  write: number;
}

/** These are from pi's `cache-warming.js`. Only Claude's models have a cache that it keeps. */
const PI = { everyMs: 270_000, longestMs: 3_600_000, leastSaving: 0.05 };
/** Codex's model must ask after a running command, and its tool waits for this long at most. */
const CODEX_POLL_MS = 300_000;
const OPENAI_CACHE_MS = 1_800_000;

const every = (stepMs: number, untilMs: number): number[] =>
  Array.from({ length: Math.floor(untilMs / stepMs) }, (_, index) => (index + 1) * stepMs);

/** Gives the moments at which the agent reads its prompt from the cache, counted as `ms` is. */
export function rereadsOf(agent: Agent, { maker, ms, lastLongMs, read, write }: Wait): number[] {
  if (agent === AGENTS.dogged && maker === 'anthropic')
    return every(REFRESH_MS, ms).slice(0, refreshesWorthMaking({ read, write, isAnswering: false, lastLongMs }));
  if (agent === AGENTS.pi && maker === 'anthropic' && write - 2 * read >= PI.leastSaving)
    return every(PI.everyMs, Math.min(ms, PI.longestMs));
  // A program of the model's could wait without asking, so Codex asks only when that keeps its cache.
  if (agent === AGENTS.codex && ms > OPENAI_CACHE_MS) return every(CODEX_POLL_MS, ms);
  // Claude Code sends nothing while a command runs.
  return [];
}
