/** The control state is a pure fold over the journal's entries, so it cannot disagree with them. */

import type { Entry, EntryOf } from '../protocol/journal.js';
import { MAX_TITLE } from '../protocol/plan.js';
import type { TaskState } from '../protocol/state.js';
import { addUsage, NO_USAGE } from '../protocol/usage.js';
import { oneLine, withoutThread } from '../text/strings.js';
import { withItem } from './items.js';
import { NO_PROOF, proofAfter, withLapses } from './proof.js';
import { withAction } from './repeats.js';
import { roundsAfter } from './rounds.js';
import { watchAfter } from './watch.js';

const NOT_SENT_BACK = { idle: 0, futile: 0, fingerprint: 0 };
const LATEST = 20;
const GUIDED = 100;
export const PAST_ENTRY_TYPES = new Set<Entry['type']>(['task', 'message', 'answer', 'round']);

export const EMPTY_STATE: TaskState = {
  seq: 0,
  at: 0,
  createdAt: 0,
  turn: 0,
  messageTurn: 0,
  unanswered: 0,
  answering: false,
  plan: [],
  planSeq: 0,
  planned: false,
  usage: NO_USAGE,
  workedMs: 0,
  recent: [],
  sentBack: NOT_SENT_BACK,
  contextFrom: 0,
  contextTokens: 0,
  compactRequested: false,
  resumption: 0,
  jobs: 0,
  unknown: [],
  snapshots: { steps: {} },
  children: {},
  subTasks: [],
  subTurns: 0,
};

export function workedMs(state: TaskState, now: number): number {
  const working = state.at > 0 && !state.hold && !state.result;
  return state.workedMs + (working ? Math.max(0, now - state.at) : 0);
}

export function fold(state: TaskState, entry: Entry): TaskState {
  if (entry.type === 'checkpoint') return { ...entry.state, seq: entry.seq };
  // Work for a turn that we have not seen means that the turn's line is damaged. Its number must not be used again.
  const skipped = 'turn' in entry && entry.type !== 'turn' && entry.turn > state.turn;
  const before = skipped ? { ...state, turn: entry.turn, unanswered: 0, answering: false } : state;
  const proved = proofAfter(before, entry);
  const proof = proved && { proof: { ...(state.proof ?? NO_PROOF), ...proved } };
  const rounds = roundsAfter(before, entry);
  const watch = watchAfter(before, entry);
  return {
    ...before,
    ...change(before, entry),
    ...proof,
    ...(rounds && { rounds }),
    ...(watch && { watch }),
    ...(PAST_ENTRY_TYPES.has(entry.type) && { pastSeq: entry.seq }),
    seq: entry.seq,
    at: entry.at,
    workedMs: entry.type === 'forked' ? 0 : workedMs(state, entry.at - (entry.asleepMs ?? 0)),
  };
}

