/** This module puts evidence into words, in the same way for the person, the model and the reviewer. */
import { oneLine } from '../text/strings.js';
import type { CheckRun, Grade, StepChange } from './evidence.js';

export function runInWords({ passed, counts }: CheckRun): string {
  const numbers = (['failed', 'passed', 'skipped'] as const).flatMap((name) =>
    counts?.[name] ? `${counts[name]} ${name}` : [],
  );
  if (!counts || counts.partial) return passed ? 'passed' : 'failed';
  const said = numbers.join(', ') || 'no tests';
  // A check can fail although no test did, since tests are only a part of some checks.
  return passed || counts.failed > 0 ? said : `failed (${said})`;
}

const GRADES: Record<Grade, string> = {
  tested: 'what failed on the starting code passes now',
  reviewed: 'no check shows the work, and the reviewer accepted it',
  checked: 'no check shows the work, and nobody reviewed it',
};

export const gradeInWords = (grade: Grade): string => `${grade} (${GRADES[grade]})`;

export function stepChangeLine({ title, change, check, now }: StepChange): string {
  const code = (command: string | undefined): string => (command ? `\`${oneLine(command, 100)}\`` : 'none');
  const what = {
    dropped: 'was dropped',
    check_changed: `had its check changed from ${code(check)} to ${code(now)}`,
    lapsed: `no longer passes its check ${code(check)}`,
  };
  return `"${oneLine(title, 100)}" ${what[change]}`;
}

export const bulleted = (lines: string[]): string => lines.map((line) => `- ${line}`).join('\n');
