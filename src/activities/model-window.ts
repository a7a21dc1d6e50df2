/** Finds a model's window before its first request, and tells the person what is not known about the model. */
import { type Caller, learn, learned } from '../agent/model-call.js';
import { canCountCost } from '../config/prices.js';
import type { StoredTask } from '../journal/task.js';
import { isProprietary } from '../model/catalogue.js';
import { statedWindow } from '../model/served.js';
import type { Model } from '../protocol/task.js';
import { hasDefaultWindow, workingWindow } from '../protocol/window.js';

/** Each endpoint is asked once while the task is in memory. */
const asked = new WeakMap<StoredTask, Set<number>>();

export async function withStatedWindow(caller: Caller): Promise<Caller> {
  const { task, model, signal } = caller;
  if (model.endpoint.local || task.settings.manual) return caller;
  const { from } = learned(caller);
  const endpoints = asked.get(task) ?? new Set();
  if (!endpoints.has(from) || task.state.failing?.kind === 'unreachable') {
    asked.set(task, endpoints.add(from));
    const stated = hasDefaultWindow(model) ? await statedWindow(model.endpoint, signal) : undefined;
    const { quirks } = learned(caller);
    if (stated && stated !== (quirks.statedWindow ?? model.contextTokens))
      learn(caller, { quirks: { ...quirks, statedWindow: stated } });
    const notice = whatIsUnknown(model, Boolean(stated ?? quirks.statedWindow));
    if (notice) task.warn(notice);
  }
  return { ...caller, model: { ...model, contextTokens: workingWindow(model, learned(caller)) } };
}

/** A server of the person's own costs nothing, so a missing price is mentioned only for a model that is hosted. */
function whatIsUnknown(model: Model, isWindowStated: boolean): string | undefined {
  const { endpoint, listed, contextTokens } = model;
  const isHosted = endpoint.baseUrl.startsWith('https:') || isProprietary(endpoint.model);
  const window = `Its window is taken to be ${contextTokens.toLocaleString('en')} tokens; --max-context-tokens sets another.`;
  const price = 'It has no price, so no limit on cost holds for it; give "prices" in the config file.';
  const gaps = [
    ...(!listed && hasDefaultWindow(model) && !isWindowStated ? [window] : []),
    ...(isHosted && !canCountCost(model) ? [price] : []),
  ];
  return gaps.length > 0 ? [`The model ${endpoint.model} is unknown to dogged.`, ...gaps].join(' ') : undefined;
}
