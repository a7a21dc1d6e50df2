/** This is the part of the fold that gathers evidence. */
import { fingerprint } from '../os/hash.js';
import type { Evidence, Proof } from '../protocol/evidence.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import type { TaskState } from '../protocol/state.js';
import type { Step } from '../protocol/task.js';
import { revised } from './revision.js';

export const NO_PROOF: Proof = { before: {}, fresh: [], steps: [], returns: {} };

/** These results are of one tree, and say nothing of the next. */
const UNPROVED: Partial<Proof> = {
  tree: undefined,
  delivered: undefined,
  cleanRoom: undefined,
  oldSource: undefined,
  review: undefined,
};

const KEPT_RESULTS = 20;
const TEST_COMMAND = /test|spec\b/i;
/** These only look, though they may be given the folder of tests. A search that finds nothing is no failed test. */
const ONLY_LOOKS = /^(?:cd \S+ && )?(?:[ef]?grep|rg|ls|cat|sed|head|tail|find|diff|git|test|\[) [^;&]*$/;
const CHANGES_NOTHING = ['read', 'plan', 'finish_step', 'give_up', 'ask_user'];

/** Gives the evidence of an answer whose checks have passed, while the rest of its proof waits for a person. */
export function evidenceSoFar({ proof = NO_PROOF, answering }: TaskState): Evidence | undefined {
  const { before, tree, delivered, cleanRoom, oldSource, holdout, review, steps } = proof;
  if (!answering || !tree) return undefined;
  const checks = Object.entries(before).map(([command, run]) => ({ command, before: run, after: { passed: true } }));
  return { checks, tree, delivered, cleanRoom, oldSource, holdout, review, steps };
}

export function proofAfter(state: TaskState, entry: Entry): Partial<Proof> | undefined {
  const proof = state.proof ?? NO_PROOF;
  switch (entry.type) {
    case 'action':
      return CHANGES_NOTHING.includes(entry.name) ? undefined : acted(entry);
    case 'check':
      return { ...checked(proof, entry), ...withResult(proof, entry) };
    case 'plan':
      return state.planned ? { steps: revised(proof.steps, state.plan, entry.steps) } : undefined;
    case 'candidate':
      return { ...UNPROVED, tree: entry.tree };
    case 'flags':
      return { flags: entry.flags, cleanRoom: undefined, review: undefined };
    case 'delivery':
      return { delivered: entry.run, flags: [...entry.flags, ...(proof.flags ?? [])] };
    case 'old_source':
      return { oldSource: entry.run, flags: [...entry.flags, ...(proof.flags ?? [])] };
    case 'review': {
      const { verdict, findings, model, why, unread, tree } = entry;
      const refusal = { accepted: undefined, refused: { tree, findings }, none: proof.refusal }[verdict];
      return { review: { verdict, findings, model, why, unread }, refusal };
    }
    case 'nudge':
      return (
        entry.objection && {
          returns: { ...proof.returns, [entry.objection]: (proof.returns[entry.objection] ?? 0) + 1 },
        }
      );
    case 'round':
      return {
        returns: {},
        steps: [],
        ...UNPROVED,
        holdout: undefined,
        refusal: undefined,
        ...(entry.outcome !== 'kept' && { flags: undefined }),
      };
    case 'gave_up':
      return { gaveUp: entry.reason };
    case 'message':
    case 'forked':
      return state.proof && { gaveUp: undefined, returns: {}, actedAt: entry.seq };
    case 'resumed':
      return state.proof && { actedAt: entry.seq, ...(state.result && { gaveUp: undefined, returns: {} }) };
    case 'answer':
      return { actedAt: entry.seq };
    default:
      return undefined;
  }
}

function acted({ name, subject, status, seq }: EntryOf<'action'>): Partial<Proof> {
  const ranTests = name === 'bash' && TEST_COMMAND.test(subject) && !ONLY_LOOKS.test(subject);
  return { fresh: [], actedAt: seq, ...(ranTests && { lastTestFailed: status === 'error' }) };
}

function withResult({ results = [], actedAt }: Proof, entry: EntryOf<'check'>): Partial<Proof> | undefined {
  const { of, tree, command, passed, counts, at } = entry;
  if (!tree || (of !== 'goal' && of !== 'baseline')) return undefined;
  const check = fingerprint(command);
  const others = results.filter((each) => each.tree !== tree || each.check !== check || each.passed !== passed);
  const result = { tree, check, passed, hadFailedTests: !!counts?.failed, at, actedAt };
  return { results: [...others, result].slice(-KEPT_RESULTS) };
}

function checked(proof: Proof, { of, command, passed, counts }: EntryOf<'check'>): Partial<Proof> | undefined {
  if (of === 'baseline') return { before: { ...proof.before, [command]: { passed, counts } } };
  if (['metric', 'best', 'delivery', 'old_source'].includes(of)) return undefined;
  if (of === 'clean_room') return { cleanRoom: { passed, counts } };
  if (of === 'holdout') return { holdout: { passed, counts, tries: (proof.holdout?.tries ?? 0) + 1 } };
  return proof.fresh.includes(command) ? undefined : { fresh: [...proof.fresh, command] };
}

/** Any later run of a ticked step's check says whether the tick still holds. */
export function withLapses({ plan }: TaskState, { of, command, passed, seq }: EntryOf<'check'>): Partial<TaskState> {
  const flips = ({ tick, check, lapsed = false }: Step): boolean => !!tick && check === command && lapsed === passed;
  if (of === 'clean_room' || of === 'holdout' || !plan.some(flips)) return {};
  return { plan: plan.map((step) => (flips(step) ? { ...step, lapsed: !passed || undefined } : step)), planSeq: seq };
}
