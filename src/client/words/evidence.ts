/** Formats the evidence for an ending, as rows of a name and a text. */

import type { Delivered, OldSource, Review } from '../../protocol/evidence.js';
import { flagLines } from '../../protocol/flags.js';
import { gradeInWords, runInWords, stepChangeLine } from '../../protocol/report.js';
import { metricInWords } from '../../protocol/rounds.js';
import type { TaskResult } from '../../protocol/task.js';
import { counted, oneLine, someOf } from '../../text/strings.js';

export const SHOWN_FLAGS = 10;

/** `doubt` marks a row that the person should look at. */
export type Row = [name: string, text: string, doubt?: boolean];

export function reviewInWords({ verdict, why, model, unread = [] }: Review): string {
  if (verdict === 'none') return `no verdict: ${oneLine(why ?? '', 300)}`;
  const gap = unread.length > 0 ? `, which did not read all of ${oneLine(someOf(unread, 5), 300)}` : '';
  return `${verdict} by ${oneLine(model, 60)}${gap}`;
}

function oldSourceRow({ shows, failing, ...run }: OldSource): Row {
  const named = failing.length > 0 ? ` (${oneLine(someOf(failing, 3), 200)})` : '';
  const unrelated = run.passed || shows ? '' : ', but not for want of the change';
  return ['Old source', `${runInWords(run)}${named}${unrelated}`];
}

/** An ordinary pass says nothing that the checks' own rows do not. */
function deliveredRow({ installed, ...run }: Delivered): Row | undefined {
  if (run.passed && !installed) return undefined;
  return ['Delivered', `${runInWords(run)}${installed ? `, after ${oneLine(installed, 80)}` : ''}`, !run.passed];
}

export function evidenceRows({
  flags = [],
  evidence,
  metric,
  proof,
}: Partial<Pick<TaskResult, 'flags' | 'evidence' | 'metric' | 'proof'>>): Row[] {
  const { checks = [], delivered, cleanRoom, oldSource, holdout, review, steps = [] } = evidence ?? {};
  const rows: (Row | undefined)[] = [
    proof && ['Proof', gradeInWords(proof), proof === 'checked'],
    metric && ['Metric', metricInWords(metric)],
    ...checks.map(({ command, before, after }): Row | undefined => {
      const runs = [before && runInWords(before), after ? runInWords(after) : 'not run since'].filter(Boolean);
      return (before || after) && ['Check', `${oneLine(command, 80)}: ${runs.join(' → ')}`];
    }),
    oldSource && oldSourceRow(oldSource),
    delivered && deliveredRow(delivered),
    ...flagLines(flags, SHOWN_FLAGS).map((line): Row => ['Flag', line, true]),
    cleanRoom && [
      'Clean room',
      `${runInWords(cleanRoom)}, with the tests and their settings as they were`,
      !cleanRoom.passed,
    ],
    holdout && ['Held out', `${runInWords(holdout)}, after ${counted(holdout.tries, 'try', 'tries')}`, !holdout.passed],
    review && ['Review', reviewInWords(review), review.verdict !== 'accepted'],
    ...(review?.findings ?? []).map(
      (finding): Row => ['', `- ${oneLine(finding, 1000)}`, review?.verdict === 'refused'],
    ),
    ...steps.map((step): Row => ['Step', stepChangeLine(step), true]),
  ];
  return rows.filter((row) => row !== undefined);
}
