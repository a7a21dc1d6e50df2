/** Writes the message of a task's commit. */
import { withoutLocalPaths } from '../../config/local-paths.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { descriptionOf, toldOf } from '../../journal/description.js';
import type { Account } from '../../protocol/description.js';
import { flagLines } from '../../protocol/flags.js';
import { gradeInWords } from '../../protocol/report.js';
import { metricInWords } from '../../protocol/rounds.js';
import type { TaskResult } from '../../protocol/task.js';
import { inert } from '../../text/markdown/inert.js';
import type { Mask } from '../../text/mask.js';
import { clip, oneLine, withoutThread } from '../../text/strings.js';
import { subjectOf, titled } from '../../text/subject.js';

const SHOWN = { flags: 10, goal: 1000, text: 6000 };
/** A line that starts like this would pass for our evidence, or for a trailer that git or GitHub believes. */
const POSES = /^(?=(?:Proof|Metric|Flag|Check (?:passed|failed)|Not verified|Dogged-Task|[\w-]+-by) ?:)/gim;

type Evidence = Pick<TaskResult, 'checks' | 'flags'> &
  Partial<Pick<TaskResult, 'stoppedBy' | 'reason' | 'metric' | 'proof'>>;
type Named = Pick<TaskSettings, 'id' | 'goal'>;

/** Git drops a line that starts with `#` when a commit is amended, and ends a patch's message at `---`. */
const asBody = (markdown: string): string =>
  clip(markdown, SHOWN.text)
    .replace(/^#+ +|^---+ *$|<!--.*?-->/gm, '')
    .replace(POSES, '> ')
    .replace(/\n{3,}/g, '\n\n')
    .trim();

function messageOf(id: string, subject: string, texts: string[], lines: string[]): string {
  const body = texts.map(asBody).filter((text) => text.replace(/\.$/, '') !== subject);
  return `${[subject, ...body, lines.join('\n'), `Dogged-Task: ${id}`].filter(Boolean).join('\n\n')}\n`;
}

const evidenceLines = ({ proof, metric, checks, flags }: Evidence): string[] => [
  ...(proof ? [`Proof: ${gradeInWords(proof)}`] : []),
  ...(metric ? [`Metric: ${metricInWords(metric)}`] : []),
  ...checks.map(({ command, passed }) => `Check ${passed ? 'passed' : 'failed'}: ${oneLine(command, 200)}`),
  ...flagLines(flags, SHOWN.flags).map((line) => `Flag: ${line}`),
];

function caveatOn({ stoppedBy, reason }: Partial<TaskResult> = {}): string[] {
  if (stoppedBy === 'success') return [];
  return [
    `Not verified: ${stoppedBy === 'model' ? 'there was no check' : `the task was not done (${reason ?? 'open'})`}.`,
  ];
}

type Result = Omit<TaskResult, 'changedFiles'>;

/** `isNew` says which of the model's accounts the commit has the work of. By default that is the latest answer's. */
export function commitMessage(
  { id, goal }: Named,
  result: Result | undefined,
  isNew = ({ turn }: Account): boolean => turn === result?.iterations,
): string {
  const whole = descriptionOf(result ?? { answer: '', iterations: 0 }, goal);
  const lines = [...caveatOn(result), ...(result ? evidenceLines(result) : [])];
  const [first, ...later] = [whole, ...whole.followUps].filter(isNew);
  if (!first && result?.description)
    return messageOf(id, subjectOf(`Go on with: ${whole.title}`), [result.answer], lines);
  const { title, text } = first ?? whole;
  const asked = withoutThread(goal).trim();
  const tellsGoal = (first ?? whole) === whole && asked.replace(/\.$/, '') !== title;
  const texts = [
    text,
    ...later.map((each) => `Then: ${toldOf(each)}`),
    tellsGoal ? `Goal: ${clip(asked, SHOWN.goal)}` : '',
  ];
  return messageOf(id, title, texts, lines);
}

/** `heading` says what a ratchet's round gained. It is the subject, unless the model gave a title. */
export function roundMessage(
  { id }: Named,
  proven: (Evidence & { answer: string }) | undefined,
  heading: string,
): string {
  const { title, text } = titled(proven?.answer ?? '');
  const lines = proven ? evidenceLines(proven) : [];
  return messageOf(id, title ?? subjectOf(heading), [text], title ? [heading, ...lines] : lines);
}

/** Any commit may be pushed one day. Secrets are masked first, since one that has been altered is no longer found. */
export const fitToPush = (message: string, settings: TaskSettings, mask: Mask): string =>
  inert(withoutLocalPaths(settings)(mask.text(message)));
