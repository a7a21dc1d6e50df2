/**
 * A policy says what a task's commands may touch.
 * It is settled when the task starts, and no file of the workspace can affect it.
 */
import * as z from 'zod';
import { Checkout } from './checkout-schema.js';
import { Reach } from './network.js';

export const SandboxMode = z.enum(['workspace', 'read-only', 'off']);
export type SandboxMode = z.infer<typeof SandboxMode>;

/** All paths are absolute and real. */
export const Policy = z.object({
  mode: SandboxMode,
  /** The default is bubblewrap. */
  backend: z.string().optional(),
  /** The back end's program. Absent when the mode is `off`. */
  bwrap: z.string().optional(),
  /** Without `reach`, commands share the machine's network if this is true, and have none if it is false. */
  network: z.boolean(),
  reach: Reach.optional(),
  allowRead: z.array(z.string()),
  allowWrite: z.array(z.string()),
  /** The socket of the person's SSH agent, if they allowed it. */
  sshAgent: z.string().optional(),
  /**
   * These folders are people's homes, and the parts of the person's own that lie elsewhere. Commands see only what is
   * `shown` or granted in them. A task that began without this list sees all but `secret`.
   */
  closed: z.array(z.string()).optional(),
  /** These are the folders, files and links in `closed` that toolchains need. */
  shown: z.array(z.string()).optional(),
  /** These paths hold credentials. They are hidden unless a grant uncovers them. */
  secret: z.array(z.string()),
  /** These are dogged's home, then its config and any held-out checks. No grant uncovers them. */
  own: z.array(z.string()),
  /**
   * These paths are under /tmp or /run, which the sandbox replaces, but ordinary work needs them.
   * Examples are folders on PATH and the user's home.
   */
  kept: z.array(z.string()),
  userHome: z.string(),
  /** This lists `userHome`, and the home of the user's account if that differs, since Java uses the account's. */
  homes: z.array(z.string()).optional(),
  /** These are the tools' folders that environment variables have moved, by variable. */
  moved: z.record(z.string(), z.string()).optional(),
  /** Commands get these settings files with the logins taken out. */
  settingsFiles: z.array(z.string()).optional(),
  /** The workspace's downloads go here if the home cannot have an overlay. */
  cache: z.string(),
  /** This is true if snapshots include `.dogged`. A task that began without it goes on without it. */
  snapshotsLibrary: z.boolean().optional(),
  /** The repository that holds the workspace. A linked worktree's own `folder` is inside the `common` one. */
  git: z.object({ root: z.string(), folder: z.string(), common: z.string() }).optional(),
  /** This is set if the workspace lies in a checkout of the task's own. */
  checkout: Checkout.optional(),
});
export type Policy = z.infer<typeof Policy>;

/** Returns the lasting home, even for a task of an ephemeral home inside it. */
export const homeOf = ({ own: [home = ''] }: Policy): string => home;

/** A policy, applied to one task. */
export interface Confinement extends Policy {
  bwrap: string;
  workspace: string;
  /** Further paths that commands may read, such as the user's skills. */
  readable: string[];
  /** Variables that commands get although they look like secrets. */
  passEnv?: string[];
  /** These paths are read-only, though the folders around them can be written. */
  frozen?: string[];
  /** The folder of the task whose /tmp is used, if that is not this task's own. */
  tmpOf?: string;
  /** When this changes, commands get a new sandbox, which sees what other sandboxes have written to the layers. */
  layersChangedAt?: number;
  /** This says how commands get a home that they can write to. Without it, they get none. */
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
