/** Finds a model's window before its first request, and tells the person what is not known about the model. */
import { type Agent, learn, learned } from '../agent/model-call.js';
import { canCountCost } from '../config/models.js';
import type { StoredTask } from '../journal/task.js';
import { isProprietary } from '../model/catalogue.js';
import { statedWindow } from '../model/served.js';
import type { Model } from '../protocol/task.js';
import { hasDefaultWindow, workingWindow } from '../protocol/window.js';

/** Each endpoint is asked once while the task is in memory. */
const asked = new WeakMap<StoredTask, Set<number>>();

export async function withStatedWindow(agent: Agent): Promise<Agent> {
  const { task, model, signal } = agent;
  if (model.endpoint.local || task.settings.manual) return agent;
  const { from } = learned(agent);
  const endpoints = asked.get(task) ?? new Set();
  if (!endpoints.has(from) || task.state.failing?.kind === 'unreachable') {
    asked.set(task, endpoints.add(from));
    const stated = hasDefaultWindow(model) ? await statedWindow(model.endpoint, signal) : undefined;
    const { quirks } = learned(agent);
    if (stated && stated !== (quirks.statedWindow ?? model.contextTokens))
      learn(agent, { quirks: { ...quirks, statedWindow: stated } });
    const notice = whatIsUnknown(model, Boolean(stated ?? quirks.statedWindow));
    if (notice) task.warn(notice);
  }
  return { ...agent, model: { ...model, contextTokens: workingWindow(model, learned(agent)) } };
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
