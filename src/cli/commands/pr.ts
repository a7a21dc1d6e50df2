import type { PullOptions } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { connect } from '../connect.js';
import { EXIT, json, print, tell } from '../output.js';
import { interruption } from '../signals.js';

export async function pr(
  id: string,
  { base, maxFixes, pushCiFiles, pushOwnCommits, ...flags }: PullOptions & { json?: boolean },
): Promise<number> {
  const task = await connect().find(id);
  if (!('pullRequest' in task))
    throw new UsageError("A pool's task is pushed by its worker, if it is sent with --push.");
  const interrupt = interruption();
  const asked = task.pullRequest({ base, maxFixes, pushCiFiles, pushOwnCommits }, interrupt);
  const pull = await asked.catch((error) => (interrupt.aborted ? null : Promise.reject(error)));
  if (pull === null) return EXIT.cancelled;
  if (flags.json) await print(json(pull ?? null));
  else if (pull) await print(pull.url);
  if (!pull) tell(`Task ${task.id} is at work, and opens its pull request once that is proved.`);
  else if (pull.isWatched) tell(`dogged watches it from now on. To wait for CI: dogged wait ${task.id}`);
  else tell(`The pull request is ${pull.state}.`);
  return 0;
}
