/**
 * The notes that a round leaves for the next, which starts with a fresh context.
 * They are made from the journal, so they cost no model call.
 */
import { TASKS_IN_WORKSPACE } from '../config/paths.js';
import { metricOf } from '../config/task-settings.js';
import { type Past, pastOf } from '../journal/past.js';
import type { StoredTask } from '../journal/task.js';
import { BYTES_PER_TOKEN } from '../model/meter.js';
import { flagLine } from '../protocol/flags.js';
import { keys } from '../protocol/keys.js';
import { bulleted } from '../protocol/report.js';
import { fateOf, figure } from '../protocol/rounds.js';
import { clip, labelOf, oneLine, someOf } from '../text/strings.js';
import { withinBudget } from './summary.js';

const SHOWN = { rounds: 8, actions: 8, files: 8, objections: 4, answer: 600, output: 600 };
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
  const { minimize, target } = settings;
  const { start, best } = state.rounds ?? {};
  if (!start || !best) return undefined;
  const facts = [
    `It is now ${figure(best.value)}`,
    best.noise > 0 && `with a noise of ${figure(best.noise)}`,
    best.round > 0 && `and was ${figure(start.value)} at the start`,
  ];
  return [
    `The metric, which must go ${minimize ? 'down' : 'up'}, is the last number that this prints: ${metricOf(settings)}`,
    `${facts.filter(Boolean).join(', ')}.${target === undefined ? '' : ` The target is ${target}.`}`,
    best.checksPass
      ? 'Make one improvement, then give your final answer: what you changed, and why, in a sentence or two.'
      : 'The checks fail as things stand. Make them pass first, then give your final answer.',
    'The work is then measured. It is kept only if the checks pass and the metric is better by more than its noise. Otherwise the files go back to how they are now.',
    'Leave the metric, its scripts and its inputs as they are. Do not commit.',
  ].join('\n');
}

/** Gives the part of the first message that is about rounds, if the task has any. */
export function roundBrief(task: StoredTask): string | undefined {
  const { settings, state } = task;
  if (!state.rounds) return undefined;
  const { rounds, said } = pastOf(task);
  const windowBytes = settings.contextTokens * BYTES_PER_TOKEN;
  const earlier = said.filter(({ seq }) => seq < state.contextFrom).map(({ text }) => text);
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
    ...withinBudget(earlier, windowBytes * SHARE.messages).map((text) => `The person wrote:\n${text}`),
    `# Round ${state.rounds.number}`,
    ratchetRules(task) ??
      'An earlier try at this goal failed, and you take over. Its changes are still in the files, so look at them first. Do not repeat what did not work.',
    latest.length > 0 &&
      `# Notes on earlier rounds${latest.length < rounds.length ? `\nAll of them are in ${roundsFile(task)}.` : ''}`,
    ...latest,
  ]
    .filter(Boolean)
    .join('\n\n');
}
