/** A task's state, which is what all of its journal's entries so far add up to. */

import * as z from 'zod';
import { Quirks, Usage } from './conversation.js';
import { Proof } from './evidence.js';
import { Rounds } from './rounds.js';
import { Proposal, Reason, Step, TaskId, TaskResult } from './task.js';
import { Watch } from './watch.js';

/** A hold is a wait for a person. `action` is the key of the action that awaits approval. */
export const Hold = z.object({
  reason: Reason,
  message: z.string(),
  action: z.string().optional(),
  approval: Proposal.optional(),
});
export const Waiting = z.object({ message: z.string(), until: z.number(), failures: z.number() });
/** This is what we have learned about one endpoint and model, which the hash `from` identifies. */
export const Learned = z.object({ from: z.number(), quirks: Quirks, window: z.number().optional() });
/** The task's own model is not called before `until`. It has failed `count` times in a row. */
export const Outage = z.object({ message: z.string(), until: z.number(), count: z.number() });

export const TaskState = z.object({
  seq: z.number(),
  at: z.number(),
  createdAt: z.number(),
  /** Only this workflow run may act for the task. */
  owner: z.string().optional(),
  /** This is the inode of the workspace that the model knows, so that a replaced folder is noticed. */
  inode: z.number().optional(),
  turn: z.number(),
  /** The person last wrote after this turn. */
  messageTurn: z.number(),
  /** This is the latest entry that is needed however old it is: the goal, a message, an answer or a round. */
  pastSeq: z.number().optional(),
  /** This many calls of the latest turn have no result yet. */
  unanswered: z.number(),
  /** The latest turn called nothing, and has been neither accepted nor sent back. */
  answering: z.boolean(),
  /** The latest turn called something, or was sent back. */
  working: z.boolean().optional(),
  /** This turn is the first to read a message that came while the model was working. */
  asideTurn: z.number().optional(),
  /** This says how many of the settings' amendments are journaled, and when the last one was. */
  amended: z.object({ count: z.number(), turn: z.number(), isAfterEnding: z.boolean().optional() }).optional(),
  plan: z.array(Step),
  /** This entry was the last to change the plan or a tick. */
  planSeq: z.number(),
  /** This is true if the model made the plan. Otherwise the goal is the only step. */
  planned: z.boolean(),
  usage: Usage,
  /** This is set once the task has gone on after an ending. For a sub-task, this much is in its parent's count too. */
  usageAtFirstEnd: Usage.optional(),
  /** The task had spent this much when the person last wrote to it, or resumed it after an ending. */
  atLastWord: z.object({ usage: Usage, workedMs: z.number() }).optional(),
  /** This is the time since the start, less the time spent stopped, waiting for a person or on a machine that slept. */
  workedMs: z.number(),
  /** This has a fingerprint of each recent action, with -1 after each turn. */
  recent: z.array(z.number()),
  /**
   * `idle` counts the answers sent back since the model last did something new, and `futile` those since the checks'
   * output last changed.
   */
  sentBack: z.object({ idle: z.number(), futile: z.number(), fingerprint: z.number() }),
  /** The conversation that the model sees starts at this entry. */
  contextFrom: z.number(),
  /** This is the size of the last request, or of what compaction left. */
  contextTokens: z.number(),
  compactRequested: z.boolean(),
  learned: Learned.optional(),
  learnedOfFallback: Learned.optional(),
  learnedOfReviewer: Learned.optional(),
  outage: Outage.optional(),
  /**
   * The latest model calls failed, `count` of them in this way. `heard` is true if any of them reached the endpoint.
   */
  failing: z.object({ kind: z.string(), count: z.number(), heard: z.boolean() }).optional(),
  /** This counts how often the task has gone on after an ending. */
  resumption: z.number(),
  jobs: z.number(),
  /** The files of instructions and skills that actions have brought into force, most recent last. */
  guided: z.array(z.string()).optional(),
  /** Fingerprints of the latest calls whose outcome is unknown. */
  unknown: z.array(z.number()),
  /** The git trees of a task of the first release. `skipped` says why there are none. */
  snapshots: z.object({
    start: z.string().optional(),
    steps: z.record(z.string(), z.string()),
    end: z.string().optional(),
    skipped: z.string().optional(),
  }),
  /**
   * `children` has the working sub-tasks, by the key of their action. `subTasks` has the latest, working or not.
   * `subTurns` counts the turns of those that have ended.
   */
  children: z.record(z.string(), TaskId),
  subTasks: z.array(TaskId),
  subTurns: z.number(),
  /** These attempts lost, and left `children` when the person followed up the winner. */
  losers: z.array(TaskId).optional(),
  /** This is what each attempt had used when it last ended. It still counts if the attempt is removed. */
  attemptUsage: z.record(TaskId, Usage).optional(),
  /** For a backlog, this is the latest commit that has landed. */
  tip: z.string().optional(),
  proof: Proof.optional(),
  rounds: Rounds.optional(),
  /** Only the top task of a family with an issue or a pull request has this. */
  watch: Watch.optional(),
  /** `--setup` succeeded at this time. */
  setUpAt: z.number().optional(),
  hold: Hold.optional(),
  waiting: Waiting.optional(),
  result: TaskResult.optional(),
});
export type TaskState = z.infer<typeof TaskState>;
