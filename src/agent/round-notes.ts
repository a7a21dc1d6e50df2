/**
 * The notes that a round leaves for the next, which starts with a fresh context.
 * They are made from the journal, so they cost no model call.
 */
import { TASKS_IN_WORKSPACE } from '../config/paths.js';
import { metricOf } from '../config/task-settings.js';
import { type Past, pastOf } from '../journal/past.js';
import { targetOf } from '../journal/rounds.js';
import type { StoredTask } from '../journal/task.js';
import { BYTES_PER_TOKEN } from '../model/meter.js';
import { flagLine } from '../protocol/flags.js';
import { keys } from '../protocol/keys.js';
import { bulleted } from '../protocol/report.js';
import { fateOf, figure, withUnit } from '../protocol/rounds.js';
import { clip, counted, labelOf, oneLine, someOf } from '../text/strings.js';
import { withinBudget } from './summary.js';

const SHOWN = { rounds: 8, tries: 20, actions: 8, files: 8, objections: 4, answer: 600, output: 600 };
/**
 * These actions are left out of the notes, since a model that is shown a failed plan's checks copies them,
 * right or wrong.
 */
const PLAN_TOOLS = ['plan', 'finish_step'];
/** The shares of the window that the notes and the person's messages may take. */
const SHARE = { notes: 0.15, messages: 0.2 };

export const roundsFile = ({ settings }: StoredTask): string => `${TASKS_IN_WORKSPACE}/${settings.id}/rounds.md`;

/**
 * Makes the notes on the current round. A round that failed says little about itself, so its last actions are listed.
 */
export function notesOf({ journal, state, settings }: StoredTask, files: string[], hasFailed: boolean): string {
  const since = journal.last('round_started')?.seq ?? 0;
  const entries = journal.entries.filter(({ seq }) => seq > since);
  const [answer = ''] = entries
    .flatMap((entry) => (entry.type === 'turn' && entry.reply.calls.length === 0 && entry.reply.text.trim()) || [])
    .slice(-1);
  const actions = entries.flatMap((entry) =>
    entry.type === 'action' && !entry.parent && !PLAN_TOOLS.includes(entry.name)
      ? oneLine(labelOf(entry), 120) + (entry.status === 'error' ? ` (failed: ${oneLine(entry.output, 160)})` : '')
      : [],
  );
  const checks = entries.flatMap((entry) =>
    entry.type === 'check' && ['goal', 'protect', 'delivery', 'clean_room'].includes(entry.of) ? entry : [],
  );
  const failed = checks.find(({ turn, passed }) => turn === checks.at(-1)?.turn && !passed);
  const objections = [
    ...(journal.get('flags', keys.stage(state.turn, 'flags'))?.flags.map(flagLine) ?? []),
    ...(journal.get('review', keys.stage(state.turn, 'review'))?.findings ?? []),
  ];
  const done = state.plan.filter(({ tick }) => tick).map(({ title }) => title);
  return [
    answer && `It said: ${oneLine(answer, SHOWN.answer)}`,
    `It changed ${files.length > 0 ? someOf(files, SHOWN.files) : 'nothing'}.`,
    !metricOf(settings) && done.length > 0 && `It ticked: ${someOf(done, SHOWN.files)}`,
    hasFailed && actions.length > 0 && `Its last actions:\n${bulleted([...new Set(actions)].slice(-SHOWN.actions))}`,
    failed && `This check failed: ${oneLine(failed.command, 200)}\n${clip(failed.output, SHOWN.output)}`,
    objections.length > 0 && bulleted(objections.slice(0, SHOWN.objections).map((each) => oneLine(each, 300))),
  ]
    .filter(Boolean)
    .join('\n');
}

export const roundInWords = (round: Past['rounds'][number]): string =>
  `## Round ${round.round} ${fateOf(round)}: ${round.why}\n${round.notes}`;

/** Tells the model how the metric is judged, and where it stands. */
function ratchetRules({ settings, state }: StoredTask): string | undefined {
  const { start, best } = state.rounds ?? {};
  if (!start || !best) return undefined;
  const target = targetOf(settings, start);
  const shown = (value: number): string => withUnit(value, start.readAs?.unit);
  const facts = [
    `It is now ${shown(best.value)}`,
    best.noise > 0 && `with a noise of ${figure(best.noise)}`,
    best.round > 0 && `and was ${shown(best.start ?? start.value)} at the start`,
  ];
  return [
    `The metric, which must go ${settings.minimize ? 'down' : 'up'}, is measured by: ${metricOf(settings)}`,
    settings.metricPattern && `It is the first group of this pattern in the output: ${settings.metricPattern}`,
    `${facts.filter(Boolean).join(', ')}.${target === undefined ? '' : ` The target is ${shown(target)}.`}`,
    best.checksPass
      ? 'Make one improvement, then give your final answer: what you changed, and why, in a sentence or two.'
      : 'The checks fail as things stand. Make them pass first, then give your final answer.',
    'The work is then measured beside the files as they are now, without what you leave in /tmp or the home. It is kept only if the checks pass and the metric is better by more than its noise. Otherwise the files go back to how they are now.',
    'Leave the metric, its scripts and its inputs as they are. Do not commit.',
  ]
    .filter(Boolean)
    .join('\n');
}

/** Once half of the patience is spent, the model is shown all that has led nowhere, and is asked to change course. */
function plateau({ settings, state }: StoredTask, rounds: Past['rounds']): string | undefined {
  const { dry = 0, best } = state.rounds ?? {};
  if (!best || dry < Math.max(1, Math.floor(settings.patience / 2))) return undefined;
  const tried = rounds
    .slice(-Math.min(dry, SHOWN.tries))
    .map(
      ({ round, why, notes }) =>
        `Round ${round}: ${oneLine(notes.split('\n').slice(0, 2).join(' '), 200)} (${oneLine(why, 80)})`,
    );
  return [
    '# Try a different approach',
    `The last ${counted(dry, 'round')} brought no gain, and the task stops after ${settings.patience} in a row. This has been tried:`,
    bulleted(tried),
    'Do not try another variation of these. Find out first where the metric really comes from, as with a profile, and then change something else: the algorithm, the data structure, or another part of the program.',
  ].join('\n');
}

/** Gives the part of the first message that is about rounds, if the task has any. */
export function roundBrief(task: StoredTask): string | undefined {
  const { settings, state } = task;
  if (!state.rounds) return undefined;
  const { rounds, said } = pastOf(task);
  const windowBytes = settings.contextTokens * BYTES_PER_TOKEN;
  const earlier = said
    .filter(({ seq }) => seq < state.contextFrom)
    .map(({ text, isReturn }) => `${isReturn ? 'The work was sent back' : 'The person wrote'}:\n${text}`);
  let bytesLeft = windowBytes * SHARE.notes;
  const latest = rounds
    .slice(-SHOWN.rounds)
    .map((round) => clip(roundInWords(round), windowBytes * SHARE.notes))
    .reverse()
    .filter((notes, index) => {
      bytesLeft -= notes.length;
      return bytesLeft >= 0 || index === 0;
    })
    .reverse();
  return [
    ...withinBudget(earlier, windowBytes * SHARE.messages),
    `# Round ${state.rounds.number}`,
    ratchetRules(task) ??
      'An earlier try at this goal failed, and you take over. Its changes are still in the files, so look at them first. Do not repeat what did not work.',
    latest.length > 0 &&
      `# Notes on earlier rounds${latest.length < rounds.length ? `\nAll of them are in ${roundsFile(task)}.` : ''}`,
    ...latest,
    plateau(task, rounds),
  ]
    .filter(Boolean)
    .join('\n\n');
}
