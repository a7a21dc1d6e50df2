/** The content of a report, before it becomes Markdown or HTML. */

import { toldOf } from '../../journal/description.js';
import { flagCount } from '../../protocol/flags.js';
import type { ItemRow } from '../../protocol/items.js';
import { stepLine } from '../../protocol/plan.js';
import { gradeInWords } from '../../protocol/report.js';
import { metricInWords } from '../../protocol/rounds.js';
import { askerIn, tallyOf } from '../../protocol/tally.js';
import { counted, oneLine, printable, withoutThread } from '../../text/strings.js';
import { titled } from '../../text/subject.js';
import type { Report } from '../report.js';
import { attemptInWords, duration, spending, stateName, withLanding } from '../words/format.js';
import { fateOfItem } from '../words/items.js';
import { costOfItems, whatDidNotLand, whatLanded, whatNeedsYou } from './backlog.js';
import { type Block, code, list, type Point, prose, quoted, type Section } from './blocks.js';
import { checksRun, whetherToTrust } from './trust.js';

const SHOWN = { messages: 5, rounds: 6, steps: 12, files: 10, goal: 800, line: 300, outputLines: 8 };

/** `isDoubt` marks work that is done, but has flags, or nothing that shows it to be right. */
export function headlineOf(report: Report): { state: string; rest: string; isDoubt: boolean } {
  const { flags, message, items, proof } = report;
  const shown = withLanding(report);
  const flagged = flags.length > 0 ? `, with ${counted(flagCount(flags), 'flag')}` : '';
  const isWeak = shown.state === 'model' || (shown.state === 'success' && proof === 'checked');
  // A backlog's report begins with what needs the person, so its grade is told here.
  const grade = proof ? ` Proof: ${gradeInWords(proof)}.` : '';
  return {
    state: `${stateName(shown).replace(/^./, (first) => first.toUpperCase())}${flagged}.`,
    rest: items ? `${tallyOf(items)}.${grade}` : oneLine(message ?? '', 600),
    isDoubt: flags.length > 0 || isWeak,
  };
}

export function whatWasAsked({ goal, messages }: Pick<Report, 'goal' | 'messages'>): Block[] {
  const earlier = messages.length - SHOWN.messages;
  return [
    ...prose('quote', withoutThread(goal), SHOWN.goal),
    ...list([
      earlier > 0 && counted(earlier, 'earlier message'),
      ...messages.slice(-SHOWN.messages).map((text) => `Later: ${oneLine(withoutThread(text), 200)}`),
    ]),
  ];
}

