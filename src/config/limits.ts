/**
 * This module works out a task's limits.
 * A task keeps them until a command-line flag changes them, so the config file sets only a new task's.
 */
import type { Limits } from '../protocol/task.js';
import { canCountCost } from './prices.js';
import { SETTINGS } from './settings.js';
import type { Options } from './task-options.js';
import type { TaskSettings } from './task-settings.js';
import type { UserConfig } from './user-config.js';

type Limited = Pick<TaskSettings, 'limits' | 'costFrom'>;
type GivenLimits = Options<'maxTurns' | 'maxTokens' | 'maxCost' | 'maxTimeS'>;

const unlessLifted = (limit: number | 'none' | undefined): number | undefined => (limit === 'none' ? undefined : limit);

export function withGivenLimits({ limits, costFrom }: Limited, given: GivenLimits): Limited {
  return {
    limits: {
      turns: given.maxTurns ?? limits.turns,
      tokens: unlessLifted(given.maxTokens ?? limits.tokens),
      cost: unlessLifted(given.maxCost ?? limits.cost),
      seconds: unlessLifted(given.maxTimeS ?? limits.seconds),
    },
    costFrom: given.maxCost === undefined ? costFrom : undefined,
  };
}

export function limitsFor(
  given: GivenLimits,
  config: UserConfig,
  models: Pick<TaskSettings, 'endpoint' | 'contextTokens' | 'fallback' | 'reviewer'>,
  before?: Limited,
): Limited {
  const limits: Limits = before?.limits ?? {
    turns: config.max_turns ?? SETTINGS.maxTurns.default,
    tokens: unlessLifted(config.max_tokens),
    seconds: unlessLifted(config.max_time),
  };
  const wasCostChosen = before !== undefined && before.costFrom === undefined;
  if (wasCostChosen) return withGivenLimits(before, given);
  // A limit that nobody gave for this task follows its models, since only a priced model can be held to one.
  const isPriced = [models, models.fallback, models.reviewer].some((model) => model && canCountCost(model));
  const cost = isPriced ? unlessLifted(config.max_cost ?? SETTINGS.maxCost.default) : undefined;
  return withGivenLimits({ limits: { ...limits, cost }, costFrom: config.max_cost ? 'config' : 'default' }, given);
}
