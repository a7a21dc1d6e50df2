/** These are the schemas of a backlog's items, as its journal has them and as they are shown. */
import * as z from 'zod';
import { Usage } from './conversation.js';
import { Counts, Flag, Grade } from './evidence.js';
import { type ItemState, Proposal, Reason } from './task.js';

/** This says what added an item, if the person did not. `check` and `holdout` items make those pass at the end. */
export const ItemOrigin = z.enum(['split', 'review', 'check', 'holdout']);
export type ItemOrigin = z.infer<typeof ItemOrigin>;

/** `goal` is only the first line. The whole is in `backlog.yaml`. */
export const ListedItem = z.object({
  id: z.string(),
  goal: z.string(),
  after: z.array(z.string()),
  origin: ItemOrigin.optional(),
});
export type ListedItem = z.infer<typeof ListedItem>;

/** What is known of an item's work, or why it has not landed. */
const Facts = z.object({
  reason: Reason.optional(),
  message: z.string().optional(),
  approval: Proposal.optional(),
  proof: Grade.optional(),
  flags: z.array(Flag).optional(),
  /** Its reviewer gave no verdict, as when the funds ran out. */
  lacksReview: z.boolean().optional(),
  /** A landed item that changed nothing has no commit. */
  commit: z.string().optional(),
  /** These are the title of the item's change, and the start of its description. */
  title: z.string().optional(),
  answer: z.string().optional(),
  /** These are a few of the files that a landed item changed. */
  files: z.array(z.string()).optional(),
  usage: Usage.optional(),
  turns: z.number().optional(),
  workedSeconds: z.number().optional(),
});

/**
 * One thing that happened to an item.
 * - `started`: it began, or went on after a stop.
 * - `answered`: the person sent it something.
 * - `held`: it waits for a person, and its task is still open.
 * - `proved`: its task has ended well, and it waits to land.
 * - `returned`: it was proved but could not land, so it goes back to its model.
 * - `landed`, `failed` and `blocked` (it gave up): its task has ended.
 */
export const ItemEvent = Facts.extend({
  item: z.string(),
  goal: z.string(),
  /** This is the item's own task, if it has one. */
  task: z.string().optional(),
  event: z.enum(['started', 'answered', 'held', 'proved', 'returned', 'landed', 'failed', 'blocked']),
  /** The item's task had gone on after an ending this many times. */
  resumption: z.number().optional(),
  /** These checks must pass from now on: a landed item's own, or those that a returned one broke. */
  checks: z.array(z.string()).optional(),
  /** A returned item's model is told this. */
  text: z.string().optional(),
});
export type ItemEvent = z.infer<typeof ItemEvent>;

/** `where` is a file, a module or a class. With no `name`, all of it failed. */
const FailedTest = z.object({ name: z.string().optional(), where: z.string().optional() });

/** How one check fared on a tree. Only a check that failed has `failures` and `output`. */
export const CheckOutcome = z.object({
  command: z.string(),
  passed: z.boolean(),
  counts: Counts.optional(),
  failures: z.array(FailedTest).optional(),
  output: z.string().optional(),
});
export type CheckOutcome = z.infer<typeof CheckOutcome>;

/** The latest commit of a backlog's branch, and what has been learned of it. */
export const Tip = z.object({
  commit: z.string(),
  /** This item lands with the commit. Without one, a new commit is the start or the person's, and nothing is known of it. */
  item: z.string().optional(),
  /** This is what its entry will say, once the branch has moved. */
  landing: ItemEvent.pick({ commit: true, checks: true, files: true }).optional(),
  /** A check that passed at the tip before, and still does, is left out. */
  outcomes: z.array(CheckOutcome),
  /** What these files declare is installed before any check. An empty list stands for the project's own. */
  dependencies: z.array(z.string()).optional(),
  /** The held-out checks were run, and passed or not. */
  heldOut: z.boolean().optional(),
});
export type Tip = z.infer<typeof Tip>;

/** An item as it is shown. */
export interface ItemRow extends ListedItem, z.infer<typeof Facts> {
  state: ItemState;
  /** The id of the item's own task, once it has started. */
  task?: string;
  /** This counts how often it was sent back since the person last wrote to it. */
  returns: number;
}
