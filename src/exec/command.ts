/** What the worker and a task's supervisor say to each other: one JSON line each way, on a connection of its own. */
import type { Access, Refusal } from '../protocol/network.js';
import type { Confinement } from '../protocol/sandbox.js';

export interface Command {
  argv: [string, ...string[]];
  /** What a person is shown of it while it runs. */
  label?: string;
  cwd: string;
  env: Record<string, string | undefined>;
  /** Written to the command's descriptor 3, for a program too long to be an argument. */
  program?: string;
  timeoutS?: number;
  /** A command with no confinement runs with all the person's rights. */
  confinement?: Confinement;
  /** A command that has a network of its own reaches these hosts. */
  access?: Access | undefined;
  watched?: Watched;
}

/** What a command may change, and where to note that. */
export interface Watched extends Pick<Confinement, 'workspace' | 'git' | 'allowWrite'> {
  /** These files say when the task's processes ran, and when its background jobs were all that ran. */
  stretches: string;
  jobStretches?: string;
  /** Actions that the command wrote are marked in this home. */
  home?: string;
  /** The git folder is the task's own, so it needs no guard. */
  isCheckout?: boolean;
}

export type End =
  | { how: 'exit'; code: number }
  | { how: 'signal'; signal: string }
  | { how: 'timeout'; afterS: number }
  /** It has not ended, and the caller would wait no longer. */
  | { how: 'running' }
  /** It was stopped, because the task was. */
  | { how: 'stopped' }
  /** It was refused, because the task was stopping. */
  | { how: 'never_started' }
  | { how: 'failed_to_start'; error: string }
  /** It was started, and its supervisor died before it ended. */
  | { how: 'lost' };

export interface Output {
  head: string;
  /** Empty unless bytes were left out after the head. */
  tail: string;
  omittedBytes: number;
}

export interface Finished {
  end: End;
  output: Output;
  /** Processes that it put in the background are still running. */
  leftRunning?: boolean;
  /** Changes to git's files that were undone, since they could run code outside the sandbox. */
  undone?: string[];
  /** The sandbox refused these hosts while the command ran. */
  refused?: Refusal[];
}

export type Request =
  /** With no `command`, nothing is started. With `patienceMs`, the answer comes by then. */
  | { type: 'run'; key: string; command?: Command; patienceMs?: number }
  /** This is never answered. The supervisor stays for as long as this connection does. */
  | { type: 'stay' }
  /** Stops those commands, with their children. */
  | { type: 'stop'; keys: string[] }
  /** The task is ending, with a person at its prompt. The answer says whether any process is left to keep. */
  | { type: 'keep' }
  /** The task goes on, so what was kept is its own again. */
  | { type: 'wake' }
  /** Stops all that was kept. */
  | { type: 'release' }
  | { type: 'quit' };

export type Response = { finished: Finished } | { quit: true } | { busy: boolean } | { error: string; code?: string };
