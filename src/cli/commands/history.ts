import { duration } from '../../client/words/format.js';
import { oneLine } from '../../text/strings.js';
import { connect, tendEngine } from '../connect.js';
import { painter, print, printJsonArray, tell } from '../output.js';

const COLOURS = { running: 'cyan', success: 'green', error: 'red', cancelled: 'dim', unknown: 'yellow' } as const;

export async function history(
  id: string | undefined,
  { limit, json }: { limit: number; json?: boolean },
): Promise<number> {
  const dogged = connect();
  const records = id === undefined ? dogged.history(limit) : await (await dogged.find(id)).history(limit);
  const paint = painter(process.stdout);
  const depths = new Map<string | null, number>([[null, -1]]);
  if (json) await printJsonArray(records);
  else if (records.length === 0) tell('No action has run.');
  for (const { runId, parent, status, display, observation, startedAt, endedAt } of json ? [] : records) {
    const depth = (depths.get(parent) ?? -1) + 1;
    depths.set(runId, depth);
    const took = duration((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt));
    const observed = observation ? `; observer: ${observation.verdict}, ${oneLine(observation.message, 60)}` : '';
    const when = paint('dim', startedAt.replace('T', ' ').replace(/\.\d+/, ''));
    await print(
      `${when}  ${paint(COLOURS[status], status.padEnd(10))}${'  '.repeat(depth)}${display} ${paint('dim', `(${runId}, ${took}${observed})`)}`,
    );
  }
  await tendEngine(dogged);
  return 0;
}
