import { runWorker } from '../../worker.js';
import { tell } from '../output.js';
import { interruption } from '../signals.js';

export async function worker({ managed }: { managed?: boolean }): Promise<number> {
  const onReady = (address: string): void =>
    tell(`${new Date().toISOString()} Worker ${process.pid} is serving, on Temporal at ${address}.`);
  await runWorker({ managed, signal: interruption(), onReady });
  return 0;
}
