/** What a tool is, and what it is given to work with. */

import type * as z from 'zod';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskStore } from '../journal/store.js';
import type { StoredTask } from '../journal/task.js';
import type { Image } from '../protocol/conversation.js';
import type { Halt } from '../protocol/halt.js';
import type { ActionStatus, Draft, EntryOf, TaskState, ToolType } from '../protocol/journal.js';
import type { Ending } from '../protocol/task.js';
import type { Budget, CallSummary } from '../protocol/workflow.js';
import type { Spending } from '../task/budget.js';
import type { FileChanges } from '../workspace/file-changes.js';
import type { TaskSnapshots } from '../workspace/task-snapshots.js';
import type { Workspace } from './files/workspace.js';
import type { Extensions } from './library/extensions.js';
import type { Shell } from './shell/shell.js';

export interface ToolResult extends Pick<EntryOf<'action'>, 'value' | 'observation' | 'spent' | 'diff'> {
  status: ActionStatus;
  /** What the model reads. */
  output: string;
  images?: Image[];
  /** It waited for something, so doing it again is polling rather than a loop. */
  patient?: boolean;
  /** Journaled in one write with the result. */
  entries?: Draft[];
}

/** A call as the model wrote it, matched with its tool or refused. */
export type Call = { name: string; subject: string } & ({ tool: Tool; args: unknown } | { problem: string });

/** The home's tasks, for one that has sub-tasks or is one. */
export interface Family {
  store: TaskStore;
  stateOf(id: string): TaskState;
  /** What the task has spent, with all below it. */
  spentBy(id: string): Spending;
  budgetOf(task: StoredTask): Budget;
  /** Tells a task's workflow to look again, if the task is open. A wake that is lost only delays it. */
  wake(id: string): void;
  /** Ends a task, whether or not it has a workflow. */
  close(id: string, ending: Ending): Promise<void>;
}

export interface ToolContext {
  /** Names this action for good: every attempt at it has the same key. */
  key: string;
  turn: number;
  /** When the first attempt began. */
  startedAt: number;
  task: StoredTask;
  workspace: Workspace;
  shell: Shell;
  snapshots: TaskSnapshots;
  files: FileChanges;
  family: Family;
  observers: Extensions['observers'];
  /** Runs a part of this action as an action of its own, once for each number. */
  child(number: number, call: Call): Promise<EntryOf<'action'> | Halt>;
  /** A private folder in the home, for files that must outlast a crash of this action. It may not exist yet. */
  scratch: string;
  /** What an earlier attempt at this action passed to `intend`, if one got that far. */
  intent: unknown;
  /** Journals what is about to be done, and syncs it. Call it before the first effect. */
  intend(intent: unknown): Promise<void>;
  /** The name of this action's background job, the same for every attempt. */
  newJob(): Promise<string>;
  /** Stores an image for the result, or throws a `ToolError` that says why no model could take it. */
  keepImage(bytes: Buffer, name: string, size?: number): Image;
  /** The models' keys, which the model is never shown. */
  keys: string[];
  signal: AbortSignal;
  /** The task is stopping: report on what was begun, and begin nothing. */
  closing: boolean;
}

export interface Tool<Arguments = unknown> {
  name: string;
  description: string;
  schema: z.ZodType<Arguments>;
  /** The JSON Schema that the model sees, if it is not made from `schema`. */
  parameters?: Record<string, unknown>;
  /** Built in, unless this says otherwise. */
  type?: ToolType;
  /** Neighbouring calls of one kind run concurrently, unless the kind is `alone`. */
  kind: CallSummary['kind'];
  /** It leaves the workspace alone, as every `read` does, so it needs no snapshot first. */
  harmless?: boolean;
  offered?(settings: TaskSettings): boolean;
  /** It is offered too when `--tools` names that one. */
  goesWith?: string;
  /** The step whose check runs before this action. */
  checksStep?(args: Arguments): number;
  /** The part of the arguments that a person wants to see: the path, the command. */
  subject(args: Arguments): string;
  /** For a change: the path that it alters, so that changes to one file keep their order. */
  target?(args: Arguments): string;
  /** For a change: the diff that it would make, for a person to approve. */
  preview?(args: Arguments, workspace: Workspace): Promise<string | undefined>;
  /** The shell that the call would run, for the deny list and for approvals. */
  script?(args: Arguments): string | undefined;
  /** A person must approve each call. */
  approve?: boolean;
  /** It is called again after each wait, and after a crash, so it works from what the journal holds. */
  run(args: Arguments, context: ToolContext): Promise<ToolResult | Halt>;
}

export function defineTool<Arguments>(tool: Tool<Arguments>): Tool<Arguments> {
  return tool;
}
