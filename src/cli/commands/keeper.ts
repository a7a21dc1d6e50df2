import { homePath, openHome } from '../../config/paths.js';
import { runKeeper } from '../../engine/keeper.js';
import { EngineRecords } from '../../engine/records.js';
import { interruption } from '../signals.js';

/** Started by other commands, and with `--boot` by the user service. */
export async function keeper({ boot }: { boot?: boolean }): Promise<number> {
  const home = openHome(homePath(process.env));
  if (boot) new EngineRecords(home).remove('down');
  await runKeeper(home, interruption());
  return 0;
}
