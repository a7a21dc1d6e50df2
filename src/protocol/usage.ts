import type { Usage } from './conversation.js';

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    ...((a.cacheWriteTokens ?? b.cacheWriteTokens) !== undefined && {
      cacheWriteTokens: (a.cacheWriteTokens ?? 0) + (b.cacheWriteTokens ?? 0),
    }),
    ...((a.cost ?? b.cost) !== undefined && { cost: (a.cost ?? 0) + (b.cost ?? 0) }),
  };
}

export function usageSince(earlier: Usage, now: Usage): Usage {
  const refund = Object.entries(earlier).map(([name, amount]) => [name, amount && -amount]);
  return addUsage(now, Object.fromEntries(refund));
}

export function withTotal(usage: Usage): Usage & { totalTokens: number } {
  return { ...usage, totalTokens: usage.inputTokens + usage.outputTokens };
}
