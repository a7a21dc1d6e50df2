/** The journal's entries: one JSON object a line. An entry with a `key` is the outcome of the effect with that key. */

import * as z from 'zod';
import { Image, Reply, Usage } from './conversation.js';
import { Counts, Delivered, Flag, OldSource, Review, Stage } from './evidence.js';
import { ItemEvent, ListedItem, Tip } from './items.js';
import { Measured, Mend, Pair, RoundOutcome, Start } from './rounds.js';
import { Hold, Learned, Outage, TaskState, Waiting } from './state.js';
import { CheckResult, Step, TaskId, TaskResult } from './task.js';
import { WatchEvent } from './watch.js';

export const JOURNAL_VERSION = 1;

export const ActionStatus = z.enum(['success', 'error', 'cancelled', 'unknown']);
export type ActionStatus = z.infer<typeof ActionStatus>;

export const ToolType = z.enum(['built_in', 'atomic', 'divisible', 'mcp', 'hosted']);
export type ToolType = z.infer<typeof ToolType>;

export const NudgeCause = z.enum(['not_done', 'repetition']);
export type NudgeCause = z.infer<typeof NudgeCause>;

export const Instruction = z.object({ path: z.string(), text: z.string() });
export type Instruction = z.infer<typeof Instruction>;

/** A piece is a range of the bytes of one file's patch, which has `size` bytes in all. */
export const Piece = z.object({ path: z.string(), from: z.number(), to: z.number(), size: z.number() });
export type Piece = z.infer<typeof Piece>;

/** This is the result of a reviewer's call, and the piece of the diff that it showed. */
export const Looked = z.object({ output: z.string(), shown: Piece.optional() });
export type Looked = z.infer<typeof Looked>;

const images = z.array(Image).optional();

const OF_EVERY_ENTRY = {
  seq: z.number(),
  at: z.number(),
  key: z.string().optional(),
  /** The machine slept for this long since the entry before. */
  asleepMs: z.number().optional(),
};

const entry = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...OF_EVERY_ENTRY, ...shape });

/** An action with a `parent` is a part of the action with that key. It does not answer the model's call itself. */
const ofAction = {
  turn: z.number(),
  call: z.number(),
  parent: z.string().optional(),
  name: z.string(),
  subject: z.string(),
};

