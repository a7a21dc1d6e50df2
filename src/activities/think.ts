/** One turn: read the inbox, fit the window, call the model, journal its reply. */
import { existsSync } from 'node:fs';
import { whyUnfinished } from '../context/nudges.js';
import type { Context } from '../context/window.js';
import { LiveWriter } from '../journal/live.js';
import type { Failure } from '../model/complete.js';
import { keys } from '../protocol/keys.js';
import type { Ending } from '../protocol/task.js';
import { clip } from '../protocol/text.js';
import type { ReplySummary } from '../protocol/workflow.js';
import { summarise } from './calls.js';
import { fittedContext } from './compact.js';
import { callModel, learned } from './model-call.js';
import type { OpenTask } from './open-task.js';
import { honourWait, setback } from './setback.js';
import { endingOf, mustHalt, readLetters } from './steering.js';
import { type Done, type Halt, PREVIEW, STALE } from './step.js';
import { promptOf, toolboxOf } from './tools.js';

const MAX_OVERFLOWS = 3;
/** A refusal that gives no size is believed only if the request was at least this large. */
const SMALLEST_GUESSED_WINDOW = 4000;

const failed = (reason: Ending['reason'], message: string): Halt => ({
  ending: { stoppedBy: 'error', reason, message },
});

export function think(task: OpenTask, turn: number): Promise<Done<ReplySummary>> {
  return task.once(keys.turn(turn), async () => {
    const halt = task.turn(turn) ? undefined : await takeTurn(task, turn);
    const entry = turn === task.state.turn ? task.turn(turn) : undefined;
    if (!entry) return halt ?? STALE;
    const { reply } = entry;
    const { checks, limits } = task.settings;
    if (limits.cost && entry.usage.cost === undefined) {
      return failed(
        'unknown_price',
        'The endpoint reports no cost, so --max-cost cannot hold. Put its prices in the config file.',
      );
    }
    const unfinished =
      reply.calls.length > 0 ? undefined : whyUnfinished(reply, task.journal.entries, checks.length > 0);
    return { value: { text: clip(reply.text, PREVIEW), calls: summarise(task, entry), unfinished } };
  });
}

async function takeTurn(task: OpenTask, turn: number): Promise<Halt | undefined> {
  const ending = endingOf(task);
  if (ending) return ending;
  if (turn !== task.state.turn + 1 || task.isMidTurn) return STALE;
  await readLetters(task);
  const halt = await mustHalt(task);
  if (halt) return halt;
  honourWait(task);
  const { workspace } = task.settings;
  if (!existsSync(workspace))
    return failed('workspace_missing', `The workspace ${workspace} is gone. Put it back, then resume.`);
  await task.todo.restore(task.state.plan);
  // The last turn's records stay, in case the journal's tail is lost.
  task.commands.forget((key) => Number.parseInt(key, 10) < turn - 1);

  for (let overflows = 0; ; overflows++) {
    const context = await fittedContext(task, overflows > 0);
    if (!('value' in context)) return context;
    const failure = await request(task, turn, context.value);
    if (!failure) return undefined;
    if (failure.kind !== 'overflow' || overflows === MAX_OVERFLOWS) return setback(task, failure);
    const { tokens } = context.value;
    const window = failure.window ?? (tokens > SMALLEST_GUESSED_WINDOW ? tokens : undefined);
    if (window && window < (learned(task).window ?? Infinity)) task.note({ type: 'learned', ...learned(task), window });
  }
}

async function request(task: OpenTask, turn: number, context: Context): Promise<Failure | undefined> {
  const { settings, journal } = task;
  const toolbox = toolboxOf(task);
  const live = new LiveWriter(task.folder.live, turn);
  const began = Date.now();
  try {
    const outcome = await callModel(task, {
      system: promptOf(task).system,
      messages: [context.first, ...context.exchanges.map(({ message }) => message)],
      tools: toolbox.specs,
      force: turn === 1 && settings.planning === 'first' && toolbox.has('plan') ? 'plan' : undefined,
      serial: settings.serial,
      promptTokens: context.tokens,
      onText: (text) => live.write(text),
    });
    if ('failure' in outcome) return outcome.failure;
    const { tokens, bytes, messages } = context;
    const cut = (journal.last('compaction')?.seq ?? 0) > (journal.last('turn')?.seq ?? 0);
    const ms = Date.now() - began;
    await task.record({
      type: 'turn',
      key: keys.turn(turn),
      turn,
      ...outcome,
      context: { tokens, bytes, messages, cut },
      ms,
    });
    return undefined;
  } finally {
    live.end();
  }
}
