import type { TaskStore } from '../journal/store.js';
import type { LocalModel, Served } from '../protocol/conversation.js';
import type { TaskState } from '../protocol/journal.js';
import type { Ending } from '../protocol/task.js';
import type { Extensions } from '../tools/library/extensions.js';

/** What one task may ask of the worker, and so of other tasks. */
export interface Host {
  extensions: Extensions;
  /** Serves a local model while `work` runs. */
  models: {
    use<Value>(
      local: LocalModel,
      window: number,
      work: (served: Served) => Promise<Value>,
      signal: AbortSignal,
    ): Promise<Value>;
  };
  /** Whether the cluster has our search attributes. */
  isSearchable(): Promise<boolean>;
  /** For the log and the metrics: a task has started, or with an ending, stopped. */
  report(id: string, ending?: Ending): void;
  tasks: { store: TaskStore; stateOf(id: string): TaskState };
  /** Tells a task's workflow to look again, if the task is open. A wake that is lost only delays it. */
  wake(id: string): void;
  /** Ends a task, whether or not it has a workflow. */
  close(id: string, ending: Ending): Promise<unknown>;
}
