/** What a task's commands may touch. It is settled when the task starts, and no file of the workspace has a say. */
import * as z from 'zod';

export const SandboxMode = z.enum(['workspace', 'read-only', 'off']);
export type SandboxMode = z.infer<typeof SandboxMode>;

/** All paths are absolute and real. */
export const Policy = z.object({
  mode: SandboxMode,
  /** With none, it is bubblewrap. */
  backend: z.string().optional(),
  /** The back end's program. Absent when the mode is `off`. */
  bwrap: z.string().optional(),
  network: z.boolean(),
  allowRead: z.array(z.string()),
  allowWrite: z.array(z.string()),
  /** The socket of the person's SSH agent, if they allowed it. */
  sshAgent: z.string().optional(),
  /** Credentials, which a grant can uncover. */
  secret: z.array(z.string()),
  /** dogged's home and config, which nothing uncovers. */
  own: z.array(z.string()),
  /** Under /tmp or /run, which the sandbox replaces, but needed by ordinary work: folders on PATH, the user's home. */
  kept: z.array(z.string()),
  userHome: z.string(),
  cache: z.string(),
  /** The repository that holds the workspace. A linked worktree's own `folder` is inside the `common` one. */
  git: z.object({ root: z.string(), folder: z.string(), common: z.string() }).optional(),
});
export type Policy = z.infer<typeof Policy>;

export const canOnlyRead = ({ mode, allowWrite }: Policy): boolean => mode === 'read-only' && allowWrite.length === 0;

/** A policy, applied to one task. */
export interface Confinement extends Policy {
  bwrap: string;
  workspace: string;
  /** Further paths that commands may read, such as the user's skills. */
  readable: string[];
}

export const Approval = z.object({
  mode: z.enum(['never', 'writes', 'always']),
  /** Globs of tool names and commands that need approval in any mode. */
  patterns: z.array(z.string()),
  /** Repeating an action whose outcome is unknown needs approval. */
  repeats: z.boolean(),
});
export type Approval = z.infer<typeof Approval>;
