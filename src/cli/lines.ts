/** Turns each event into the lines that a person reads. All text from a model or a tool is made printable here. */

import { reviewInWords, SHOWN_FLAGS } from '../client/words/evidence.js';
import { amount, duration, indented } from '../client/words/format.js';
import type { Step, TaskEvent } from '../client.js';
import { flagLines } from '../protocol/flags.js';
import { stepLine } from '../protocol/plan.js';
import { runInWords } from '../protocol/report.js';
import { baselineInWords, fateOf } from '../protocol/rounds.js';
import { imageLabel, labelOf, oneLine, printable } from '../text/strings.js';
import { diffLines, diffStat } from './diffs.js';
import { itemEventLines, listedLines } from './item-lines.js';
import type { Paint } from './output.js';

export interface LineStyle {
  paint: Paint;
  /** How many lines of an action's output to show. A failure shows a few in any case. */
  outputLines: number;
  /** How many lines of a file tool's diff to show. If it is not set, the tool's output is shown instead. */
  diffLines?: number;
  /** How many of a successful command's last lines to show, when `outputLines` is 0. */
  commandLines?: number;
  /** Cuts text to the width of the terminal, less `reserve`. */
  cut(text: string, reserve: number): string;
}

const FAILURE_LINES = 4;
const COMMANDS = ['bash', 'python'];
const MARKS = {
  success: ['green', '✓'],
  error: ['red', '✗'],
  cancelled: ['dim', '■'],
  unknown: ['yellow', '?'],
} as const;

const GITHUB_COLOURS: Record<string, 'green' | 'yellow' | 'dim'> = {
  green: 'green',
  merged: 'green',
  fixing: 'yellow',
  no_ci: 'yellow',
  stopped: 'yellow',
  trouble: 'yellow',
  pushed: 'dim',
  checking: 'dim',
};

export function planLines(plan: Step[], { paint, cut }: Pick<LineStyle, 'paint' | 'cut'>): string[] {
  const current = plan.findIndex(({ tick }) => !tick);
  return plan.map((step, index) => {
    const text = cut(printable(stepLine(step)), 6);
    if (step.lapsed) return `  ${paint('yellow', `[!] ${text}`)}`;
    return step.tick
      ? `  ${paint('green', '[x]')} ${paint('dim', text)}`
      : `  [ ] ${index === current ? paint('bold', text) : text}`;
  });
}

export function reasoningLines(text: string, paint: Paint): string[] {
  return text.trim()
    ? indented(text.trim(), '┆ ')
        .split('\n')
        .map((line) => paint('dim', line))
    : [];
}

