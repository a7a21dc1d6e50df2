/** This module strips the content of a `--private` task from each activity's outcome, before that reaches Temporal. */

import type { StoredTask } from '../journal/task.js';
import { type Done, ended, waiting } from '../protocol/halt.js';
import type { Ending } from '../protocol/task.js';
import type { Activities, Failed, Outcome } from '../protocol/workflow.js';

export type ValueOf<Name extends keyof Activities> =
  Awaited<ReturnType<Activities[Name]>> extends Outcome<infer Value> ? Value : never;

const bare = ({ stoppedBy, reason }: Ending): Ending => ({ stoppedBy, reason });
const withoutMessage = (failed: Failed): Failed => ({ ...failed, failure: { ...failed.failure, message: '' } });

const VALUES: { [Name in keyof Activities]: (value: ValueOf<Name>) => ValueOf<Name> } = {
  open: (opened) => ({
    ...opened,
    checks: opened.checks.map(() => 'check'),
    search: opened.search && { model: opened.search.model },
    ended: opened.ended && bare(opened.ended),
  }),
  think(value) {
    if (!('calls' in value)) return 'failure' in value ? withoutMessage(value) : value;
    const calls = value.calls.map((call) => ({ ...call, label: call.kind === 'alone' ? 'action' : call.kind }));
    return { text: '', calls, unfinished: value.unfinished };
  },
  compact: (value) => ('failure' in value ? withoutMessage(value) : value),
  recover: () => null,
  act: ({ status }) => ({ status, output: '' }),
  check: ({ passed }) => ({ passed, output: '' }),
  prove: () => '',
  review: (value) => (typeof value === 'string' ? '' : withoutMessage(value)),
  nudge: () => '',
  awaitAttempts: () => null,
  nextUp: (next) => next,
  startItem: (child) => child,
  landItem: () => '',
  checkBranch: () => '',
  setUp: () => '',
  baseline: () => '',
  beginRound: () => '',
  endRound: () => '',
  look: (looked) => looked,
  close: ({ result, ...closed }) => ({
    ...closed,
    result: result && {
      ...result,
      message: undefined,
      answer: '',
      checks: [],
      flags: result.flags.map(({ kind }) => ({ kind, path: '', detail: '' })),
      changedFiles: null,
      changedCount: undefined,
      lostWork: undefined,
      metric: undefined,
      commit: undefined,
      stoppedJobs: undefined,
    },
  }),
};

export function redacted<Name extends keyof Activities>(
  name: Name,
  task: StoredTask,
  done: Done<ValueOf<Name>>,
): Done<ValueOf<Name>> {
  if ('value' in done) return { value: VALUES[name](done.value) };
  if ('wait' in done) return waiting({ ...done.wait, why: done.wait.ms === undefined ? done.wait.why : 'waiting' });
  if (!('ending' in done)) return done;
  // `close` journals the first ending in the `stop` file, so the message reaches the journal without crossing Temporal.
  // A contest's or a backlog's message comes from its children, and its ending must first be confirmed under the family's lock.
  if (!task.state.result && name !== 'awaitAttempts' && name !== 'nextUp') task.folder.requestStop(done.ending);
  return ended(bare(done.ending));
}