function change(state: TaskState, entry: Exclude<Entry, { type: 'checkpoint' }>): Partial<TaskState> {
  switch (entry.type) {
    case 'task':
      return {
        createdAt: entry.at,
        plan: [{ title: oneLine(withoutThread(entry.goal), MAX_TITLE) }],
        planSeq: entry.seq,
      };
    case 'opened':
      return { owner: entry.run, inode: state.inode ?? entry.inode };
    case 'warning':
      return entry.toModel ? { answering: false, inode: entry.inode ?? state.inode } : {};
    case 'message':
      return {
        ...(entry.amendment
          ? { amended: { count: entry.amendment, turn: state.turn, isAfterEnding: state.result && true } }
          : { messageTurn: state.turn, subTurns: 0 }),
        // Work that is sent back has had no word from the person, so the turns so far still count.
        ...(entry.isReturn && { subTurns: state.subTurns + state.turn - state.messageTurn }),
        ...(!entry.amendment && !entry.isReturn && atLastWord(state)),
        ...(state.working && { asideTurn: state.turn + 1 }),
        answering: false,
        recent: [],
        sentBack: NOT_SENT_BACK,
      };
    case 'answer':
      return { hold: undefined };
    case 'turn':
      return {
        turn: entry.turn,
        unanswered: entry.reply.calls.length,
        answering: entry.reply.calls.length === 0,
        working: entry.reply.calls.length > 0,
        usage: addUsage(state.usage, entry.usage),
        contextTokens: entry.context.tokens,
        waiting: undefined,
        failing: undefined,
        outage: entry.fallback ? state.outage : undefined,
      };
    case 'action':
      return {
        ...(!entry.parent && answered(state, entry)),
        ...subTaskEnded(state, entry),
        ...(entry.guidance && {
          guided: [...(state.guided ?? []), ...entry.guidance.map(({ path }) => path)].slice(-GUIDED),
        }),
        ...(entry.deed !== undefined && { unknown: [...state.unknown, entry.deed].slice(-LATEST) }),
      };
    case 'decision':
      return state.hold?.action === entry.action ? { hold: undefined } : {};
    case 'snapshot': {
      const { of, tree, skipped } = entry;
      const taken =
        typeof of === 'number'
          ? { steps: { ...state.snapshots.steps, ...(tree && { [of]: tree }) } }
          : { [of]: tree, skipped };
      return { snapshots: { ...state.snapshots, ...taken } };
    }
    case 'job':
      return { jobs: entry.job };
    case 'delegated':
      return {
        children: { ...state.children, [entry.action]: entry.task },
        subTasks: [...state.subTasks, entry.task].slice(-LATEST),
      };
    case 'attempt':
      return {
        children: { ...state.children, [entry.task]: entry.task },
        subTasks: [...new Set([...state.subTasks, entry.task])],
        ...(entry.usage && { attemptUsage: { ...state.attemptUsage, [entry.task]: entry.usage } }),
      };
    case 'item':
      return withItem(state, entry);
    case 'tip':
      return { tip: entry.commit };
    case 'forked': {
      const { usage, snapshots, children, subTasks, subTurns } = EMPTY_STATE;
      return {
        ...reopened(state, entry.seq),
        ...{ usage, snapshots, children, subTasks, subTurns, createdAt: entry.at, messageTurn: state.turn },
        ...{
          owner: undefined,
          inode: undefined,
          setUpAt: undefined,
          watch: undefined,
          asideTurn: undefined,
          answering: false,
          working: false,
        },
        ...{ hold: undefined, waiting: undefined, failing: undefined, outage: undefined },
      };
    }
    case 'plan':
      return { plan: entry.steps, planSeq: entry.seq, planned: true };
    case 'tick':
      return {
        plan: state.plan.map((step, index) => (index + 1 === entry.step ? { ...step, tick: entry.by } : step)),
        planSeq: entry.seq,
        sentBack: NOT_SENT_BACK,
      };
    case 'nudge': {
      if (entry.cause === 'repetition') return {};
      const { idle, futile, fingerprint } = state.sentBack;
      const same = fingerprint === entry.fingerprint;
      const sentBack = { idle: idle + 1, futile: same ? futile + 1 : 1, fingerprint: entry.fingerprint };
      return { answering: false, working: true, sentBack };
    }
    case 'compact_requested':
      return { compactRequested: entry.pending };
    case 'compaction':
      return {
        contextFrom: entry.keepFrom,
        contextTokens: entry.tokens.after,
        compactRequested: false,
        failing: undefined,
        usage: addUsage(state.usage, entry.usage),
      };
    case 'learned':
      return {
        [entry.reviewer ? 'learnedOfReviewer' : entry.fallback ? 'learnedOfFallback' : 'learned']: {
          from: entry.from,
          quirks: entry.quirks,
          window: entry.window,
        },
      };
    case 'failure': {
      const { kind, usage = NO_USAGE } = entry;
      const count = state.failing?.kind === kind ? state.failing.count + 1 : 1;
      const heard = state.failing?.heard || kind !== 'unreachable';
      return { usage: addUsage(state.usage, usage), failing: { kind, count, heard } };
    }
    case 'fallback':
      return { outage: { message: entry.message, until: entry.until, count: entry.count } };
    case 'waiting':
      return { waiting: { message: entry.message, until: entry.until, failures: entry.failures } };
    case 'hold':
      return {
        hold: { reason: entry.reason, message: entry.message, action: entry.action, approval: entry.approval },
        waiting: undefined,
      };
    case 'resumed':
      return {
        hold: undefined,
        waiting: undefined,
        failing: undefined,
        outage: undefined,
        ...(state.result && reopened(state, entry.seq)),
        ...(entry.key === undefined ? followedUp(state) : state.result && atLastWord(state)),
      };
    case 'result': {
      const { type, seq, at, key, ...result } = entry;
      return {
        result,
        hold: undefined,
        waiting: undefined,
        unanswered: 0,
        answering: false,
        working: false,
        asideTurn: undefined,
      };
    }
    case 'check':
      return withLapses(state, entry);
    case 'review_turn':
      return { usage: addUsage(state.usage, entry.usage ?? NO_USAGE), waiting: undefined, failing: undefined };
    case 'review':
      return { waiting: undefined, failing: undefined };
    case 'spent':
      return { usage: addUsage(state.usage, entry.usage) };
    case 'setup':
      return entry.passed ? { setUpAt: entry.at } : {};
    case 'round':
      return { answering: false, working: false, asideTurn: undefined, recent: [], sentBack: NOT_SENT_BACK };
    case 'round_started':
      return entry.fresh
        ? {
            contextFrom: entry.seq,
            guided: undefined,
            plan: [{ title: entry.title }],
            planned: false,
            planSeq: entry.seq,
          }
        : {};
    case 'github':
    case 'listed':
    case 'baseline':
    case 'pair':
    case 'measured':
    case 'settled':
    case 'candidate':
    case 'flags':
    case 'delivery':
    case 'old_source':
    case 'gave_up':
    case 'note':
    case 'masked':
    case 'started':
    case 'intent':
    case 'observation':
    case 'checking':
    case 'notified':
      return {};
  }
}

