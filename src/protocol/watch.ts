/** These are the schemas of what a task does on GitHub: the events that it journals, and the state that they add up to. */
import * as z from 'zod';
import { Mend } from './rounds.js';
import { PullRequest, Reason } from './task.js';

/** These are the fingerprints of a pull request's title and body. */
const Text = z.object({ title: z.number(), body: z.number() });
export type Text = z.infer<typeof Text>;

export const WatchEvent = z.object({
  event: z.enum([
    /** The task was started with `--issue`, or was `asked` for a pull request. */
    'begun',
    'asked',
    'pushed',
    /** This `text` is about to be written, so it will not be taken for a person's edit. */
    'writing',
    'opened',
    'checking',
    /** The work goes back to the model for this `reason`, with `fix`. */
    'fixing',
    'green',
    'no_ci',
    /** dogged has stopped trying, for this `reason`. */
    'stopped',
    /** The person has been told of the latest `green`, `no_ci` or `stopped`. */
    'told',
    /** Something was said in the thread. */
    'heard',
    /** GitHub cannot be used for now. With a `reason`, only a person can mend that. */
    'trouble',
    'untroubled',
    'merged',
    'closed',
    /** The person has cancelled the watching. */
    'left',
    /** There is nothing more to watch, and the thread has been told. */
    'over',
  ]),
  message: z.string().optional(),
  commit: z.string().optional(),
  pull: PullRequest.optional(),
  text: Text.optional(),
  fix: Mend.extend({ text: z.string() }).optional(),
  reason: Reason.optional(),
});
export type WatchEvent = z.infer<typeof WatchEvent>;

/** It has a fixed size, so it is a part of every checkpoint. */
export const Watch = z.object({
  /** The latest news came at this time, which sets the pace of the looks. */
  at: z.number(),
  /** The task has its result, and is still looked after. */
  isOn: z.boolean().optional(),
  wantsPull: z.boolean().optional(),
  pull: PullRequest.optional(),
  /** This is the latest commit that was pushed. */
  head: z.string().optional(),
  /** A result is `due` until it has been pushed. The stage began at `since`. */
  stage: z.enum(['due', 'checking', 'fixing', 'green', 'no_ci', 'stopped']).optional(),
  since: z.number().optional(),
  /** The work in hand, or the result that has yet to be pushed, is a fix of this. */
  fixOf: Reason.optional(),
  /** This counts the fixes since the person's latest word. */
  fixes: z.number(),
  stop: z.object({ reason: Reason, message: z.string() }).optional(),
  isUntold: z.boolean().optional(),
  /** The person has been told that somebody else has pushed to the branch. */
  hasMoved: z.boolean().optional(),
  /** The pull request has one of these titles, and one of these bodies, unless a person has edited it. */
  texts: z.array(Text).optional(),
  trouble: z.object({ message: z.string(), reason: Reason.optional() }).optional(),
  end: z.enum(['merged', 'closed', 'left']).optional(),
});
export type Watch = z.infer<typeof Watch>;

/** This is what a status says of a task's pull request. */
export interface PullRequestStatus extends PullRequest {
  state: NonNullable<Watch['stage']> | 'merged' | 'closed';
  isWatched: boolean;
  /** This counts the fixes since the person's latest word. */
  fixes: number;
}
