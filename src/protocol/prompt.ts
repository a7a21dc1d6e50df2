import * as z from 'zod';
import { ActionDefinition } from './actions.js';
import { Image } from './conversation.js';
import { McpTool } from './mcp.js';

/** A `manual` skill is only for a person to invoke, so the model is not offered it. */
export const Skill = z.object({
  name: z.string(),
  description: z.string(),
  path: z.string(),
  manual: z.boolean().optional(),
});
export type Skill = z.infer<typeof Skill>;

/** The fixed start of every request. It is stored, so that it stays the same to the byte across restarts. */
export const Prompt = z.object({
  version: z.literal(1),
  system: z.string(),
  /** The first message: the goal, its checks and the workspace's layout. */
  opening: z.string(),
  images: z.array(Image).optional(),
  /** The checks' first run was too slow for the opening message, so the model gets its results later. */
  lacksPrecheck: z.boolean().optional(),
  /** The prompt is made again whenever the task goes on after an ending. */
  resumption: z.number(),
  /** The opening is made again for each fresh context. */
  round: z.number().optional(),
  skills: z.array(Skill),
  actions: z.array(ActionDefinition),
  mcpTools: z.array(McpTool),
  /** The size in characters of each file of instructions, for saying what fills the window. */
  instructions: z.record(z.string(), z.number()),
});
export type Prompt = z.infer<typeof Prompt>;