/** Such an answer needs no rendering, and fits in a line of ours. */
const isPlain = (markdown: string): boolean => markdown.length <= SHOWN.line && !/[\n*[~]|^[#>-]/.test(markdown);

export function roundsInWords({ rounds, metric }: Report): Block[] {
  const line = ({ round, why, answer = '' }: Report['rounds'][number]): Point => {
    const { title, text } = titled(answer);
    const isInLine = !title && isPlain(text);
    const words = [`Round ${round}: ${oneLine(why, 200)}`, isInLine ? text : title];
    return { text: words.filter(Boolean).join('. '), told: isInLine ? undefined : text };
  };
  if (!metric) return list(rounds.slice(-SHOWN.rounds).map(line));
  const kept = rounds.filter(({ outcome }) => outcome === 'kept');
  const others = Object.entries({
    no_gain: 'had no gain',
    failed: 'failed',
    unproven: 'could not be trusted',
    stopped: 'stopped',
  }).flatMap(([outcome, words]) => {
    const { length } = rounds.filter((each) => each.outcome === outcome);
    return length > 0 ? `${length} ${words}` : [];
  });
  const target = metric.target === undefined ? '' : `, with a target of ${metric.target}`;
  return [
    ...prose(
      'text',
      `To ${metric.goal} ${code(metric.command)}${target}: ${metricInWords(metric)}.${others.length > 0 ? ` Of the others, ${others.join(', ')}.` : ''}`,
    ),
    ...list([
      kept.length > SHOWN.rounds && counted(kept.length - SHOWN.rounds, 'earlier gain'),
      ...kept.slice(-SHOWN.rounds).map(line),
    ]),
  ];
}

/** Gives the model's description, in the repository's template if there is one, and then its follow-ups. */
export function whatWasDone(report: Report, text = report.metric ? '' : report.description): Block[] {
  const { template, followUps, metric } = report;
  const form = template ? { template, tested: checksRun(report) } : undefined;
  const points = followUps.map((each) =>
    isPlain(toldOf(each)) ? toldOf(each) : { text: each.title, told: each.text },
  );
  const told: Block[] = text || form ? [{ kind: 'told', text: text || (metric ? report.title : ''), form }] : [];
  return [...told, ...prose('text', points.length > 0 && 'Changed since then:'), ...list(points)];
}

function whatHappened(report: Report): Block[] {
  const { answer, plan, files, goal, state, description } = report;
  const isUnaccepted =
    state !== 'success' && state !== 'model' && !report.metric && titled(answer).text !== description;
  const last: Block[] =
    isUnaccepted && answer ? [...prose('text', 'Its last answer:'), { kind: 'told', text: answer }] : [];
  const isOwnPlan = plan.length > 1 || !oneLine(goal, 50).startsWith(plan[0]?.title.slice(0, 40) ?? '');
  const changes = (files ?? []).map(({ path, change, added = 0, removed = 0, shared }) =>
    [code(path), change, added + removed > 0 && `+${added} −${removed}`, shared && '(you changed it too)']
      .filter(Boolean)
      .join(' '),
  );
  return [
    ...whatWasDone(report),
    ...last,
    ...prose('text', report.attempts.length > 0 && `${counted(report.attempts.length, 'attempt')}:`),
    ...list(
      report.attempts.map((each) => `Attempt ${each.id}: ${stateName(each)}, ${attemptInWords(each, report.winner)}`),
    ),
    ...roundsInWords(report),
    ...prose('text', isOwnPlan && 'The plan:'),
    ...list(isOwnPlan ? plan.map((step) => ({ text: stepLine(step), isDone: !!step.tick })) : [], SHOWN.steps),
    ...prose(
      'text',
      files ? `${counted(files.length, 'file')} changed${files.length > 0 ? ':' : '.'}` : 'The changes cannot be told.',
    ),
    ...list(changes, SHOWN.files),
  ];
}

function nextCommand({ id, state, reason }: Report): string | undefined {
  if (state === 'success' || state === 'model') return undefined;
  if (reason === 'approval') return `To decide: \`dogged approve ${id}\` or \`dogged deny ${id}\``;
  if (reason === 'max_cost' || reason === 'max_tokens' || reason === 'max_time')
    return `To go on: \`dogged resume ${id} --${reason.replace('_', '-')} …\``;
  if (reason === 'question' || reason === 'blocked') return `To answer: \`dogged say ${id} "…"\``;
  return reason || state === 'interrupted'
    ? `To go on: \`dogged resume ${id}\``
    : `To follow it: \`dogged attach ${id}\``;
}

function howToMerge({ commit, pullRequest }: Report): Block[] {
  if (!pullRequest) return prose('text', commit?.command && `To merge it: \`${commit.command}\``);
  return prose('text', pullRequest.state !== 'merged' && `To merge it, see its pull request: ${pullRequest.url}`);
}

function failingChecks({ failing }: Report): Block[] {
  return failing.slice(0, 2).flatMap(({ command, output }): Block[] => [
    ...prose('text', `${code(command)} failed:`),
    {
      kind: 'output',
      text: printable(output)
        .trim()
        .split('\n')
        .slice(-SHOWN.outputLines)
        .map((line) => line.slice(0, 200))
        .join('\n'),
    },
  ]);
}

function whatIsLeft(report: Report): Block[] {
  const { plan, doing, flags } = report;
  const open = plan.filter(({ tick, lapsed }) => !tick || lapsed);
  const { item, parent } = report;
  const fate = item && fateOfItem(parent ?? '', item, quoted);
  const next = item?.state === 'working' ? nextCommand(report) : (fate ?? nextCommand(report));
  const blocks = [
    ...list(
      [...doing.map((each) => `Running now: ${each}`), ...open.map(({ title }) => `To do: ${title}`)],
      SHOWN.steps,
    ),
    ...failingChecks(report),
    ...prose('text', next),
    ...howToMerge(report),
  ];
  return blocks.length > 0 ? blocks : prose('text', flags.length > 0 ? 'Only to look at the flags.' : 'Nothing.');
}

export function costInFull({ turns, subTasks, usage, workedSeconds, model }: Report): string {
  const below = subTasks.count > 0 ? ` (${subTasks.turns} of them in ${counted(subTasks.count, 'sub-task')})` : '';
  return `${counted(turns, 'turn')} of ${oneLine(model, 60)}${below}, ${spending(usage)}, ${duration(workedSeconds * 1000)}.`;
}

/** This is what the backlog as a whole needs, if anything. It may only be passing on what one of its items asks. */
function whyItStopped(report: Report, items: ItemRow[]): Block[] {
  const { state, reason, message } = report;
  if (state === 'success' || reason === 'items_left' || askerIn(report, items)) return [];
  // The headline has the tally, with which an ending's message closes.
  return [
    ...prose('quote', message?.replace(`${tallyOf(items)}.`, '').trim()),
    ...prose('text', state !== 'running' && nextCommand(report)),
  ];
}

/** The person has a night's work to take in, so what waits for them comes first. */
function backlogSections(report: Report, items: ItemRow[]): Section[] {
  const { id, state, reason, messages, goal, branch = '' } = report;
  const isOnBranch = items.some(({ commit }) => commit);
  const needs = [...whyItStopped(report, items), ...whatNeedsYou(id, items)];
  const hasEnded = reason !== null && state !== 'needs_input';
  const sections = [
    { title: 'What needs you', blocks: needs.length > 0 ? needs : prose('text', 'Nothing.') },
    {
      title: 'What landed',
      blocks: [
        ...whatLanded(items),
        ...(report.commit ? howToMerge(report) : prose('text', isOnBranch && `It is on the branch ${code(branch)}.`)),
      ],
    },
    { title: hasEnded ? 'What did not land' : 'What has yet to land', blocks: whatDidNotLand(id, items) },
    {
      title: 'The branch as a whole',
      blocks: [...whetherToTrust({ ...report, flags: [], proof: undefined }), ...failingChecks(report)],
    },
    { title: 'What it cost', blocks: [...prose('text', costInFull(report)), ...costOfItems(items)] },
    {
      title: 'What was asked',
      blocks: messages.length > 0 || goal.trim().replace(/\.$/, '') !== report.title ? whatWasAsked(report) : [],
    },
  ];
  return sections.filter(({ blocks }) => blocks.length > 0);
}

export function sectionsOf(report: Report): Section[] {
  if (report.items) return backlogSections(report, report.items);
  return [
    { title: 'Whether to trust it', blocks: whetherToTrust(report) },
    { title: 'What was asked', blocks: whatWasAsked(report) },
    { title: 'What happened', blocks: whatHappened(report) },
    { title: 'What it cost', blocks: prose('text', costInFull(report)) },
    { title: 'What is left', blocks: whatIsLeft(report) },
  ];
}