/** The schema is built at first use, so that `list` does not pay for it. */
export const Entry = z.lazy(() =>
  z.discriminatedUnion('type', [
    entry('task', { version: z.number(), id: TaskId, goal: z.string(), workspace: z.string() }),
    entry('opened', { run: z.string(), inode: z.number().optional() }),
    /** With `amendment`, dogged wrote the message to describe the person's amendment with that number. */
    entry('message', {
      text: z.string(),
      images,
      amendment: z.number().optional(),
      /** dogged wrote the message, to send the work back. */
      isReturn: z.boolean().optional(),
      mend: Mend.optional(),
    }),
    /** The person's answer to the `ask_user` call with the key `action`. */
    entry('answer', { action: z.string(), text: z.string(), images }),
    entry('turn', {
      turn: z.number(),
      reply: Reply,
      usage: Usage,
      /** The provider gave no token counts, so these are our estimates. */
      estimated: z.boolean().optional(),
      /** This names the fallback model, if that took the turn. */
      fallback: z.string().optional(),
      /** The size of the request, and whether older turns were cut away to make it. */
      context: z.object({ tokens: z.number(), bytes: z.number(), messages: z.number(), cut: z.boolean() }),
      ms: z.number(),
    }),
    entry('started', {
      ...ofAction,
      /** The action's result will have this key. */
      action: z.string(),
      toolType: ToolType,
      inputs: z.unknown().optional(),
      /** The first open step of the plan. */
      step: z.number().optional(),
      /** The action was refused or cancelled. It is not run, and gets this result. */
      unrun: z.object({ status: ActionStatus, output: z.string() }).optional(),
    }),
    entry('decision', { action: z.string(), approved: z.boolean(), text: z.string().optional() }),
    entry('snapshot', {
      of: z.union([z.enum(['start', 'end']), z.number()]),
      tree: z.string().optional(),
      skipped: z.string().optional(),
    }),
    entry('job', { job: z.number() }),
    entry('delegated', { action: z.string(), task: TaskId }),
    /** An attempt has begun, or with `ending`, has ended. */
    entry('attempt', { task: TaskId, ending: z.string().optional(), usage: Usage.optional() }),
    /** These items are new in a backlog's list, or have changed. If any was moved or taken out, `order` has all the ids. */
    entry('listed', { items: z.array(ListedItem), order: z.array(z.string()).optional() }),
    entry('item', ItemEvent.shape),
    entry('tip', Tip.shape),
    entry('github', WatchEvent.shape),
    /** All entries before this one were copied from the task `from`, up to its end or to a step. */
    entry('forked', { from: TaskId, step: z.number().optional() }),
    /** A try of an observer or a check that gave no verdict. */
    entry('observation', {
      label: z.string(),
      try: z.number(),
      message: z.string(),
      deadline: z.number().optional(),
      nextAt: z.number(),
    }),
    entry('intent', { intent: z.unknown() }),
    entry('action', {
      ...ofAction,
      status: ActionStatus,
      output: z.string(),
      images,
      /** What a file tool changed, as the hunks of a unified diff. */
      diff: z.string().optional(),
      /** The output as data, where the tool gives any. */
      value: z.unknown().optional(),
      observation: z
        .object({ verdict: z.enum(['pass', 'fail', 'timed_out']), message: z.string(), tries: z.number() })
        .optional(),
      /** If the outcome is unknown, this is a fingerprint of the call. */
      deed: z.number().optional(),
      /** The action brought these instructions and skills into force. */
      guidance: z.array(Instruction).optional(),
      /** For `delegate`, this is what the sub-task used. */
      spent: z.object({ turns: z.number(), usage: Usage }).optional(),
      ms: z.number(),
      fingerprint: z.number(),
    }),
    entry('plan', { steps: z.array(Step) }),
    /** With `goal`, the one step of a task that has no plan was ticked by the final answer. */
    entry('tick', { step: z.number(), by: Step.shape.tick.unwrap(), goal: z.boolean().optional() }),
    /** With `flushed`, all the work before it is on disk. */
    entry('checking', { turn: z.number(), command: z.string(), flushed: z.boolean().optional() }),
    entry('check', {
      turn: z.number(),
      of: z.enum([
        'baseline',
        'step',
        'goal',
        'protect',
        'tick',
        'delivery',
        'clean_room',
        'old_source',
        'holdout',
        'metric',
        'best',
      ]),
      /** The tree that it ran on. A step's check has none, since naming the tree costs a look at every file. */
      tree: z.string().optional(),
      step: z.number().optional(),
      ...CheckResult.shape,
      counts: Counts.optional(),
      ms: z.number(),
    }),
    /**
     * The answer's work is frozen as `tree`. In a checkout, `commitTree` is git's name for what will be committed.
     * `jobs` were running. With `isAsDelivered`, the checks that just ran had nothing that the person lacks.
     */
    entry('candidate', {
      turn: z.number(),
      tree: z.string(),
      commitTree: z.string().optional(),
      jobs: z.array(z.string()),
      isAsDelivered: z.boolean(),
    }),
    /** This sums up the deciding runs, each of which is a `check`. `output` is that of one that failed. */
    entry('delivery', { turn: z.number(), run: Delivered, output: z.string(), flags: z.array(Flag) }),
    /** There is no `run` if it could have shown nothing. */
    entry('old_source', { turn: z.number(), run: OldSource.optional(), flags: z.array(Flag) }),
    /** `changed` counts files. With `restores`, something that the checks rest on is among them. */
    entry('flags', {
      turn: z.number(),
      flags: z.array(Flag),
      changed: z.number(),
      restores: z.boolean(),
    }),
    entry('setup', { ...CheckResult.shape, ms: z.number() }),
    /** The metric of the state that rounds start from. `line` is what was read, and `began` how it is counted from now on. */
    entry('baseline', {
      ...Measured.shape,
      checksPass: z.boolean(),
      line: z.string().optional(),
      began: Start.optional(),
    }),
    entry('pair', { values: Pair }),
    /** The metric of an answer. `why` says how it compares, or why there is no measure. */
    entry('measured', {
      turn: z.number(),
      measure: Measured.optional(),
      isGain: z.boolean(),
      why: z.string(),
      /** The best state must be built and measured again before the next round. */
      doubtsBest: z.boolean().optional(),
    }),
    /** With `fresh`, the conversation begins anew here, and `title` is the one step of its plan. */
    entry('round_started', { round: z.number(), fresh: z.boolean(), title: z.string() }),
    entry('round', {
      round: z.number(),
      outcome: RoundOutcome,
      /** The round's work is taken back. */
      dropped: z.boolean(),
      why: z.string(),
      measure: Measured.optional(),
      doubtsBest: z.boolean().optional(),
      /** These notes tell later rounds what was tried. */
      notes: z.string(),
      /** A kept round has this. It becomes the task's result, unless a later round is kept. */
      proven: TaskResult.pick({ answer: true, checks: true, flags: true, evidence: true }).optional(),
    }),
    /** The verdict on the latest round has been carried out. */
    entry('settled', {}),
    /** One step of a review: the model's reply, the result of one of its calls, or that its request was too long. */
    entry('review_turn', {
      turn: z.number(),
      /** This is the part of the review, from 1. An earlier release had only one, and kept `results` with the reply. */
      part: z.number().optional(),
      answered: z.object({ reply: Reply, results: z.array(z.string()).optional() }).optional(),
      looked: Looked.optional(),
      failed: z.object({ kind: z.string(), message: z.string() }).optional(),
      usage: Usage.optional(),
    }),
    entry('review', { turn: z.number(), tree: z.string().optional(), ...Review.shape }),
    entry('gave_up', { reason: z.string() }),
    /** A note is only for the model. */
    entry('note', { text: z.string() }),
    entry('nudge', {
      turn: z.number(),
      cause: NudgeCause,
      text: z.string(),
      fingerprint: z.number(),
      /** This stage of the proof objected, though the checks passed. */
      objection: Stage.optional(),
    }),
    entry('compact_requested', { pending: z.boolean() }),
    /** The model sees pointers in place of the output of turns before the entry `before`. */
    entry('masked', { before: z.number() }),
    entry('compaction', {
      /** `summary` if the model summarised the older turns, `trim` if they were only dropped. */
      method: z.enum(['summary', 'trim']),
      keepFrom: z.number(),
      summary: z.string(),
      /** The person's latest messages from before `keepFrom`, and the plan as it stood. */
      messages: z.array(z.string()),
      plan: z.array(Step),
      /** The actions before `keepFrom` brought these into force. One that did not fit has no text. */
      guidance: z.array(Instruction).optional(),
      tokens: z.object({ before: z.number(), after: z.number() }),
      usage: Usage,
    }),
    entry('learned', { ...Learned.shape, fallback: z.boolean().optional(), reviewer: z.boolean().optional() }),
    entry('fallback', { model: z.string(), ...Outage.shape }),
    /** A model call that failed. `usage` is what the provider bills for it all the same. */
    entry('failure', { kind: z.string(), message: z.string(), fallback: z.boolean(), usage: Usage.optional() }),
    /** What the provider bills for a request that has no entry of its own, such as one that was abandoned. */
    entry('spent', { usage: Usage }),
    entry('waiting', Waiting.shape),
    entry('hold', Hold.shape),
    entry('resumed', { text: z.string().optional() }),
    entry('warning', { message: z.string(), toModel: z.boolean().optional(), inode: z.number().optional() }),
    entry('notified', {}),
    entry('result', TaskResult.shape),
    entry('checkpoint', { state: TaskState }),
  ]),
);
export type Entry = z.infer<typeof Entry>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

type Unstamped<Each> = Each extends unknown ? Omit<Each, 'seq' | 'at'> : never;
/** An entry before the journal has numbered and dated it. */
export type Draft = Unstamped<Entry>;
