import { z } from 'zod';

export const Skill = z.object({ name: z.string(), description: z.string(), path: z.string() });
export type Skill = z.infer<typeof Skill>;

/** The fixed start of every request. It is stored, so that it stays the same to the byte across restarts. */
export const Prompt = z.object({
  version: z.literal(1),
  system: z.string(),
  /** The first message: the goal, its checks and the workspace's layout. */
  opening: z.string(),
  skills: z.array(Skill),
  /** The size in characters of each file of instructions, for saying what fills the window. */
  instructions: z.record(z.string(), z.number()),
});
export type Prompt = z.infer<typeof Prompt>;
