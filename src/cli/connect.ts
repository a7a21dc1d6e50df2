import { type AnyTask, Dogged } from '../client.js';
import { canAsk, yesOrNo } from './ask.js';
import { tell } from './output.js';

export function connect(progress: (line: string) => void = tell, ephemeral?: boolean): Dogged {
  const allowUnconfined = async (why: string, cure?: string): Promise<boolean> =>
    canAsk() &&
    yesOrNo(
      `No sandbox can be had: ${why}.\n${cure ? `${cure}\n` : ''}Run the model's commands with all your rights, now and from now on?`,
    );
  return new Dogged({ progress, allowUnconfined, ephemeral });
}

/** Finds each task once. A mistyped id is reported before anything is done to the others. */
export async function findAll(ids: string[], dogged = connect()): Promise<AnyTask[]> {
  const tasks = await Promise.all(ids.map((id) => dogged.find(id)));
  return [...new Map(tasks.map((task) => [task.id, task])).values()];
}

/** Commands that only read call this. It says so if open tasks have no engine, and restarts one that crashed. */
export async function tendEngine(dogged: Dogged): Promise<void> {
  const found = await dogged.tend();
  if (found === 'stopped') tell('The engine is down. Open tasks go on after: dogged up');
  if (found === 'restarting') tell('The engine is down, and is being restarted. Open tasks go on in a moment.');
}
