/** An order is something that a person asks to change about a task. `apply.ts` carries it out, however it arrived. */
import type { NamesOf } from '../config/settings.js';
import type { Options, ResumeOptions } from '../config/task-options.js';
import type { GitHubSettings } from '../protocol/github.js';
import type { GivenServer } from '../protocol/mcp.js';
import type { Decision } from '../protocol/task.js';

export type Amendment = Options<NamesOf<{ amend: true }>> & {
  /** Each is a check's command, or its number from 1. */
  dropChecks?: string[];
  /** Each is the goal of a new item of a backlog. */
  add?: string[];
};

export type PullOptions = Options<'base' | 'maxFixes' | 'pushCiFiles' | 'pushOwnCommits'>;

export type Order =
  /** `images` are paths. With `isData`, the text came from elsewhere, and a host that it names is not granted. */
  | { type: 'say'; text: string; images?: string[]; isData?: boolean }
  | { type: 'amend'; options: Amendment }
  /** The task takes new settings, and stays as it is: at work, paused or ended. */
  | { type: 'configure'; options: ResumeOptions; mcpServers?: GivenServer[] }
  | { type: 'resume'; options: ResumeOptions }
  | ({ type: 'decide' } & Decision)
  | { type: 'pause' }
  | { type: 'cancel'; reason?: string; keepJobs?: boolean }
  | { type: 'compact' }
  | { type: 'pull'; github: GitHubSettings; options: PullOptions }
  | { type: 'remove'; force: boolean };

export type OrderOf<Type extends Order['type']> = Extract<Order, { type: Type }>;

/** This maps each type of order to what it returns. */
export interface Outcomes {
  say: undefined;
  /** This is the text that the model is told. */
  amend: string;
  configure: undefined;
  /** This is false if the task has finished, and needs a message. */
  resume: boolean;
  /** This is the request that was decided. */
  decide: string;
  /** For a pause and a cancel, this is false if the task had already ended. */
  pause: boolean;
  cancel: boolean;
  compact: undefined;
  pull: undefined;
  remove: undefined;
}
