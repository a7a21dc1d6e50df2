import { evidenceRows } from '../../client/words/evidence.js';
import { indented, verdict } from '../../client/words/format.js';
import type { TaskEvent, TurnTrace } from '../../client.js';
import { reasoningOf } from '../../protocol/reasoning.js';
import { printable } from '../../text/strings.js';
import { connect, tendEngine } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { linesOf, reasoningLines } from '../lines.js';
import { isTerminal, print, printJsonArray, tell } from '../output.js';
import { evidenceLines } from '../task-lines.js';
import { plainStyle } from '../view.js';

const OUTPUT_LINES = 20;

function* fromTurn(traces: Iterable<TurnTrace>, first: number): Generator<TurnTrace> {
  for (const trace of traces) if (trace.turn >= first) yield trace;
}

function fromLatestItems(events: TaskEvent[], count: number | undefined): TaskEvent[] {
  const shown = events.filter((event) => event.type === 'item' && !['proved', 'answered'].includes(event.event));
  const from = count && shown.at(-count);
  return from ? events.slice(events.indexOf(from)) : events;
}

export async function log(id: string, flags: ViewFlags & { tail?: number }): Promise<number> {
  const dogged = connect();
  const task = await dogged.find(id);
  const onDamage = (offset: number): void =>
    tell(`Warning: the journal's line at byte ${offset} is damaged and was skipped.`);
  const diffLines = flags.verbose ? Infinity : isTerminal(process.stdout) ? OUTPUT_LINES : 0;
  const style = { ...plainStyle(process.stdout, flags.verbose ? Infinity : OUTPUT_LINES), diffLines };
  const { items, turn: turns = 0 } = flags.tail || flags.json ? await task.status() : {};
  // A backlog takes no turns. Its log is of what happened to its items.
  const latest = items && fromLatestItems([...(await task.log(onDamage))], flags.tail);
  const first = flags.tail && !latest ? turns - flags.tail + 1 : 0;
  if (flags.json) await printJsonArray(latest ?? fromTurn(await task.trace(onDamage), first));
  let turn = 0;
  for (const event of flags.json ? [] : (latest ?? (await task.log(onDamage)))) {
    if (event.type === 'turn') turn = event.turn;
    if (turn < first && first > 1) continue;
    const lines = linesOf(event, style);
    if (event.type === 'turn' && flags.reasoning)
      lines.unshift(...reasoningLines(reasoningOf(event.reply), style.paint));
    if (event.type === 'turn')
      lines.unshift(style.paint('dim', `— turn ${event.turn}, ${new Date(event.at).toISOString()}`));
    if (event.type === 'nudge') lines.push(style.paint('dim', indented(event.text, '    ', style.outputLines)));
    if (event.type === 'compaction' && event.method === 'summary') lines.push(indented(event.summary, '    '));
    if (event.type === 'hold') lines.push(`? ${printable(event.message)}`);
    if (event.type === 'stopped') lines.push(verdict(event), ...evidenceLines(evidenceRows(event), style.paint));
    if (lines.length > 0) await print(lines.join('\n'));
  }
  await tendEngine(dogged);
  return 0;
}
