import type { Env } from '../../config/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import type { Rule } from './rules.js';

/**
 * This is a path of ours that a confined program needs, whatever the policy says.
 * It can be read, and with `pipes` the pipes in it can be written to.
 */
export type Shared = { name: string; path: string; pipes?: true };

/** A back end is one way to confine commands. */
export interface SandboxBackend {
  name: string;
  platform: NodeJS.Platform;
  /** This is a program to install, or the path of one that the system has. */
  program: 'bwrap' | `/${string}`;
  /** Throws unless the program at this path can confine a command on this machine. */
  prove(program: string): Promise<void>;
  /** Says what the person can do when `prove` fails, if there is a known fix. */
  cure?(complaint: string, program: string): string | undefined;
  /** These are the ways in which it can give commands a home, the best first. */
  homes: NonNullable<Confinement['home']>[];
  /** This is set if it can show one folder at another's path. */
  mounts?: true;
  /** Returns the rules for what commands see of the files, the shallowest first. */
  view(confinement: Confinement, taskFolder: string): Rule[];
  /** Returns the parts of a confinement that a running sandbox cannot change. Other values need a new sandbox. */
  fixedAtStart(confinement: Confinement): unknown;
  /** Returns the arguments that start a confined program. The program's own arguments follow them. */
  start(confinement: Confinement, taskFolder: string, shared: Shared[]): string[];
  /**
   * A back end has this if its sandboxes can have a loopback of their own.
   * It changes what `start` returned, so that programs look names up at the supervisor.
   */
  withResolver?(program: string, args: string[], taskFolder: string): string[];
  /** Returns where the confined program finds a shared path. */
  inside(shared: Shared): string;
  environment(confinement: Confinement, taskFolder: string, env: Env): Env;
  /** This matches how programs report a write that the sandbox refused. */
  refusal: RegExp;
}
