import { Dogged } from '../client.js';
import { tell } from './output.js';

export function connect(): Dogged {
  return new Dogged({ progress: tell });
}

/** For commands that only read: says so if open tasks have no engine, and restarts one that crashed. */
export async function tendEngine(dogged: Dogged): Promise<void> {
  const found = await dogged.tend();
  if (found === 'stopped') tell('The engine is down. Open tasks go on after: dogged up');
  if (found === 'restarting') tell('The engine is down, and is being restarted. Open tasks go on in a moment.');
}
