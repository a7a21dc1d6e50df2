/** These commands run the keeper, which keeps the engine alive, and install the service that starts it at boot. */
import { homePath, openHome } from '../../config/paths.js';
import { Engine } from '../../engine/engine.js';
import { runKeeper } from '../../engine/keeper.js';
import { EngineRecords } from '../../engine/records.js';
import { installService, uninstallService } from '../../engine/service.js';
import { UsageError } from '../../protocol/errors.js';
import { tell } from '../output.js';
import { interruption } from '../signals.js';

/** The user service starts this one, with `--boot`. */
export async function keeper({ boot }: { boot?: boolean }): Promise<number> {
  const home = openHome(homePath(process.env));
  if (boot) new EngineRecords(home).remove('down');
  await runKeeper(home, interruption());
  return 0;
}

export async function service(action: string): Promise<number> {
  if (action !== 'install' && action !== 'uninstall')
    throw new UsageError('Run "dogged service install" or "dogged service uninstall".');
  const { env } = process;
  const home = openHome(homePath(env));
  // At boot there is no shell, so what this one says about Temporal is recorded now.
  if (action === 'install') await new Engine(home, env, tell).configure();
  for (const line of await (action === 'install' ? installService : uninstallService)(home, env)) tell(line);
  return 0;
}
