/** Turns a task's settings into what each of its commands may reach. */
import { join } from 'node:path';
import { ownerOf } from '../../config/task-kind.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { visitsFile } from '../../config/visits.js';
import type { Access } from '../../protocol/network.js';
import { routeIn } from '../../protocol/route.js';
import { hostsIn } from '../../text/hosts.js';

/**
 * The task's own commands share their servers with its sub-tasks and the person. A copy's are `apart`, so that neither
 * answers for the other. A `held out` run could send its tests to any host, so it gets only those that its checks name.
 */
export type Standing = 'own' | 'apart' | 'held out';

function namedByChecks({ holdout, checks, env }: TaskSettings): string[] {
  const withValues = (check: string): string =>
    check.replace(/\$\{?(\w+)\}?/g, (all, name: string) => env[name] ?? all);
  return hostsIn(...(holdout?.checks ?? checks).map(withValues));
}

/** Returns undefined if commands have the machine's network, or none. */
export function accessOf(settings: TaskSettings, taskFolder: string, standing: Standing): Access | undefined {
  const { reach, network, mode } = settings.policy;
  if (!reach || !network || mode === 'off') return undefined;
  const owner = join(taskFolder, '..', ownerOf(settings));
  const common = { route: routeIn(settings.env), log: visitsFile(owner) };
  if (standing === 'held out') return { ...common, named: namedByChecks(settings), learned: [], asksTools: false };
  const named = [...reach.named, ...reach.ofShell];
  return { ...common, named, learned: reach.learned, asksTools: true, family: standing === 'own' ? owner : undefined };
}
