/** These types say what a tool is, and what it is given to work with. */
import type * as z from 'zod';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskStore } from '../journal/store.js';
import type { StoredTask } from '../journal/task.js';
import type { Image } from '../protocol/conversation.js';
import type { Halt } from '../protocol/halt.js';
import type { ActionStatus, Draft, EntryOf, ToolType } from '../protocol/journal.js';
import type { TaskState } from '../protocol/state.js';
import type { Ending } from '../protocol/task.js';
import type { Budget, CallSummary } from '../protocol/workflow.js';
import type { Spending } from '../task/budget.js';
import type { Mask } from '../text/mask.js';
import type { FileChanges } from '../workspace/file-changes.js';
import type { TaskSnapshots } from '../workspace/task-snapshots.js';
import type { Workspace } from './files/workspace.js';
import type { Extensions } from './library/extensions.js';
import type { Shell } from './shell/shell.js';

export interface ToolResult extends Pick<EntryOf<'action'>, 'value' | 'observation' | 'spent' | 'diff'> {
  status: ActionStatus;
  /** The model reads this. */
  output: string;
  images?: Image[];
  /** The action waited for something, so repeating it is polling rather than a loop. */
  patient?: boolean;
  /** These are journaled in one write with the result. */
  entries?: Draft[];
}

/** A call as the model wrote it, matched with its tool or refused. */
export type Call = { name: string; subject: string } & ({ tool: Tool; args: unknown } | { problem: string });

/** This says what became of the work of a sub-task that had a checkout. `notes` are sentences for its parent's model. */
export interface Landing {
  isLanded: boolean;
  notes: string[];
}

/** This gives a task access to its sub-tasks and its parent. */
export interface Family {
  store: TaskStore;
  stateOf(id: string): TaskState;
  /** Returns what the task and all the tasks below it have spent. */
  spentBy(id: string): Spending;
  budgetOf(task: StoredTask): Budget;
  /** Tells a task's workflow to look again, if the task is open. A wake that is lost only delays it. */
  wake(id: string): void;
  /** Lands the work of the sub-task that `action` started. Returns undefined if that goes on, as when it is sent back. */
  land(parent: string, action: string, closing: boolean): Promise<Landing | Halt | undefined>;
  /** Ends a task, whether or not it has a workflow. */
  close(id: string, ending: Ending): Promise<void>;
}

export interface ToolContext {
  /** The key names this action permanently, and is the same on every retry. */
  key: string;
  turn: number;
  /** This is when the first try began. */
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
  /** This is what an earlier try of this action passed to `intend`, if one got that far. */
  intent: unknown;
  /** Journals what is about to be done, and syncs it. Call it before the first effect. */
  intend(intent: unknown): Promise<void>;
  /** Returns the name of this action's background job, which is the same on every retry. */
  newJob(): Promise<string>;
  /** Stores an image for the result, or throws a `ToolError` that says why no model could take it. */
  keepImage(bytes: Buffer, name: string, size?: number): Image;
  /** The task's secrets, which the model is never shown. */
  mask: Mask;
  signal: AbortSignal;
  /** The task is stopping, so the tool must only report on what it has begun. */
  closing: boolean;
}

export interface Tool<Arguments = unknown> {
  name: string;
  description: string;
  schema: z.ZodType<Arguments>;
  /** The JSON Schema that the model sees, if it is not made from `schema`. */
  parameters?: Record<string, unknown>;
  /** The default is `built_in`. */
  type?: ToolType;
  /** Consecutive calls of one kind run concurrently, unless the kind is `alone`. */
  kind: CallSummary['kind'];
  /** The tool never changes the workspace, so it needs no snapshot first. The kind `read` implies this. */
  harmless?: boolean;
  offered?(settings: TaskSettings): boolean;
  /** The tool is also offered when `--tools` names this other one. */
  goesWith?: string;
  /** Returns the step whose check runs before this action. */
  checksStep?(args: Arguments): number;
  /** Returns the part of the arguments that a person wants to see, such as the path or the command. */
  subject(args: Arguments): string;
  /** Returns the path that a change alters, so that changes to one file keep their order. */
  target?(args: Arguments): string;
  /** Returns the diff that a change would make, for a person to approve. */
  preview?(args: Arguments, workspace: Workspace, mask: Mask): Promise<string | undefined>;
  /** Returns the shell script that the call would run, for the deny list and for approvals. */
  script?(args: Arguments): string | undefined;
  /** A person must approve each call. */
  approve?: boolean;
  /** It is called again after each wait, and after a crash, so it works from what the journal holds. */
  run(args: Arguments, context: ToolContext): Promise<ToolResult | Halt>;
}

export function defineTool<Arguments>(tool: Tool<Arguments>): Tool<Arguments> {
  return tool;
}