export function linesOf(event: TaskEvent, style: LineStyle): string[] {
  const { paint, cut } = style;
  const outcome = (status: keyof typeof MARKS, label: string, ms: number, output: string, minLines = 0): string[] => {
    const [colour, mark] = MARKS[status];
    const count = Math.max(style.outputLines, minLines, status === 'error' || status === 'unknown' ? FAILURE_LINES : 0);
    const shown = count > 0 && output ? indented(output, '    ', count).split('\n') : [];
    const detail = shown.map((line) => paint('dim', style.outputLines > 0 ? line : cut(line.replaceAll('\t', ' '), 0)));
    return [`${paint(colour, mark)} ${cut(oneLine(label, 200), 20)} ${paint('dim', `(${duration(ms)})`)}`, ...detail];
  };
  switch (event.type) {
    case 'task':
      return [paint('bold', indented(event.goal, '> '))];
    case 'message':
    case 'answer':
      // The event that sent the work back has named the fault, and CI's logs are long.
      if ('mend' in event && event.mend && style.outputLines === 0) return [];
      return [paint('bold', indented([event.text, ...(event.images ?? []).map(imageLabel)].join('\n'), '> '))];
    case 'turn':
      return event.reply.text.trim() ? [printable(event.reply.text).trim()] : [];
    case 'action': {
      // Another event, such as the plan, the tick or the check, has already shown these actions.
      const isAlreadyShown =
        event.name === 'finish_step' ||
        (event.status === 'success' && ['plan', 'ask_user', 'give_up'].includes(event.name));
      if (isAlreadyShown && style.outputLines === 0) return [];
      const { status, ms, output, diff } = event;
      const fit = (text: string): string => (style.outputLines > 0 ? text : cut(text, 0));
      const isBrief = style.commandLines && !style.outputLines && status === 'success' && COMMANDS.includes(event.name);
      let lines: string[];
      if (diff && style.diffLines) {
        const heading = `${outcome(status, labelOf(event), ms, '')[0]} ${paint('dim', diffStat(diff))}`;
        lines = [heading, ...diffLines(diff, paint, style.diffLines, fit)];
      } else if (isBrief) {
        const withoutExitCode = output.replace(/(^\(no output\))?\n\[exit code 0\]$/, '');
        lines = outcome(status, labelOf(event), ms, withoutExitCode, style.commandLines);
      } else {
        lines = outcome(status, labelOf(event), ms, output);
      }
      return event.parent ? lines.map((line) => `  ${line}`) : lines;
    }
    case 'decision':
      return [paint('bold', `> ${event.display}`)];
    case 'delegated':
      return [paint('dim', `↳ sub-task ${event.task}`)];
    case 'listed':
      return listedLines(event, paint);
    case 'item':
      return itemEventLines(event, paint);
    case 'attempt':
    case 'forked':
      return [paint('dim', `↳ ${event.display}`)];
    case 'observation':
      return event.try === 1 || style.outputLines > 0 ? [paint('dim', `… ${cut(event.display, 2)}`)] : [];
    case 'check': {
      if (['baseline', 'metric', 'best'].includes(event.of) || (event.of === 'tick' && event.passed)) return [];
      // A failure on the old source is good news, so it gets no red mark.
      if (event.of === 'old_source') return [paint('dim', `  On the old source: ${runInWords(event)}`)];
      const label = `check${event.step ? ` of step ${event.step}` : ''}: ${event.command}`;
      return outcome(event.passed ? 'success' : 'error', label, event.ms, event.output);
    }
    case 'flags':
    case 'delivery':
    case 'old_source':
      return flagLines(event.flags, SHOWN_FLAGS).map((text) => paint('yellow', `⚑ ${text}`));
    case 'review': {
      const [colour, mark] =
        MARKS[({ accepted: 'success', refused: 'error', none: 'unknown' } as const)[event.verdict]];
      return [
        `${paint(colour, mark)} review: ${reviewInWords(event)}`,
        ...event.findings.map((finding) => paint('dim', `    ${oneLine(finding, 1000)}`)),
      ];
    }
    case 'setup':
      return outcome(
        event.passed ? 'success' : 'error',
        `set-up: ${event.command}`,
        event.ms,
        event.passed ? event.output : '',
      );
    case 'baseline':
      return [paint('dim', baselineInWords(event))];
    case 'round_started':
      return [paint('bold', `Round ${event.round}`)];
    case 'round': {
      const summary = `Round ${event.round} ${fateOf(event)}: ${oneLine(event.why, 400)}`;
      return [event.outcome === 'kept' ? paint('green', `★ ${summary}`) : paint('yellow', `↺ ${summary}`)];
    }
    case 'plan':
      return ['Plan:', ...planLines(event.steps, style)];
    case 'tick':
      if (event.goal) return [];
      return [`${paint('green', '[x]')} step ${event.step} is done${event.by === 'none' ? ' (not checked)' : ''}`];
    case 'nudge':
      return [
        paint(
          'yellow',
          event.cause === 'repetition'
            ? '! The model is repeating itself, and has been warned.'
            : '↩ Not done yet: sent back to the model.',
        ),
      ];
    case 'compaction': {
      const { method, tokens } = event;
      const done = method === 'summary' ? 'Compacted the conversation' : 'Trimmed the oldest turns';
      return [paint('dim', `${done}: ${amount(tokens.before)} → ${amount(tokens.after)} tokens.`)];
    }
    case 'waiting':
      return [
        paint('yellow', `… ${oneLine(event.message, 400)} Waiting ${duration(event.until - event.at)} to try again.`),
      ];
    case 'fallback':
      return event.count > 1
        ? []
        : [paint('yellow', `Going on with ${oneLine(event.model, 100)} for now. ${oneLine(event.message, 400)}`)];
    case 'warning':
    case 'notice':
      return [paint('yellow', `Warning: ${printable(event.message)}`)];
    case 'github':
      return [paint(GITHUB_COLOURS[event.event] ?? 'bold', `⇡ ${printable(event.message ?? '')}`)];
    case 'measured':
    case 'resumed':
    case 'hold':
    case 'stopped':
    case 'started':
    case 'checking':
    case 'state':
    case 'text':
    case 'reasoning':
    case 'result':
      return [];
  }
}
