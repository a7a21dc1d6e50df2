/** Asks an action's observer whether the action worked. The observer's verdict overrides the action's own. */

import { unlessAborted } from '../../os/abort.js';
import { awakeTimeout } from '../../os/sleeps.js';
import type { Patience } from '../../protocol/actions.js';
import { messageOf } from '../../protocol/errors.js';
import { type Halt, isHalt } from '../../protocol/halt.js';
import { clip } from '../../text/strings.js';
import { observe, type TryResult } from '../../verdict/observer.js';
import type { ToolContext, ToolResult } from '../tool.js';

const MAX_OBSERVER_OUTPUT = 4000;

export async function confirm(
  ran: ToolResult,
  { name, ...patience }: Patience & { name: string },
  tryOnce: (key: string, secondsLeft: number) => Promise<TryResult>,
  { task, key, closing }: ToolContext,
): Promise<ToolResult | Halt> {
  // The observer is asked about an unknown outcome too, since it can find out what happened before the crash.
  if (ran.status !== 'success' && ran.status !== 'unknown') return ran;
  if (closing)
    return {
      ...ran,
      status: 'cancelled',
      output: `${ran.output}\n[It ran, and the task was stopped before its observer confirmed the outcome.]`,
    };
  const observed = await observe(task, { key, label: `observe: ${name}`, ...patience }, tryOnce);
  if (isHalt(observed)) return observed;
  const { verdict, tries } = observed;
  const message = clip(observed.message, MAX_OBSERVER_OUTPUT);
  const summary = {
    pass: 'Its observer confirms that it worked',
    fail: 'Its observer says that it failed',
    timed_out: 'Its observer timed out',
  }[verdict];
  const status = verdict === 'pass' ? 'success' : ran.status === 'unknown' ? 'unknown' : 'error';
  return {
    ...ran,
    status,
    output: `${ran.output}\n${summary}${message ? `: ${message}` : '.'}`,
    observation: { verdict, message, tries },
  };
}

/** Makes one try of an observer that the program hosting the worker has registered. */
export async function tryHostedObserver(
  name: string,
  seen: { inputs: unknown; output: unknown },
  seconds: number,
  { task, observers, signal }: ToolContext,
): Promise<TryResult> {
  const observer = observers?.[name];
  if (!observer) return { verdict: 'fail', message: `This worker has no observer named "${name}".` };
  const limit = AbortSignal.any([signal, awakeTimeout(seconds * 1000)]);
  try {
    const { success, message = '' } =
      (await unlessAborted(limit, () => observer({ ...seen, workspace: task.settings.workspace, signal: limit }))) ??
      {};
    return { verdict: success === undefined ? 'not_yet' : success ? 'pass' : 'fail', message: String(message) };
  } catch (error) {
    return { verdict: signal.aborted ? 'cancelled' : 'not_yet', message: messageOf(error) };
  }
}
