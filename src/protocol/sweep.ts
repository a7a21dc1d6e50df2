/** What the engine's sweep asks of a home. */
import type { Ending } from './task.js';

export interface SweptTask {
  /** The run that last opened the task. */
  owner: string | undefined;
  ended: boolean;
  createdAt: number;
  cancel: (Ending & { at: number }) | undefined;
  /** A letter or a pause that the task has not yet taken in. */
  hasOrders: boolean;
  /** An activity is at work, so the workflow will come to its orders by itself. */
  busy: boolean;
}

export interface SweptHome {
  /** Has a file for each open task, which is touched with each order. */
  openFolder: string;
  openIds(): string[];
  busyIds(): string[];
  /** Nothing unless the task is open. */
  look(id: string): SweptTask | undefined;
  close(id: string, ending: Ending): Promise<unknown>;
}
