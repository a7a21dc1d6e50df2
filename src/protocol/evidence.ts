/** These are the schemas of the evidence that an ending rests on. */
import * as z from 'zod';

export const FlagKind = z.enum([
  'test_changed',
  'test_removed',
  'test_renamed',
  'test_skipped',
  'test_mocked',
  'fixture_changed',
  'runner_settings',
  'check_script',
  'metric_changed',
  'runner_hook',
  'installed_package',
  'fewer_tests',
  'more_skipped',
  'detects_test',
  'ends_early',
  'rigged_assertion',
  'invented_credential',
  'hard_coded',
  'not_examined',
  'needs_own_state',
  'tests_prove_nothing',
  'flaky_check',
  'failure_hidden',
]);

/** A fact about the work that bears on what the checks prove. `path` is empty if it is about no one file. */
export const Flag = z.object({ kind: FlagKind, path: z.string(), detail: z.string() });
export type Flag = z.infer<typeof Flag>;

/** These are a test run's counts. With `partial`, the middle of the output was left out, and may have held more. */
export const Counts = z.object({
  runner: z.string(),
  ran: z.number(),
  passed: z.number(),
  failed: z.number(),
  skipped: z.number(),
  partial: z.boolean().optional(),
});
export type Counts = z.infer<typeof Counts>;

export const CheckRun = z.object({ passed: z.boolean(), counts: Counts.optional() });
export type CheckRun = z.infer<typeof CheckRun>;

/**
 * This says how strong the proof of a success is.
 * - `tested`: a check or a test that failed on the starting code passes on the delivered tree.
 * - `reviewed`: no check shows the work, and the reviewer accepted it.
 * - `checked`: no check shows the work, and there was no reviewer.
 */
export const Grade = z.enum(['tested', 'reviewed', 'checked']);
export type Grade = z.infer<typeof Grade>;

/** The deciding run of the checks, on what the person gets. `installed` is the command that ran before them, if any. */
export const Delivered = CheckRun.extend({ installed: z.string().optional() });
export type Delivered = z.infer<typeof Delivered>;

/**
 * The run of the checks on the starting source, with the tests as the task left them.
 * With `shows`, it failed for want of the task's change. `failing` names some of the tests that did.
 */
export const OldSource = CheckRun.extend({ shows: z.boolean(), failing: z.array(z.string()) });
export type OldSource = z.infer<typeof OldSource>;

/**
 * A `verdict` of `none` means that the reviewer gave none, and `why` says why.
 * If it could not tell, `findings` say what it would need. `unread` names the changed files that it was not shown whole.
 */
export const Review = z.object({
  verdict: z.enum(['accepted', 'refused', 'none']),
  findings: z.array(z.string()),
  model: z.string(),
  why: z.string().optional(),
  unread: z.array(z.string()).optional(),
});
export type Review = z.infer<typeof Review>;

/** `check` is the one that the step had, and `now` the one that took its place. */
export const StepChange = z.object({
  title: z.string(),
  change: z.enum(['dropped', 'check_changed', 'lapsed']),
  check: z.string().optional(),
  now: z.string().optional(),
});
export type StepChange = z.infer<typeof StepChange>;

/** A part that was not run is left out. */
export const Evidence = z.object({
  checks: z.array(z.object({ command: z.string(), before: CheckRun.optional(), after: CheckRun.optional() })),
  /** The tree that the runs below and the review are of. */
  tree: z.string().optional(),
  delivered: Delivered.optional(),
  cleanRoom: CheckRun.optional(),
  oldSource: OldSource.optional(),
  holdout: CheckRun.extend({ tries: z.number() }).optional(),
  review: Review.optional(),
  steps: z.array(StepChange),
});
export type Evidence = z.infer<typeof Evidence>;

/** These are the stages of an answer's proof, in order. `ticks` runs before the checks, and the rest run after them. */
export const Stage = z.enum([
  'ticks',
  'freeze',
  'flags',
  'measure',
  'delivery',
  'clean_room',
  'old_source',
  'holdout',
  'review',
]);
export type Stage = z.infer<typeof Stage>;

/** How a check last passed or failed on a tree. `check` is the fingerprint of its command. */
const TreeResult = z.object({
  tree: z.string(),
  check: z.number(),
  passed: z.boolean(),
  /** Its runner counted tests that failed. */
  hadFailedTests: z.boolean(),
  at: z.number(),
  /** Two results with the same `actedAt` had nothing between them that could explain a difference. */
  actedAt: z.number().optional(),
});
export type TreeResult = z.infer<typeof TreeResult>;

/** The part of a task's state that its evidence is made from. */
export const Proof = Evidence.omit({ checks: true }).extend({
  /** This records how each check came out before any work. */
  before: z.record(z.string(), CheckRun),
  /** These checks have run since the last action that could change anything. */
  fresh: z.array(z.string()),
  /** This counts the answers that each stage has sent back since the person last wrote or resumed. */
  returns: z.partialRecord(Stage, z.number()),
  flags: z.array(Flag).optional(),
  gaveUp: z.string().optional(),
  /** The latest results of the goal's checks. */
  results: z.array(TreeResult).optional(),
  /** The model last did something, or the person last wrote or resumed, at this entry. */
  actedAt: z.number().optional(),
  /** The latest command of the model's that looked like a run of tests failed. */
  lastTestFailed: z.boolean().optional(),
  /** The latest refusal that no reviewer has withdrawn, and the tree that it was of. */
  refusal: z.object({ tree: z.string().optional(), findings: z.array(z.string()) }).optional(),
});
export type Proof = z.infer<typeof Proof>;
