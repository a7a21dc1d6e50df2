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
/** How long a worker that dies in the middle of a decision holds a task up. */
export const DECISION_TIMEOUT = '3 seconds';

/** How far an answer is proven. It is `final` if an objection may not go back to the model again. */
export interface Standing {
  next?: Stage;
  objection?: Stage;
  final?: boolean;
  /** A held-out check has passed. */
  heldOut?: boolean;
}

/** How things stand with a task that works in rounds. */
export interface RoundsSoFar {
  /** The latest to have begun. */
  number: number;
  isLast: boolean;
  /** No round is under way. */
  isBetween: boolean;
  /** With a metric. Until the best is measured, nothing else is known. */
  ratchet?: {
    isMeasured: boolean;
    /** The person has followed up, and no round has read that yet. */
    hasUnreadFollowUp: boolean;
    /** Too many rounds in a row were not kept. */
    isOutOfPatience: boolean;
    hasGained: boolean;
    /** Missing if there is no target. */
    meetsTarget?: boolean;
  };
}

/** A task's limits, and what its whole family has spent towards them. */
export interface Budget {
  spent: Required<Limits>;
  limits: Limits;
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
  /** While the model's answer is being judged. */
  standing?: Standing;
  /** Left out unless it changed after the entry that the caller has `seen`. `details` is the same for the UI. */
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
  /** Use the task's own model, though it is being left alone. */
  own?: boolean;
}
export interface CallRef extends TurnRef {
  /** From 1, in the order of the reply. */
  call: number;
}
/** A `finish_step` call's check, or one of the checks of the goal, from 1. Turn 0 is before any work. */
export type CheckRef = CallRef | (TurnRef & { check: number });

/** Ask again after a wake, or after `ms`. With no `ms`, the task is waiting for a person. */
export interface Wait {
  why: string;
  ms?: number;
  /** A sub-task to start first. */
  start?: TaskId;
  summary?: string;
}

export type Outcome<Value> =
  | { value: Value; progress: Progress }
  | { wait: Wait; progress: Progress }
  | { ending: Ending; progress: Progress }
  /** The caller is not, or no longer, in step with the journal, and must open the task again. */
  | { stale: true };

export interface Opened {
  /** The latest turn was left half done, and is taken up again. */
  midTurn: boolean;
  /** A label for each check of the goal. */
  checks: string[];
  /** How many of those are the person's `--check`s. */
  userChecks: number;
  /** How many amendments those take in. */
  amendments?: number;
  precheck: boolean;
  /** `--setup` has yet to be done. */
  setup?: boolean;
  /** For a task with `--attempts`: those that have yet to be started. */
  attempts?: TaskId[];
  compactRequested: boolean;
  ended?: Ending;
  /** The cluster is not the home's own server. */
  isRemote?: boolean;
  /** Missing if the cluster does not have our search attributes. */
  search?: { workspace?: string; model: string };
}

export interface CallSummary {
  call: number;
  label: string;
  /** Neighbours of one kind run together, unless the kind is `alone`. */
  kind: 'read' | 'change' | 'command' | 'delegate' | 'alone';
  /** For `finish_step`: the step whose check must run first. */
  checksStep?: number;
}

export interface ReplySummary {
  text: string;
  calls: CallSummary[];
  /** Why a reply with no call is no answer either. */
  unfinished?: string;
}

/** A model call that failed, and how things stand with the endpoint. */
export interface Failed {
  failure: Failure;
  tookMs: number;
  /** Which model was called, if the task has two. */
  model?: 'own' | 'fallback';
  /** The task has had a reply, or at least an error, from an endpoint. */
  worked: boolean;
  heard: boolean;
  /** Failures of this kind in a row, waits since the last reply, and times in a row that the fallback took over. */
  inARow: number;
  waits: number;
  outages: number;
}

/** `full`: the conversation must be compacted first. */
export type Thought = ReplySummary | Failed | { full: true };

/** What is done about a failure: wait, ask a person, stop, or leave the task's own model alone for a while. */
export type Reaction = { waitMs: number } | { ask: 'auth' | 'quota' } | { stop: Ending['reason'] } | { restMs: number };

export interface Closed {
  /** Missing if the person wrote in time to stop the task from ending. */
  result?: TaskResult;
  /** Something waits in the inbox. */
  more: boolean;
}

export interface Activities {
  open(task: TaskRef): Promise<Outcome<Opened>>;
  think(turn: ModelRef): Promise<Outcome<Thought>>;
  compact(turn: ModelRef): Promise<Outcome<Failed | { compacted: boolean }>>;
  /** `both` models have failed. */
  recover(turn: TurnRef & { reaction: Reaction; both: boolean }): Promise<Outcome<null>>;
  act(call: CallRef): Promise<Outcome<{ status: ActionStatus; output: string }>>;
  check(check: CheckRef): Promise<Outcome<{ passed: boolean; output: string }>>;
  prove(turn: TurnRef & { stage: Stage }): Promise<Outcome<string>>;
  /** One call of the reviewer's model. */
  review(turn: ModelRef): Promise<Outcome<Failed | string>>;
  nudge(turn: TurnRef & { cause: NudgeCause }): Promise<Outcome<string>>;
  awaitAttempts(task: TaskRef): Promise<Outcome<null>>;
  setUp(task: TaskRef): Promise<Outcome<string>>;
  /** Measures the state that rounds start from. */
  baseline(task: TaskRef): Promise<Outcome<string>>;
  beginRound(task: TaskRef & { round: number }): Promise<Outcome<string>>;
  /** Judges the round from the journal, and keeps its work or takes it back. */
  endRound(task: TaskRef & { round: number }): Promise<Outcome<string>>;
  close(task: TaskRef & { ending: Ending }): Promise<Outcome<Closed>>;
}
