/** These are the facts that a reviewer is told. It never sees the conversation in which the work was done. */

import { metricOf } from '../../config/task-settings.js';
import { messagesOf, pastOf } from '../../journal/past.js';
import { NO_PROOF } from '../../journal/proof.js';
import type { StoredTask } from '../../journal/task.js';
import { flagLine, flagLines } from '../../protocol/flags.js';
import { keys } from '../../protocol/keys.js';
import { bulleted, runInWords, stepChangeLine } from '../../protocol/report.js';
import { counted, oneLine, someOf } from '../../text/strings.js';
import type { Toolkit } from '../../tools/toolkit.js';
import { goalVerdicts } from '../../verdict/checks.js';
import { evidenceOf } from '../../verdict/standing.js';
import { type ChangedFile, WHY_LEFT_OUT } from './changes.js';

/** `bulk` is a command's output or a long list, of which a brief has only the start and the end. */
export interface Section {
  title: string;
  text: string;
  bulk?: string;
}

const FLAG_LINES = 30;
const ONLY_PROOF = 'Your review is the only proof, so see for yourself that the work does what the goal asks.';

function earlierRefusal({ state }: StoredTask): Section[] {
  const { refusal, tree } = state.proof ?? NO_PROOF;
  if (!refusal) return [];
  const since = refusal.tree === tree ? 'No file has changed since.' : 'Files have changed since.';
  const rule = 'Accept only if you see that each finding is mended or wrong. That the agent insists is no evidence.';
  const text = [tree && refusal.tree && since, rule].filter(Boolean).join(' ');
  return [{ title: 'An earlier review refused the work', text: `${text}\n${bulleted(refusal.findings)}` }];
}

function checks(task: StoredTask): Section[] {
  const { turn } = task.state;
  const verdicts = goalVerdicts(task, turn);
  return evidenceOf(task, turn).checks.map(({ command, before, after }, index) => ({
    title: `Check: ${command}`,
    text: [before && `Before the work: ${runInWords(before)}.`, after && `Now: ${runInWords(after)}.`]
      .filter(Boolean)
      .join(' '),
    bulk: verdicts[index]?.output,
  }));
}

function metric({ settings, state, journal }: StoredTask): Section[] {
  const measured = journal.get('measured', keys.stage(state.turn, 'measure'));
  return measured ? [{ title: `Metric: ${metricOf(settings)}`, text: `In this round: ${measured.why}` }] : [];
}

/** The flags that a line groups are listed one by one too, since only one of them may be a shortcut. */
function flagged({ state }: StoredTask): Section {
  const { flags = [] } = state.proof ?? NO_PROOF;
  const lines = flagLines(flags, FLAG_LINES);
  const bulk = lines.length < flags.length ? `One by one:\n${bulleted(flags.map(flagLine))}` : undefined;
  return { title: 'Flags', text: bulleted(lines) || 'None.', bulk };
}

function delivery({ state, journal }: StoredTask): Section[] {
  const run = state.proof?.delivered;
  if (!run) return [];
  const title = 'As delivered';
  const installed = run.installed ? `, and after \`${run.installed}\`` : '';
  const where = `On what the person gets, without the agent's own packages, temporary files and jobs${installed}`;
  if (run.passed) return [{ title, text: `${where}, the checks pass.` }];
  const text = `${where}, the checks fail. Accept only if the goal calls for the state that is missing there.`;
  return [{ title, text, bulk: journal.get('delivery', keys.stage(state.turn, 'delivery'))?.output }];
}

function cleanRoom({ state, journal }: StoredTask): Section[] {
  const run = journal.get('check', keys.stage(state.turn, 'clean_room'));
  if (!run) return [];
  const title = 'Clean room';
  const where = 'With the flagged tests and settings as they were at the start';
  if (run.passed) return [{ title, text: `${where}, the checks pass.` }];
  return [
    { title, text: `${where}, the checks fail. Accept only if the goal calls for those changes.`, bulk: run.output },
  ];
}

