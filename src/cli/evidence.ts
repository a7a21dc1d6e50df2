/** Formats the evidence for an ending, as rows of a name and a text. */

import type { TaskResult } from '../client.js';
import type { Flag, Review } from '../protocol/evidence.js';
import { flagLine, runInWords, stepChangeLine } from '../protocol/report.js';
import { metricInWords } from '../protocol/rounds.js';
import { counted, oneLine } from '../text/strings.js';
import type { Paint } from './output.js';

const SHOWN_FLAGS = 10;

/** `doubt` marks a row that the person should look at. */
export type Row = [name: string, text: string, doubt?: boolean];

export function reviewInWords({ verdict, why, model }: Review): string {
  return verdict === 'none' ? `not reviewed: ${oneLine(why ?? '', 300)}` : `${verdict} by ${oneLine(model, 60)}`;
}

export function flagRows(flags: Flag[]): Row[] {
  const more = flags.length - SHOWN_FLAGS;
  const lines = [
    ...flags.slice(0, SHOWN_FLAGS).map(flagLine),
    ...(more > 0 ? [`and ${more} more, which --json lists`] : []),
  ];
  return lines.map((line) => ['Flag', line, true]);
}

/** `flags` and `evidence` are optional, since a pool's worker may be of a release that has neither. */
export function evidenceRows({
  flags = [],
  evidence,
  metric,
}: Partial<Pick<TaskResult, 'flags' | 'evidence' | 'metric'>>): Row[] {
  const { checks = [], cleanRoom, holdout, review, steps = [] } = evidence ?? {};
  const rows: (Row | undefined)[] = [
    metric && ['Metric', metricInWords(metric)],
    ...checks.map(({ command, before, after }): Row | undefined => {
      const runs = [before && runInWords(before), after ? runInWords(after) : 'not run since'].filter(Boolean);
      return (before || after) && ['Check', `${oneLine(command, 80)}: ${runs.join(' → ')}`];
    }),
    ...flagRows(flags),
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

export const evidenceLines = (rows: Row[], paint: Paint): string[] =>
  rows.map(([name, text, doubt]) => paint(doubt ? 'yellow' : 'dim', `  ${name.padEnd(12)}${text}`));
