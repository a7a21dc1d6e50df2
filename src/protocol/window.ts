/** Works out the window that a task keeps within. */
import type { Quirks } from './conversation.js';
import type { Model } from './task.js';

/** Each turn pays for the whole conversation again, so past this size it is cheaper to summarise. */
export const WIDEST_DEFAULT_WINDOW = 200_000;

export const hasDefaultWindow = ({ contextTokens, defaultTokens }: Model): boolean => contextTokens === defaultTokens;

/** The endpoint's own word replaces a default, but not a window that a person chose. An overflow lowers either. */
export function workingWindow(model: Model, learned: { quirks: Quirks; window?: number } | undefined): number {
  const stated = hasDefaultWindow(model) ? Number(learned?.quirks.statedWindow) : 0;
  const wanted = stated ? Math.min(stated, model.listed?.window ?? WIDEST_DEFAULT_WINDOW) : model.contextTokens;
  return Math.min(wanted, learned?.window ?? Infinity);
}
