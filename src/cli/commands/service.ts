import { homePath, openHome } from '../../config/paths.js';
import { Engine } from '../../engine/engine.js';
import { installService, uninstallService } from '../../engine/service.js';
import { UsageError } from '../../protocol/errors.js';
import { tell } from '../output.js';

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
