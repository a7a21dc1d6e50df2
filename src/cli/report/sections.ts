/**
 * The content of a report, before it becomes Markdown or HTML.
 * Every text here is plain, except for `code` in backticks.
 */

import type { Report } from '../../client.js';
import { flagCount } from '../../protocol/flags.js';
import { stepLine } from '../../protocol/plan.js';
import { metricInWords } from '../../protocol/rounds.js';
import { clip, counted, oneLine, printable, someOf } from '../../text/strings.js';
import { evidenceRows } from '../evidence.js';
import { attemptInWords, duration, losses, spending, stateName } from '../format.js';

const SHOWN = { messages: 5, rounds: 6, steps: 12, files: 10, hosts: 20, goal: 800, answer: 1500, outputLines: 8 };

export type Block =
  | { kind: 'text' | 'quote' | 'output'; text: string }
  | { kind: 'list'; items: { text: string; isDone?: boolean; isDoubt?: boolean }[] };

export interface Section {
  title: string;
  blocks: Block[];
}

const code = (text: string): string => (text.includes('`') ? oneLine(text, 100) : `\`${oneLine(text, 100)}\``);
const prose = (kind: 'text' | 'quote', text: string | false | undefined, limit = 1000): Block[] =>
  text ? [{ kind, text: printable(clip(text.trim(), limit)) }] : [];

type Item = Extract<Block, { kind: 'list' }>['items'][number];

function list(items: (Item | string | false | undefined)[], limit = Infinity): Block[] {
  const all = items.flatMap((item) => (typeof item === 'string' ? { text: item } : item || []));
  const more = all.length > limit ? [{ text: `and ${all.length - limit} more` }] : [];
  return all.length > 0 ? [{ kind: 'list', items: [...all.slice(0, limit), ...more] }] : [];
}

export const titleOf = ({ goal }: Report): string => oneLine(goal.trim().split('\n')[0] ?? '', 100);

export function headlineOf(report: Report): { state: string; rest: string } {
  const { flags, message } = report;
  const flagged = flags.length > 0 ? `, with ${counted(flagCount(flags), 'flag')}` : '';
  return {
    state: `${stateName(report).replace(/^./, (first) => first.toUpperCase())}${flagged}.`,
    rest: oneLine(message ?? '', 600),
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
  if (reason === 'question' || reason === 'blocked') return `To answer: \`dogged say ${id} "…"\``;
  return reason || state === 'interrupted'
    ? `To go on: \`dogged resume ${id}\``
    : `To follow it: \`dogged attach ${id}\``;
}

function whatIsLeft(report: Report): Block[] {
  const { plan, failing, doing, flags } = report;
  const open = plan.filter(({ tick, lapsed }) => !tick || lapsed);
  const next = nextCommand(report);
  const blocks = [
    ...list(
      [...doing.map((each) => `Running now: ${each}`), ...open.map(({ title }) => `To do: ${title}`)],
      SHOWN.steps,
    ),
    ...failing.slice(0, 2).flatMap(({ command, output }): Block[] => [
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
    ]),
    ...prose('text', next),
    ...prose('text', report.commit?.command && `To merge it: \`${report.commit.command}\``),
  ];
  return blocks.length > 0 ? blocks : prose('text', flags.length > 0 ? 'Only to look at the flags.' : 'Nothing.');
}

export function sectionsOf(report: Report): Section[] {
  const { turns, usage, workedSeconds, model } = report;
  const cost = `${counted(turns, 'turn')} of ${oneLine(model, 60)}, ${spending(usage)}, ${duration(workedSeconds * 1000)}.`;
  return [
    { title: 'What was asked', blocks: whatWasAsked(report) },
    { title: 'What happened', blocks: whatHappened(report) },
    { title: 'Whether to trust it', blocks: whetherToTrust(report) },
    { title: 'What it cost', blocks: prose('text', cost) },
    { title: 'What is left', blocks: whatIsLeft(report) },
  ];
}
