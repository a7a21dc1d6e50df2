import type { Confinement, Policy } from '../../protocol/sandbox.js';

/** A path of ours that a confined program needs, whatever the policy says. */
export type Shared = { name: string; path: string; access: 'read' | 'write' };
export type Denied = { script: string; output: string; failed: boolean };
type Variables = Record<string, string | undefined>;

/** One way to confine commands. */
export interface SandboxBackend {
  name: string;
  platform: NodeJS.Platform;
  /** What must be installed. */
  program: 'bwrap';
  /** Arguments with which the program succeeds only if it can confine anything here. */
  probe: string[];
  /** The arguments that start a confined program, whose own follow them. */
  start(confinement: Confinement, taskFolder: string, shared: Shared[]): string[];
  /** Where the confined program finds a shared path. */
  inside(shared: Shared): string;
  environment(confinement: Confinement, env: Variables): Variables;
  /** If the sandbox is the likely reason that a command failed: which flag would allow it. */
  explain(denied: Denied, policy: Policy): string[];
}
