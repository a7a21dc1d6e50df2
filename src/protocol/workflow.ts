/**
 * All that crosses Temporal: names, references and short previews. Content stays in the journal.
 * Workflow code imports this file, so it holds only types and constants.
 */

import type { Failure, Usage } from './conversation.js';
import type { Stage } from './evidence.js';
import type { ActionStatus, NudgeCause } from './journal.js';
import type { Ending, Limits, Step, TaskId, TaskResult } from './task.js';

export const WORKFLOW_TYPE = 'task';
export const WAKE_SIGNAL = 'wake';
export const CANCEL_SIGNAL = 'cancel';
export const STATUS_QUERY = 'status';
export const CLAIM_TYPE = 'claim';
export const ORDER_TYPE = 'order';
export const FIRING_TYPE = 'firing';
export const ORDER_SIGNAL = 'order';
export const SEARCH_ATTRIBUTES = { state: 'DoggedState', workspace: 'DoggedWorkspace', model: 'DoggedModel' } as const;
/** A worker that dies in the middle of a workflow task holds the task up for this long. */
export const DECISION_TIMEOUT = '3 seconds';

/** This says how far an answer is proven. It is `final` if the objection may not go back to the model again. */
export interface Standing {
  next?: Stage;
  objection?: Stage;
  final?: boolean;
  /** A held-out check has passed. */
  heldOut?: boolean;
  /** A reviewer has accepted the work. */
  accepted?: boolean;
}

/** How things stand with a task that works in rounds. */
export interface RoundsSoFar {
  /** This is the latest round to have begun. */
  number: number;
  isLast: boolean;
  /** No round is under way. */
  isBetween: boolean;
  /** Only a task with a metric has this. Its other fields mean nothing until `isMeasured` is true. */
  ratchet?: {
    isMeasured: boolean;
    /** The person has followed up, and no round has read that yet. */
    hasUnreadFollowUp: boolean;
    /** Too many rounds in a row were not kept. */
    isOutOfPatience: boolean;
    hasGained: boolean;
    /** This is missing if there is no target. */
    meetsTarget?: boolean;
  };
}

/** A task's limits, and what its whole family has spent towards them. */
export interface Budget {
  spent: Required<Limits>;
  limits: Limits;
  /** This much of the limits is kept for the review. A task that will have none has no reserve. */
  reserve?: { tokens: number; cost: number };
  /** These limits are an item's share of its backlog's, and count only what the item has spent. */
  shared?: (keyof Limits)[];
}

/** The control state, as the journal has it. Every activity returns the latest. */
export interface Progress extends Budget {
  seq: number;
  turn: number;
  usage: Usage;
  /** How many times in a row the same turn, or short cycle of turns, has just happened. */
  repeats: number;
  sentBack: { idle: number; futile: number };
  stepsOpen: number;
  gaveUp?: boolean;
  /** This is set while the model's answer is being judged. */
  standing?: Standing;
  /**
   * The plan is left out unless it changed after the entry that the caller has `seen`.
   * `details` is the plan as the UI shows it.
   */
  plan?: Step[];
  details?: string;
  amendments?: number;
  rounds?: RoundsSoFar;
}

export interface TaskRef {
  id: TaskId;
  seen: number;
}
export interface TurnRef extends TaskRef {
  turn: number;
}
export interface ModelRef extends TurnRef {
  /** The task's own model is called, even during its outage. */
  own?: boolean;
}
export interface CallRef extends TurnRef {
  /** Calls are numbered from 1, in the order of the reply. */
  call: number;
}
/** A `finish_step` call's check, or one of the checks of the goal, from 1. Turn 0 is before any work. */
export type CheckRef = CallRef | (TurnRef & { check: number });

/** The workflow asks again after a wake, or after `ms`. With no `ms`, the task is waiting for a person. */
export interface Wait {
  why: string;
  ms?: number;
  /** The workflow starts this sub-task first. */
  start?: TaskId;
  summary?: string;
}

export type Outcome<Value> =
  | { value: Value; progress: Progress }
  | { wait: Wait; progress: Progress }
  | { ending: Ending; progress: Progress }
  /** The caller's view of the task does not match the journal, so it must open the task again. */
  | { stale: true };

export interface Opened {
  /** The latest turn was left half done, and is taken up again. */
  midTurn: boolean;
  /** A label for each check of the goal. */
  checks: string[];
  /** This many of the checks are the person's `--check`s. */
  userChecks: number;
  /** The checks reflect this many amendments. */
  amendments?: number;
  precheck: boolean;
  /** `--setup` has yet to be done. */
  setup?: boolean;
  /** For a contest, these attempts have yet to be started. */
  attempts?: TaskId[];
  isBacklog?: boolean;
  /** The task has an issue or a pull request to watch. */
  isOnGitHub?: boolean;
  compactRequested: boolean;
  ended?: Ending;
  /** The cluster is not the home's own server. */
  isRemote?: boolean;
  /** This is missing if the cluster does not have our search attributes. */
  search?: { workspace?: string; model: string };
}

