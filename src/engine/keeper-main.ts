/** The keeper's process, as other processes start it. It lives as long as the engine, so it does not load the CLI. */
import { homePath, openHome } from '../config/paths.js';
import { runKeeper } from './keeper.js';

const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort());
// The keeper must keep running when its log is on a full disk.
process.stderr.on('error', () => {});

void runKeeper(openHome(homePath(process.env)), stop.signal).then(() => process.exit());
