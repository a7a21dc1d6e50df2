/**
 * This module builds a task's report. It uses only the status, the log and the diff, so it works for a pool's task too.
 */
import { descriptionAt } from '../journal/description.js';
import type { TaskEvent } from '../journal/events.js';
import type { TaskStatus } from '../journal/status.js';
import type { Account } from '../protocol/description.js';
import { messageOf } from '../protocol/errors.js';
import type { Evidence } from '../protocol/evidence.js';
import type { Visits } from '../protocol/network.js';
import type { RoundOutcome } from '../protocol/rounds.js';
import type { CheckResult, TaskResult } from '../protocol/task.js';
import { addUsage, NO_USAGE } from '../protocol/usage.js';
import { oneLine } from '../text/strings.js';
import { startOf, subjectOf } from '../text/subject.js';
import type { Change, Diff } from '../workspace/changes/index.js';
import { type FilePatch, patchesIn, withoutLines } from '../workspace/changes/patch.js';

const MOST = { moments: 200, points: 200, rounds: 1000, warnings: 10, answer: 600 };

type OfStatus =
  | 'id'
  | 'state'
  | 'reason'
  | 'message'
  | 'goal'
  | 'plan'
  | 'flags'
  | 'usage'
  | 'model'
  | 'branch'
  | 'pullRequest'
  | 'metric'
  | 'doing'
  | 'items'
  | 'item'
  | 'parent'
  | 'workedSeconds'
  | 'createdAt';

export interface Report
  extends Pick<TaskStatus, OfStatus>,
    Pick<TaskResult, 'answer' | 'lostWork' | 'commit' | 'winner' | 'proof'> {
  /** These are the person's amendments, and what they wrote after the goal. */
  messages: string[];
  /** This is the model's title of the whole change, or else one made from the goal. */
  title: string;
  /** This is the model's Markdown on the whole change, and on each follow-up that changed it. */
  description: string;
  followUps: Pick<Account, 'title' | 'text'>[];
  /** This is the repository's pull-request template. */
  template?: string;
  /** This includes the turns of the sub-tasks. */
  turns: number;
  subTasks: { count: number; turns: number };
  attempts: Pick<TaskStatus, 'id' | 'state' | 'reason' | 'turn' | 'flags' | 'metric'>[];
  evidence: Evidence;
  /** The commands of the task, and of its attempts, reached or were refused these hosts. */
  hosts: Visits;
  /** These are the checks whose latest run failed. */
  failing: CheckResult[];
  /** This is null if the changes cannot be worked out. A warning then says why. */
  files: (Change & Partial<FilePatch>)[] | null;
  warnings: string[];
  /** For a long task, only the first and the latest events are listed. */
  timeline: { at: string; turn: number; text: string; isBad: boolean }[];
  /** This says how each round came out. A long task lists only its latest rounds and those that were kept. */
  rounds: { round: number; outcome: RoundOutcome; why: string; value?: number; answer?: string }[];
  /** This is the running total at each turn. For a long task, evenly spaced turns are sampled. */
  spending: { turn: number; tokens: number; cost?: number }[];
}

export interface Reported {
  status(): TaskStatus | Promise<TaskStatus>;
  log(): Iterable<TaskEvent> | Promise<Iterable<TaskEvent>>;
  diff(): Promise<Diff>;
}