export interface CallSummary {
  call: number;
  label: string;
  /** Consecutive calls of one kind run together, unless the kind is `alone`. */
  kind: 'read' | 'change' | 'command' | 'delegate' | 'alone';
  /** For `finish_step`: the step whose check must run first. */
  checksStep?: number;
}

export interface ReplySummary {
  text: string;
  calls: CallSummary[];
  /** This says why a reply that makes no call is not an answer either. */
  unfinished?: string;
}

/** A model call that failed, and how things stand with the endpoint. */
export interface Failed {
  failure: Failure;
  tookMs: number;
  /** Which model was called, if the task has two. */
  model?: 'own' | 'fallback';
  /**
   * `worked` is true if the task has ever had a reply.
   * `heard` is true if one of the latest failures at least reached the endpoint.
   */
  worked: boolean;
  heard: boolean;
  /**
   * `inARow` counts failures of this kind, `waits` the waits since the last reply, and `outages` the times in a row
   * that the fallback took over.
   */
  inARow: number;
  waits: number;
  outages: number;
}

/** With `full`, the conversation must be compacted first. */
export type Thought = ReplySummary | Failed | { full: true };

/**
 * After a failure the task waits, asks a person, stops, or uses the fallback for `restMs`. With `isLong`, the waiting
 * may go on for hours, so the person is told.
 */
export type Reaction =
  { waitMs: number; isLong?: boolean } | { ask: 'auth' | 'quota' } | { stop: Ending['reason'] } | { restMs: number };

export interface NextUp {
  /** These items of a backlog are ready to start. */
  start: string[];
  /** An item is to land on the branch. With no `land`, the branch itself is to be checked. */
  branch?: { land?: string };
}

export interface Child {
  id: TaskId;
  summary?: string;
}

export interface Closed {
  /** This is missing if the person wrote in time to stop the task from ending. */
  result?: TaskResult;
  /** Something waits in the inbox. */
  more: boolean;
  /** The task stays open, to watch its pull request or its issue. */
  isWatched?: boolean;
}

export interface Activities {
  open(task: TaskRef): Promise<Outcome<Opened>>;
  think(turn: ModelRef): Promise<Outcome<Thought>>;
  compact(turn: ModelRef): Promise<Outcome<Failed | { compacted: boolean }>>;
  /** With `both`, the task's own model and its fallback have both failed. */
  recover(turn: TurnRef & { reaction: Reaction; both: boolean }): Promise<Outcome<null>>;
  act(call: CallRef): Promise<Outcome<{ status: ActionStatus; output: string }>>;
  check(check: CheckRef): Promise<Outcome<{ passed: boolean; output: string }>>;
  prove(turn: TurnRef & { stage: Stage }): Promise<Outcome<string>>;
  /** One step of the review: a call of its model, or of one of its tools. */
  review(turn: ModelRef): Promise<Outcome<Failed | string>>;
  nudge(turn: TurnRef & { cause: NudgeCause }): Promise<Outcome<string>>;
  awaitAttempts(task: TaskRef): Promise<Outcome<null>>;
  /** With `isLanding`, the backlog's branch is in use. */
  nextUp(task: TaskRef & { isLanding: boolean }): Promise<Outcome<NextUp>>;
  /** Gives the workflow to start, if the item is new. */
  startItem(task: TaskRef & { item: string }): Promise<Outcome<Child | null>>;
  landItem(task: TaskRef & { item: string }): Promise<Outcome<string>>;
  checkBranch(task: TaskRef): Promise<Outcome<string>>;
  setUp(task: TaskRef): Promise<Outcome<string>>;
  /** Measures the state that rounds start from. */
  baseline(task: TaskRef): Promise<Outcome<string>>;
  beginRound(task: TaskRef & { round: number }): Promise<Outcome<string>>;
  /** Judges the round from the journal, and keeps its work or takes it back. */
  endRound(task: TaskRef & { round: number }): Promise<Outcome<string>>;
  /** Says when to look again, unless there is nothing more to watch. With `leaves`, the watching is cancelled. */
  look(task: TaskRef & { leaves?: boolean }): Promise<Outcome<{ nextMs?: number }>>;
  close(task: TaskRef & { ending: Ending }): Promise<Outcome<Closed>>;
}
