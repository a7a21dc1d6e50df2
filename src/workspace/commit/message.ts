/** Writes the message of a task's commit. */
import type { TaskSettings } from '../../config/task-settings.js';
import { flagLines } from '../../protocol/flags.js';
import { gradeInWords } from '../../protocol/report.js';
import { metricInWords } from '../../protocol/rounds.js';
import type { TaskResult } from '../../protocol/task.js';
import { clip, oneLine, printable } from '../../text/strings.js';

const MAX_SUBJECT_CHARACTERS = 72;
const SHOWN_FLAGS = 10;

type Facts = Pick<TaskResult, 'answer' | 'checks' | 'flags'> &
  Partial<Pick<TaskResult, 'stoppedBy' | 'reason' | 'metric' | 'proof'>>;

/** `round` is the heading of a kept round, which takes the goal's place as the subject. */
export function commitMessage({ id, goal }: TaskSettings, facts: Facts | undefined, round?: string): string {
  const { answer = '', checks = [], flags = [], stoppedBy, reason = 'open', metric, proof } = facts ?? {};
  const subject = oneLine(round ?? goal.split('\n')[0] ?? '', MAX_SUBJECT_CHARACTERS);
  const evidence = [
    !round &&
      stoppedBy !== 'success' &&
      `Not verified: ${stoppedBy === 'model' ? 'there was no check' : `the task was not done (${reason})`}.`,
    proof && `Proof: ${gradeInWords(proof)}`,
    metric && `Metric: ${metricInWords(metric)}`,
    ...checks.map(({ command, passed }) => `Check ${passed ? 'passed' : 'failed'}: ${oneLine(command, 200)}`),
    ...flagLines(flags, SHOWN_FLAGS).map((line) => `Flag: ${line}`),
  ];
  const parts = [
    subject,
    subject !== goal && clip(goal, 2000),
    clip(answer.trim(), 4000),
    evidence.filter(Boolean).join('\n'),
  ];
  return `${printable([...parts, `Dogged-Task: ${id}`].filter(Boolean).join('\n\n'))}\n`;
}
