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
  /** dogged's home, then its config and any held-out checks, which nothing uncovers. */
  own: z.array(z.string()),
  /** Under /tmp or /run, which the sandbox replaces, but needed by ordinary work: folders on PATH, the user's home. */
  kept: z.array(z.string()),
  userHome: z.string(),
  /** That one, and the home of the user's account if it is another. Java goes by the account. */
  homes: z.array(z.string()).optional(),
  /** Tools' folders that variables have moved, by variable. */
  moved: z.record(z.string(), z.string()).optional(),
  /** Tools' settings, which commands get without the logins in them. */
  settingsFiles: z.array(z.string()).optional(),
  /** The workspace's downloads, where the home can have no layer. */
  cache: z.string(),
  /** Snapshots hold `.dogged`. Those of a task that began without it go on without. */
  snapshotsLibrary: z.boolean().optional(),
  /** The repository that holds the workspace. A linked worktree's own `folder` is inside the `common` one. */
  git: z.object({ root: z.string(), folder: z.string(), common: z.string() }).optional(),
});
export type Policy = z.infer<typeof Policy>;

/** The lasting home, of which an ephemeral one is a part. */
export const homeOf = ({ own: [home = ''] }: Policy): string => home;

/** A policy, applied to one task. */
export interface Confinement extends Policy {
  bwrap: string;
  workspace: string;
  /** Further paths that commands may read, such as the user's skills. */
  readable: string[];
  /** Variables that commands get although they look like secrets. */
  passEnv?: string[];
  /** Paths that stay as they are, though what is around them can be written. */
  frozen?: string[];
  /** The folder of the task whose /tmp is used, if that is not this task's own. */
  tmpOf?: string;
  /** A copy that is shown in the workspace's place. */
  copy?: string;
  /** How commands get a home that they can write. With none, they do not. */
  home?: 'layered' | 'linked';
}

export const Approval = z.object({
  mode: z.enum(['never', 'writes', 'always']),
  /** Globs of tool names and commands that need approval in any mode. */
  patterns: z.array(z.string()),
  /** Repeating an action whose outcome is unknown needs approval. */
  repeats: z.boolean(),
});
export type Approval = z.infer<typeof Approval>;
