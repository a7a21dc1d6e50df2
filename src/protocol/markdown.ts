/** This module formats a task for the Temporal UI. The UI renders Markdown, so a goal or a step is escaped. */

import { oneLine } from '../text/strings.js';
import { stepLine } from './plan.js';
import type { Step } from './task.js';

/** Temporal refuses a summary of over 400 bytes, and details of over 20,000, each as JSON. */
const SUMMARY_BYTES = 360;
const DETAILS_BYTES = 16_000;
const PRIVATE = 'A private task';

const sizeOf = (text: string): number => Buffer.byteLength(JSON.stringify(text));
const escaped = (text: string): string => text.replace(/[\\`*_[\]<>&~|#!]|^[-+]|(?<=^\d+)[.)]/g, '\\$&');

function fitted(text: string, limit: number, bytes: number): string {
  const line = escaped(oneLine(text, limit));
  return sizeOf(line) <= bytes ? line : fitted(text, Math.floor(limit * 0.8), bytes);
}

export function summaryOf(task: { goal: string; private?: boolean }): string {
  return task.private ? PRIVATE : fitted(task.goal, 200, SUMMARY_BYTES);
}

/** The goal is here too, since only a workflow's first run can have a summary. */
export function detailsOf(task: { goal: string; private?: boolean }, plan: Step[]): string {
  const share = Math.floor(DETAILS_BYTES / (plan.length + 1));
  const steps = plan.map(
    (step, index) =>
      `${index + 1}. ${step.tick ? '✅' : '⬜'} ${fitted(stepLine(step).replaceAll('`', ''), 300, share - 16)}`,
  );
  return `**${task.private ? PRIVATE : fitted(task.goal, 1000, 3000)}**\n\n${steps.join('\n')}`;
}
