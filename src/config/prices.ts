/** Says whether a model's cost can be known. */
import type { Model } from '../protocol/task.js';

export const isOpenRouter = (baseUrl: string): boolean => new URL(baseUrl).hostname === 'openrouter.ai';

export const canCountCost = ({ prices, listed, reportsCost, endpoint }: Model): boolean =>
  prices !== undefined || listed !== undefined || reportsCost === true || isOpenRouter(endpoint.baseUrl);
