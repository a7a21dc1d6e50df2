/** Shows the model the results of the checks before it does any work. */
import type { StoredTask } from '../journal/task.js';
import { BYTES_PER_TOKEN } from '../model/meter.js';
import { until } from '../os/process.js';
import { clip } from '../text/strings.js';
import { goalVerdicts } from '../verdict/checks.js';

/** The first turn waits this long for the checks. A slower check runs on during that turn, and is shown after it. */
const MAX_WAIT_MS = 20_000;
const MAX_OUTPUT = 4000;

/** Gives undefined until every check has run. */
export function precheckReport(task: StoredTask): string | undefined {
  const { checks, contextTokens } = task.settings;
  const verdicts = goalVerdicts(task, 0)
    .slice(0, checks.length)
    .filter((verdict) => verdict !== undefined);
  if (verdicts.length === 0 || verdicts.length < checks.length) return undefined;
  const maxOutputEach = Math.min(MAX_OUTPUT, (contextTokens * BYTES_PER_TOKEN) / 16) / checks.length;
  return verdicts
    .map(({ command, passed, output }) =>
      `Before any work, this check ${passed ? 'passed already' : 'failed'}: ${clip(command, 300)}\n${passed ? '' : clip(output, Math.max(200, maxOutputEach))}`.trim(),
    )
    .join('\n\n');
}

export async function awaitPrecheck(task: StoredTask, signal: AbortSignal): Promise<void> {
  const { precheck, checks } = task.settings;
  if (!precheck || checks.length === 0 || task.prompt) return;
  await until(
    () => signal.aborted || precheckReport(task) !== undefined || task.folder.stop() !== undefined,
    MAX_WAIT_MS,
    10,
  );
}

export function tellOfPrecheck(task: StoredTask): void {
  const text = precheckReport(task);
  const key = 'precheck';
  if (text && task.prompt?.lacksPrecheck && !task.journal.has(key)) task.note({ type: 'note', key, text });
}
