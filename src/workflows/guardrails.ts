/** These pure functions decide when the loop stops by itself. */

import type { Ending } from '../protocol/task.js';
import type { Progress } from '../protocol/workflow.js';
import { limitReached } from '../task/limits.js';
import { STOP_AT_REPEATS, stuck } from '../verdict/judge.js';

const WARN_AT_REPEATS = 3;

/** The model's reason is in the journal. */
const BLOCKED: Ending = { stoppedBy: 'guardrail', reason: 'blocked' };

/** The workflow asks this before each turn. */
export const guardrails = (progress: Progress): Ending | undefined =>
  progress.gaveUp ? BLOCKED : (limitReached(progress) ?? stuck(progress.repeats));

export const isRepeating = ({ repeats }: Progress): boolean => repeats >= WARN_AT_REPEATS && repeats < STOP_AT_REPEATS;