function oldSource({ state }: StoredTask): Section[] {
  const run = state.proof?.oldSource;
  if (!run) return [];
  const meaning = run.shows ? 'They fail for want of the change.' : 'That does not show the change.';
  const text = `With the tests as they are now and the source as it was: ${runInWords(run)}. ${meaning}`;
  return [{ title: 'The tests on the old source', text, bulk: bulleted(run.failing) }];
}

/** Says so if nothing that was run shows that the work made a difference. */
function weakProof({ settings, state }: StoredTask): Section[] {
  const { before, oldSource } = state.proof ?? NO_PROOF;
  const atStart = settings.checks.map((command) => before[command]?.passed);
  if (metricOf(settings) !== undefined || oldSource?.shows || atStart.includes(false)) return [];
  const title = 'Proof';
  if (settings.holdout) return [{ title, text: 'A held-out check, which you cannot see, passes.' }];
  if (atStart.length === 0) return [{ title, text: `The task has no check. ${ONLY_PROOF}` }];
  const why = atStart.every(Boolean) ? 'The checks passed before the work too.' : 'No check is known to have failed.';
  return [{ title, text: `${why} ${ONLY_PROOF}` }];
}

function fileList(files: ChangedFile[], failure: string | undefined): Section {
  const generated = files.filter(({ leftOut }) => leftOut === 'generated').map(({ path }) => path);
  const lines = files.flatMap(({ path, change, leftOut }) =>
    leftOut === 'generated'
      ? []
      : `${oneLine(path, 400)} (${change}${leftOut ? `, not shown: ${WHY_LEFT_OUT[leftOut]}` : ''})`,
  );
  const text = [
    failure && `Changes that commands made could not be recorded (${failure}), so look at the files yourself.`,
    !failure && files.length === 0 && 'Nothing was changed. Accept only if the goal is met without any change.',
    generated.length > 0 &&
      `Left out, as caches or installed packages, though diff gives them: ${counted(generated.length, 'file')} (${someOf(generated, 5)}).`,
    ...lines,
  ];
  return { title: 'Changed files', text: text.filter(Boolean).join('\n') };
}

function latestReturn(task: StoredTask): Section[] {
  const text = pastOf(task).said.findLast(({ isReturn }) => isReturn)?.text;
  return text ? [{ title: 'Why the work was last sent back (the person did not write this)', text }] : [];
}

/** A backlog has worked out what its reviewer should know. */
function factsOfWhole(task: StoredTask, files: ChangedFile[]): Section[] {
  return [
    { title: 'Goal', text: task.settings.goal },
    { title: 'What the person wrote since', text: messagesOf(task).join('\n\n') },
    { title: 'How the work was done', text: task.settings.brief ?? '' },
    fileList(files, undefined),
  ].filter(({ text }) => text);
}

export function factsOf({ task, snapshots }: Toolkit, files: ChangedFile[]): Section[] {
  const { settings, state } = task;
  if (settings.role === 'review') return factsOfWhole(task, files);
  const { steps } = evidenceOf(task, state.turn);
  const sections = [
    { title: 'Goal', text: settings.goal },
    ...(settings.brief ? [{ title: 'The agent was also told', text: settings.brief }] : []),
    { title: 'What the person wrote since', text: messagesOf(task).join('\n\n') },
    ...latestReturn(task),
    ...earlierRefusal(task),
    ...checks(task),
    ...metric(task),
    flagged(task),
    ...delivery(task),
    ...cleanRoom(task),
    ...oldSource(task),
    ...weakProof(task),
    { title: "Steps of the agent's plan", text: bulleted(steps.map(stepChangeLine)) },
    { title: "The agent's final answer", text: task.turn(state.turn)?.reply.text ?? '' },
    fileList(files, snapshots.shared.log.failure),
  ];
  return sections.filter(({ text }) => text);
}

export const sectionInWords = ({ title, text, bulk }: Section): string =>
  [`# ${title}`, text, bulk].filter(Boolean).join('\n');
