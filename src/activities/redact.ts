/** For a `--private` task: what is left of each activity's outcome once all of the task's content is taken out. */
import { ApplicationFailure } from '@temporalio/activity';
import type { Done } from '../protocol/halt.js';
import type { Ending } from '../protocol/task.js';
import type { Activities, Outcome } from '../protocol/workflow.js';
import type { OpenTask } from './open-task.js';

export type ValueOf<Name extends keyof Activities> =
  Awaited<ReturnType<Activities[Name]>> extends Outcome<infer Value> ? Value : never;

const bare = ({ stoppedBy, reason }: Ending): Ending => ({ stoppedBy, reason });

const VALUES: { [Name in keyof Activities]: (value: ValueOf<Name>) => ValueOf<Name> } = {
  open: (opened) => ({
    ...opened,
    checks: opened.checks.map(() => 'check'),
    search: opened.search && { model: opened.search.model },
    ended: opened.ended && bare(opened.ended),
  }),
  think: ({ calls, unfinished }) => ({
    text: '',
    calls: calls.map((call) => ({ ...call, label: call.kind === 'alone' ? 'action' : call.kind })),
    unfinished,
  }),
  act: ({ status }) => ({ status, output: '' }),
  check: ({ passed }) => ({ passed, output: '' }),
  nudge: () => '',
  compact: () => '',
  close: ({ result, more }) => ({
    more,
    result: result && { ...result, message: undefined, answer: '', checks: [], changedFiles: null },
  }),
};

export function veiled<Name extends keyof Activities>(
  name: Name,
  task: OpenTask,
  done: Done<ValueOf<Name>>,
): Done<ValueOf<Name>> {
  if ('value' in done) return { value: VALUES[name](done.value) };
  if ('wait' in done) return { wait: { ...done.wait, why: done.wait.ms === undefined ? done.wait.why : 'waiting' } };
  if (!('ending' in done)) return done;
  // The first ending is the one that `close` journals, so the message gets there without crossing Temporal.
  if (!task.state.result) task.folder.requestStop(done.ending);
  return { ending: bare(done.ending) };
}

export function veiledError(error: unknown): ApplicationFailure {
  const { nextRetryDelay, nonRetryable } = error instanceof ApplicationFailure ? error : {};
  return ApplicationFailure.create({
    message: 'See: dogged status',
    nextRetryDelay: nextRetryDelay ?? undefined,
    nonRetryable: nonRetryable ?? false,
  });
}
