import { connect } from '../connect.js';
import { EXIT, json, print, tell } from '../output.js';
import { interruption } from '../signals.js';
import { conclude } from '../watch.js';

export async function wait(id: string, flags: { json?: boolean }): Promise<number> {
  for await (const event of connect().task(id).events({ after: Infinity, signal: interruption() })) {
    if (event.type === 'notice') tell(event.message);
    if (event.type !== 'result') continue;
    if (flags.json) await print(json(event));
    return conclude(event, flags);
  }
  return EXIT.cancelled;
}