const atLastWord = ({ usage, workedMs }: TaskState): Partial<TaskState> => ({ atLastWord: { usage, workedMs } });

function answered({ unanswered, recent, sentBack }: TaskState, { fingerprint }: EntryOf<'action'>): Partial<TaskState> {
  return {
    unanswered: Math.max(0, unanswered - 1),
    recent: withAction(recent, fingerprint, unanswered === 1),
    sentBack: recent.includes(fingerprint) ? sentBack : { ...sentBack, idle: 0 },
  };
}

function subTaskEnded(state: TaskState, { key = '', spent }: EntryOf<'action'>): Partial<TaskState> {
  const { [key]: ended, ...children } = state.children;
  if (!ended) return {};
  return {
    children,
    subTurns: state.subTurns + (spent?.turns ?? 0),
    usage: addUsage(state.usage, spent?.usage ?? NO_USAGE),
  };
}

/** A follow-up goes to the winning attempt alone. */
function followedUp({ result, subTasks }: TaskState): Partial<TaskState> {
  const winner = result?.winner;
  return winner ? { children: { [winner]: winner }, losers: subTasks.filter((id) => id !== winner) } : {};
}

function reopened(state: TaskState, seq: number): Partial<TaskState> {
  const fresh = {
    result: undefined,
    resumption: state.resumption + 1,
    usageAtFirstEnd: state.usageAtFirstEnd ?? state.usage,
    recent: [],
    sentBack: NOT_SENT_BACK,
  };
  // Where the goal is the one step, it is open again until the next answer.
  return state.planned ? fresh : { ...fresh, plan: state.plan.map(({ title }) => ({ title })), planSeq: seq };
}
