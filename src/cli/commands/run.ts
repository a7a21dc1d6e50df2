import type { AnyTask } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { baselineInWords } from '../../protocol/rounds.js';
import { connect } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { type GoalFlags, wholeTask } from '../goal.js';
import { EXIT, json, print, tell } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

const TO_BEGIN_MS = 15_000;
const TO_FAIL_MS = 4000;

export async function run(
  words: string[],
  flags: GoalFlags & ViewFlags & { detach?: boolean; ephemeral?: boolean },
): Promise<number> {
  const { detach, ephemeral } = flags;
  if (ephemeral && detach) throw new UsageError('An --ephemeral engine ends with this command, so it cannot --detach.');
  const options = await wholeTask(words, flags);
  const interrupt = interruption();
  const dogged = connect(tell, ephemeral);
  try {
    const starting = 'pool' in options ? dogged.send(options) : dogged.start(options, interrupt);
    const task = await starting.catch((error) => (interrupt.aborted ? undefined : Promise.reject(error)));
    if (!task) return EXIT.cancelled;
    if (!detach) return await watch(task, { ...flags, owned: true, interrupt, after: flags.json ? 0 : 1 });
    await print(flags.json ? json({ type: 'started', id: task.id, ui: task.uiUrl ?? null }) : task.id);
    if ('pool' in options) return 0;
    const { runs, hasSetup } = (await import('../../client/start.js')).commandsBeforeWork(dogged.home, task.id);
    if (runs > 0 || hasSetup) await warnOfChecks(options.attempts ? dogged.task(`${task.id}.1`) : task, runs);
    return 0;
  } finally {
    await dogged.close();
  }
}

/** A check, a metric or a set-up that cannot run fails at once, and the person should hear of it before they walk away. */
async function warnOfChecks(task: AnyTask, checks: number): Promise<void> {
  const stop = new AbortController();
  let timer = setTimeout(() => stop.abort(), TO_BEGIN_MS);
  let left = checks;
  for await (const event of task.events({ after: 0, signal: stop.signal })) {
    if (event.type === 'warning') tell(`Warning: ${event.message}`);
    if (event.type === 'baseline') tell(baselineInWords(event));
    if (event.type === 'result' && event.stoppedBy === 'error') tell(`The task has stopped. ${event.message}`);
    if (
      event.type === 'baseline' ||
      (event.type === 'check' && --left === 0) ||
      (event.type === 'setup' && event.passed && !left)
    )
      break;
    if (event.type !== 'checking' || left < checks) continue;
    clearTimeout(timer);
    timer = setTimeout(() => stop.abort(), TO_FAIL_MS);
  }
  clearTimeout(timer);
}
