/** This module formats the plan as a checklist, in the same way for the model, `todo.md` and the terminal. */

import { oneLine } from '../text/strings.js';
import type { Step } from './task.js';

export const MAX_STEPS = 100;
export const MAX_TITLE = 200;

const TICKS = { model: 'passed its check', user: 'passed --check', none: 'not checked' } as const;

export function stepLine(step: Step): string {
  const check = step.check && `\`${oneLine(step.check, 200)}\``;
  const note = step.tick
    ? [step.lapsed ? 'no longer passes its check' : TICKS[step.tick], check].filter(Boolean).join(' ')
    : check && `check: ${check}`;
  return `${step.title}${note ? ` (${note})` : ''}`;
}

export function checklist(plan: Step[], options: { numbered?: boolean } = {}): string {
  return plan
    .map((step, index) => `${options.numbered ? `${index + 1}.` : '-'} [${step.tick ? 'x' : ' '}] ${stepLine(step)}`)
    .join('\n');
}
