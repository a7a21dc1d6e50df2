export const BUILT_IN_TOOLS = [
  'bash',
  'python',
  'read',
  'write',
  'edit',
  'plan',
  'finish_step',
  'wait',
  'delegate',
  'ask_user',
] as const;

/** Where a task's own files are kept in its workspace. */
export const TASKS_IN_WORKSPACE = '.dogged/tasks';

export const DEFAULT_TIMEOUT_S = 120;
