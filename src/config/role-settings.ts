/** A backlog has two sub-tasks of its own: one splits its goal into items, and one reviews the whole. */
import type { TaskSettings } from './task-settings.js';

/** The splitter may only read. With no sandbox nothing could hold a command to that, so it gets none. */
function asSplitter(settings: TaskSettings, { ask }: TaskSettings): TaskSettings {
  const { policy, tools } = settings;
  const isConfined = policy.mode !== 'off';
  const wanted = ['read', ...(isConfined ? ['bash'] : []), 'ask_user', 'give_up'];
  return {
    ...settings,
    ask,
    tools: [...wanted.filter((name) => tools?.includes(name) ?? true), 'write_items'],
    policy: {
      ...policy,
      mode: isConfined ? 'read-only' : 'off',
      allowRead: [...policy.allowRead, ...policy.allowWrite],
      allowWrite: [],
      sshAgent: undefined,
    },
  };
}

/** `settings` are those that any sub-task of the backlog would have. */
export function inRole(settings: TaskSettings, backlog: TaskSettings): TaskSettings {
  const alone = { ...settings, wholeTask: undefined, mcp: [], mcpGiven: undefined, isBacklog: undefined };
  return settings.role === 'split' ? asSplitter(alone, backlog) : alone;
}
