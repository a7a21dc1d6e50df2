/**
 * `npm run bench:long -- [--turns 10000] [--bytes 2000] [--window 20000]`:
 * whether a late turn costs what an early one did.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import findPrograms from '../test/support/global-setup.js';
import { longTask } from '../test/support/long-task.js';
import { Machine } from '../test/support/machine.js';

const option = (value: number) => ({ type: 'string', default: `${value}` }) as const;
const { values } = parseArgs({ options: { turns: option(10_000), bytes: option(2000), window: option(20_000) } });
const [turns, bytes, window] = [values.turns, values.bytes, values.window].map(Number) as [number, number, number];
if (!(turns >= 1200 && bytes > 0 && window >= 4000)) {
  console.error('--turns is 1200 or more, --bytes 1 or more, and --window 4000 or more.');
  process.exit(2);
}

const megabytes = (size: number): number => Math.round(size / 1e5) / 10;
const sizeOf = (folder: string): number =>
  fs
    .readdirSync(folder, { recursive: true })
    .reduce((sum, name) => sum + fs.statSync(join(folder, String(name))).size, 0);

await findPrograms();
const machine = new Machine();
try {
  const times: number[] = [];
  const workerMb: Record<number, number> = {};
  const { task, result, ...seen } = await longTask(machine, { turns, bytes, window }, (turn) => {
    times[turn] = performance.now();
    if (turn === 0 || turn % (turns / 5) !== 0) return;
    const status = fs.readFileSync(`/proc/${machine.pid('worker')}/status`, 'utf8');
    workerMb[turn] = megabytes(Number(/VmRSS:\s+(\d+)/.exec(status)?.[1]) * 1024);
  });
  const perTurn = (from: number): number => Math.round(((times[from + 500] ?? 0) - (times[from] ?? 0)) / 50) / 10;
  const runs: { historyLength: string }[] = await machine.temporal('workflow', 'list');
  const report = {
    stoppedBy: result.stoppedBy,
    turns: result.iterations,
    ...seen,
    msPerTurn: { '100 to 600': perTurn(100), 'last 500': perTurn(turns - 500) },
    runs: runs.length,
    longestHistory: Math.max(...runs.map(({ historyLength }) => Number(historyLength ?? 0))),
    workerMb,
    outputMb: megabytes(turns * bytes),
    taskFolderMb: megabytes(sizeOf(task.folder)),
    temporalMb: megabytes(sizeOf(join(machine.home, 'engine'))),
  };
  console.log(JSON.stringify(report, null, 2));
  process.exitCode = result.stoppedBy === 'success' && seen.faults.length === 0 ? 0 : 1;
} finally {
  await machine.dispose();
}
