/** The content of a report, before it becomes Markdown or HTML. */

import { flagCount } from '../../protocol/flags.js';
import type { ItemRow } from '../../protocol/items.js';
import { stepLine } from '../../protocol/plan.js';
import { metricInWords } from '../../protocol/rounds.js';
import { askerIn, tallyOf } from '../../protocol/tally.js';
import { counted, oneLine, printable, someOf } from '../../text/strings.js';
import type { Report } from '../report.js';
import { evidenceRows } from '../words/evidence.js';
import { attemptInWords, duration, losses, spending, stateName, withLanding } from '../words/format.js';
import { fateOfItem } from '../words/items.js';
import { costOfItems, whatDidNotLand, whatLanded, whatNeedsYou } from './backlog.js';
import { type Block, code, list, prose, quoted, type Section } from './blocks.js';

const SHOWN = { messages: 5, rounds: 6, steps: 12, files: 10, hosts: 20, goal: 800, answer: 1500, outputLines: 8 };

export const titleOf = ({ goal }: Report): string => oneLine(goal.trim().split('\n')[0] ?? '', 100);

export function headlineOf(report: Report): { state: string; rest: string } {
  const { flags, message, items } = report;
  const flagged = flags.length > 0 ? `, with ${counted(flagCount(flags), 'flag')}` : '';
  return {
    state: `${stateName(withLanding(report)).replace(/^./, (first) => first.toUpperCase())}${flagged}.`,
    rest: items ? `${tallyOf(items)}.` : oneLine(message ?? '', 600),
  };
}

function whatWasAsked(report: Report): Block[] {
  const { goal, messages } = report;
  const earlier = messages.length - SHOWN.messages;
  return [
    ...prose('quote', goal, SHOWN.goal),
    ...list([
      earlier > 0 && counted(earlier, 'earlier message'),
      ...messages.slice(-SHOWN.messages).map((text) => `Later: ${oneLine(text, 200)}`),
    ]),
  ];
}

function roundsInWords({ rounds, metric }: Report): Block[] {
  const line = ({ round, why, answer }: Report['rounds'][number]): string =>
    `Round ${round}: ${oneLine(why, 200)}${answer ? `. ${answer}` : ''}`;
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

function whatHappened(report: Report): Block[] {
  const { answer, plan, files, goal } = report;
  const isOwnPlan = plan.length > 1 || !oneLine(goal, 50).startsWith(plan[0]?.title.slice(0, 40) ?? '');
  const changes = (files ?? []).map(({ path, change, added = 0, removed = 0, shared }) =>
    [code(path), change, added + removed > 0 && `+${added} −${removed}`, shared && '(you changed it too)']
      .filter(Boolean)
      .join(' '),
  );
  return [
    ...list(
      report.attempts.map((each) => `Attempt ${each.id}: ${stateName(each)}, ${attemptInWords(each, report.winner)}`),
    ),
    ...roundsInWords(report),
    ...prose('quote', !report.metric && answer, SHOWN.answer),
    ...list(isOwnPlan ? plan.map((step) => ({ text: stepLine(step), isDone: !!step.tick })) : [], SHOWN.steps),
    ...prose(
      'text',
      files ? `${counted(files.length, 'file')} changed${files.length > 0 ? ':' : '.'}` : 'The changes cannot be told.',
    ),
    ...list(changes, SHOWN.files),
  ];
}

function whetherToTrust(report: Report): Block[] {
  const { evidence, warnings, hosts } = report;
  const some = (names: string[]): string => someOf(names.map(code), SHOWN.hosts);
  const unrun = evidence.checks.filter(({ before, after }) => !before && !after);
  return list([
    evidence.checks.length === 0 &&
      !report.items &&
      !evidence.holdout && {
        text: `There is no check, so nothing ${report.metric ? 'but the metric ' : report.proof ? 'but the review ' : ''}confirms the work.`,
        isDoubt: true,
      },
    ...unrun.map(({ command }) => `Check: ${code(command)} has not run`),
    ...evidenceRows({ evidence, flags: report.flags, proof: report.proof }).map(([name, text, isDoubt]) => ({
      text: name ? `${name}: ${text}` : `Finding: ${text.slice(2)}`,
      isDoubt,
    })),
    hosts.reached.length > 0 && `Hosts reached: ${some(hosts.reached)}`,
    hosts.refused.length > 0 && { text: `Hosts refused: ${some(hosts.refused)}`, isDoubt: true },
    ...[losses(report) ?? [], ...warnings]
      .flat()
      .map((text) => ({ text: `Warning: ${oneLine(text, 300)}`, isDoubt: true })),
  ]);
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

const howToMerge = ({ commit }: Report): Block[] =>
  prose('text', commit?.command && `To merge it: \`${commit.command}\``);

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

function whatItCost({ turns, usage, workedSeconds, model }: Report): Block[] {
  return prose(
    'text',
    `${counted(turns, 'turn')} of ${oneLine(model, 60)}, ${spending(usage)}, ${duration(workedSeconds * 1000)}.`,
  );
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
    { title: 'What it cost', blocks: [...whatItCost(report), ...costOfItems(items)] },
    {
      title: 'What was asked',
      blocks: messages.length > 0 || goal.trim() !== titleOf(report) ? whatWasAsked(report) : [],
    },
  ];
  return sections.filter(({ blocks }) => blocks.length > 0);
}

export function sectionsOf(report: Report): Section[] {
  if (report.items) return backlogSections(report, report.items);
  return [
    { title: 'What was asked', blocks: whatWasAsked(report) },
    { title: 'What happened', blocks: whatHappened(report) },
    { title: 'Whether to trust it', blocks: whetherToTrust(report) },
    { title: 'What it cost', blocks: whatItCost(report) },
    { title: 'What is left', blocks: whatIsLeft(report) },
  ];
}
