/**
 * An agent is one more kind of model: given the conversation, it gives the next reply. Its program runs outside the
 * sandbox, with its own tools off, and calls ours over MCP. A call is held open while the task journals and runs it.
 *
 * `ask.ts` sends the conversation to a host process, which outlives the worker. There `session.ts` hands over what is
 * new, or resumes the program, or starts it afresh, as `handover.ts` decides. `run.ts` is one run of the program.
 */
import type { AgentName } from '../../protocol/agents.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import type { Program } from './program.js';

export const AGENTS: Record<AgentName, Program> = { claude, codex };
