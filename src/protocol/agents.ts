/** An agent is a person's own program, which thinks for a task in place of a model's API. */
export const AGENT_NAMES = ['claude', 'codex'] as const;
export type AgentName = (typeof AGENT_NAMES)[number];