/** Says whether an event is good or bad news. An event that is neither gets no line in the timeline. */
function toneOf(event: TaskEvent): 'good' | 'bad' | undefined {
  switch (event.type) {
    case 'task':
    case 'message':
    case 'answer':
    case 'plan':
    case 'tick':
    case 'delegated':
    case 'attempt':
    case 'forked':
    case 'baseline':
    case 'compaction':
    case 'resumed':
      return 'good';
    case 'check':
      if (event.of === 'delivery' && event.passed) return undefined;
      return ['step', 'tick', 'metric', 'old_source'].includes(event.of) ? undefined : event.passed ? 'good' : 'bad';
    case 'item':
      if (['started', 'proved'].includes(event.event)) return undefined;
      return event.event === 'landed' || event.event === 'answered' ? 'good' : 'bad';
    case 'setup':
      return event.passed ? 'good' : 'bad';
    case 'round':
      return event.outcome === 'kept' ? 'good' : 'bad';
    case 'flags':
    case 'delivery':
    case 'old_source':
      return event.flags.length > 0 ? 'bad' : undefined;
    case 'review':
      return event.verdict === 'accepted' ? 'good' : 'bad';
    case 'stopped':
      return event.stoppedBy === 'success' || event.stoppedBy === 'model' ? 'good' : 'bad';
    case 'hold':
    case 'fallback':
      return 'bad';
    default:
      return undefined;
  }
}

function readLog(events: Iterable<TaskEvent>): Pick<
  Report,
  'messages' | 'warnings' | 'timeline' | 'spending' | 'rounds' | 'subTasks'
> & {
  lastEnding?: Extract<TaskEvent, { type: 'stopped' }>;
  runs: Record<'baseline' | 'goal', Map<string, CheckResult & Pick<NonNullable<Evidence['cleanRoom']>, 'counts'>>>;
} {
  const read: ReturnType<typeof readLog> = {
    messages: [],
    warnings: [],
    timeline: [],
    spending: [],
    rounds: [],
    subTasks: { count: 0, turns: 0 },
    runs: { baseline: new Map(), goal: new Map() },
  };
  let turn = 0;
  let spent = NO_USAGE;
  /** For a ratchet, this holds the runs of the checks on its best state. */
  let atBest: typeof read.runs.goal | undefined;
  for (const event of events) {
    if (!('at' in event)) continue;
    // The spending and the timeline before a fork belong to the source task.
    if (event.type === 'forked') {
      spent = NO_USAGE;
      read.spending = [];
      read.timeline = [];
      read.warnings = [];
      read.subTasks = { count: 0, turns: 0 };
    }
    if (event.type === 'baseline') atBest ??= new Map(read.runs.baseline);
    if (event.type === 'round') {
      const { round, outcome, why, measure, proven } = event;
      read.rounds.push({
        round,
        outcome,
        why,
        value: measure?.value,
        answer: proven && startOf(proven.answer, MOST.answer),
      });
      if (event.outcome === 'kept') atBest = read.runs.goal;
      if (atBest) read.runs.goal = new Map(atBest);
    }
    if (event.type === 'message' || event.type === 'answer') read.messages.push(event.text);
    if (event.type === 'stopped') read.lastEnding = event;
    if (event.type === 'delegated') read.subTasks.count++;
    if (event.type === 'action') read.subTasks.turns += event.spent?.turns ?? 0;
    if (event.type === 'warning') read.warnings.push(event.message);
    if (event.type === 'check' && (event.of === 'baseline' || event.of === 'goal'))
      read.runs[event.of].set(event.command, event);
    if (event.type === 'turn' || event.type === 'compaction') spent = addUsage(spent, event.usage);
    if (event.type === 'action' && event.spent) spent = addUsage(spent, event.spent.usage);
    // The final total also includes the reviewer's usage, which no event reports.
    if (event.type === 'stopped') spent = event.usage;
    if (event.type === 'turn') turn = event.turn;
    if (turn > 0) read.spending[turn - 1] = { turn, tokens: spent.inputTokens + spent.outputTokens, cost: spent.cost };
    // A ratchet's round has one line, which says how it came out.
    const tone =
      atBest && ['check', 'flags', 'delivery', 'review', 'plan', 'tick'].includes(event.type)
        ? undefined
        : toneOf(event);
    if (tone)
      read.timeline.push({
        at: new Date(event.at).toISOString(),
        turn,
        text: oneLine(event.display, 100),
        isBad: tone === 'bad',
      });
  }
  return read;
}

