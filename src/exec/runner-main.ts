/** The one process that a sandbox is started for. It runs the commands that its supervisor sends, a JSON line each. */
import { createInterface } from 'node:readline';
import { type Ended, LocalLauncher, type Order } from './launcher.js';
import { grantWishes } from './network/inside.js';

export type RunnerRequest = { id: number } & (
  | { type: 'run'; order: Order }
  | { type: 'cancel'; mark: string }
  | { type: 'idle' }
  | { type: 'stop' }
);
export type RunnerResponse = { id: number; ended?: Ended; idle?: boolean };

// With this title, a command's `pkill node` misses the runner. Without a handler, SIGUSR1 would open Node's debugger.
process.title = 'dogged-runner';
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGUSR1']) process.on(signal, () => {});

const launcher = new LocalLauncher({ mark: '', all: true });
const respond = (response: RunnerResponse): boolean => process.stdout.write(`${JSON.stringify(response)}\n`);

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const request = JSON.parse(line) as RunnerRequest;
    const { id } = request;
    launcher.watch();
    if (request.type === 'run') respond({ id, ended: await launcher.run(request.order) });
    else if (request.type === 'idle') respond({ id, idle: await launcher.isIdle() });
    else {
      await (request.type === 'cancel' ? launcher.cancel(request.mark) : launcher.stop());
      respond({ id });
    }
  })
  .on('close', () => process.exit(0));
grantWishes();
respond({ id: 0 });
