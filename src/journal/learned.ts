/** Looks up what a task has learned about one of its models. */
import type { TaskSettings } from '../config/task-settings.js';
import { fingerprint } from '../os/hash.js';
import type { TaskState } from '../protocol/state.js';
import type { Model } from '../protocol/task.js';

export type Learned = NonNullable<TaskState['learned']>;

/** `--effort` does not apply to a reviewer that has a model of its own. */
export const effortOf = (model: Model, settings: TaskSettings): string | undefined =>
  model.isReviewer ? undefined : settings.effort;

/** What was learned about another endpoint, model or API does not apply. */
export function learnedAbout(model: Model, { state, settings }: { state: TaskState; settings: TaskSettings }): Learned {
  const { baseUrl, model: name, local, api = 'chat' } = model.endpoint;
  const identity = local ? [local, model.contextTokens] : [baseUrl, name];
  // An effort that was refused must not keep another from being sent.
  const effort = effortOf(model, settings);
  const from = fingerprint(...identity, ...(api === 'chat' ? [] : [api]), ...(effort ? [effort] : []));
  const stored = [state.learned, state.learnedOfFallback, state.learnedOfReviewer];
  return stored.find((each) => each?.from === from) ?? { from, quirks: {} };
}