async function filesOf(task: Reported, warnings: string[]): Promise<Report['files']> {
  try {
    const { files, patch, notes = [] } = await task.diff();
    const patches = new Map(patchesIn(patch).map((each) => [each.path, each]));
    warnings.push(...notes);
    return files.map((file) => {
      const patch = patches.get(file.path);
      return { ...file, ...patch, ...(patch && file.private && { text: withoutLines(patch.text) }) };
    });
  } catch (error) {
    warnings.push(messageOf(error));
    return null;
  }
}

const isOver = (result: TaskResult | undefined): boolean => result !== undefined && result.stoppedBy !== 'needs_input';

export async function reportOf(task: Reported): Promise<Report> {
  const status = await task.status();
  const {
    id,
    state,
    reason,
    message,
    goal,
    plan,
    flags,
    usage,
    model,
    branch,
    doing,
    workedSeconds,
    createdAt,
    result,
  } = status;
  const { runs, timeline, spending, messages, warnings, rounds, subTasks, lastEnding } = readLog(await task.log());
  const described = lastEnding && descriptionAt(lastEnding, goal);
  // A sub-task's turns are in the log only once it has reported.
  const atWork = status.attempts || status.items ? [] : status.subTasks.filter(({ result }) => !isOver(result));
  subTasks.turns += atWork.reduce((sum, { turn }) => sum + turn, 0);
  const files = await filesOf(task, warnings);
  for (const { output = '', ...run } of status.atTip ?? [])
    runs.goal.set(run.command, { ...run, output, exitCode: null });
  const commands = status.checks ?? [...runs.goal.keys()];
  const outcomeOf = (when: keyof typeof runs, command: string) => {
    const run = runs[when].get(command);
    return run && { passed: run.passed, counts: run.counts };
  };
  const hostsThatWere = (kind: keyof Visits): string[] => [
    ...new Set([status, ...status.subTasks].flatMap(({ hosts }) => hosts?.[kind] ?? [])),
  ];
  const step = Math.ceil(spending.length / MOST.points);
  return {
    ...{ id, state, reason, message, goal, messages, plan, doing, flags, files, branch },
    ...{ usage, model, workedSeconds, createdAt, turns: status.turn + subTasks.turns, subTasks },
    pullRequest: status.pullRequest,
    title: described?.title ?? subjectOf(goal),
    description: described?.text ?? '',
    followUps: (described?.followUps ?? []).map(({ title, text }) => ({ title, text })),
    answer: result?.answer ?? '',
    proof: result?.proof,
    lostWork: result?.lostWork,
    commit: result?.commit,
    winner: result?.winner,
    attempts: (status.attempts ? status.subTasks : []).map(({ id, state, reason, turn, flags, metric }) => ({
      id,
      state,
      reason,
      turn,
      flags,
      metric,
    })),
    metric: status.metric,
    items: status.items,
    item: status.item,
    parent: status.parent,
    hosts: { reached: hostsThatWere('reached'), refused: hostsThatWere('refused') },
    rounds: rounds.filter(({ outcome }, at) => outcome === 'kept' || at >= rounds.length - MOST.rounds),
    evidence: {
      steps: [],
      ...result?.evidence,
      checks: commands.map((command) => ({
        command,
        before: outcomeOf('baseline', command),
        after: outcomeOf('goal', command),
      })),
    },
    failing: commands.flatMap((each) => {
      const { command = '', passed = true, exitCode = null, output = '' } = runs.goal.get(each) ?? {};
      return passed ? [] : { command, passed, exitCode, output };
    }),
    warnings: [...new Set(warnings)].slice(-MOST.warnings),
    timeline: timeline.filter((_, at) => at < MOST.moments / 4 || at >= timeline.length - (MOST.moments * 3) / 4),
    spending: spending.filter((_, at) => (spending.length - 1 - at) % step === 0),
  };
}
