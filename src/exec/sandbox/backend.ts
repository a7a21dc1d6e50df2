import type { Env } from '../../config/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import type { Rule } from './rules.js';

/** A path of ours that a confined program needs, whatever the policy says. It can be read, and `pipes` in it written to. */
export type Shared = { name: string; path: string; pipes?: true };

/** One way to confine commands. */
export interface SandboxBackend {
  name: string;
  platform: NodeJS.Platform;
  /** What must be installed, or the path of what the system has. */
  program: 'bwrap' | `/${string}`;
  /** Fails unless the program, at this path, can confine anything here. */
  prove(program: string): Promise<void>;
  /** What the person can do about a failure of that, if there is a known cure. */
  cure?(complaint: string, program: string): string | undefined;
  /** The ways in which it can give commands a home, the best first. */
  homes: NonNullable<Confinement['home']>[];
  /** It can show one folder at another's path. */
  mounts?: true;
  /** What commands see of the files, the shallowest rule first. */
  view(confinement: Confinement, taskFolder: string): Rule[];
  /** The arguments that start a confined program, whose own follow them. */
  start(confinement: Confinement, taskFolder: string, shared: Shared[]): string[];
  /** Where the confined program finds a shared path. */
  inside(shared: Shared): string;
  environment(confinement: Confinement, taskFolder: string, env: Env): Env;
  /** How programs report a write that it has refused. */
  refusal: RegExp;
}
