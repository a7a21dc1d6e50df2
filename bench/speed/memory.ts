/** The peak memory of the worker and the supervisor, as files and output grow to 1 GB. */
import { bash, call, type Reply } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './machine.js';
import { fixed, memoryMb } from './measure.js';

const GB = 1_000_000_000;
const STEPS: [string, Reply][] = [
  ['a small command', bash('echo hello')],
  ['1 GB of output from bash', bash(`yes "$(seq -s ' ' 30)" | head -c ${GB} | tee big.log`, { timeout_s: 900 })],
  [
    '1 GB from python, in one line',
    call('python', { code: 'for _ in range(1000): print("q" * 10**6, end="")', timeout_s: 900 }),
  ],
  ['read, near the end of a 1 GB file', call('read', { path: 'big.log', offset: 12_000_000, limit: 1 })],
  ['edit of that file (refused)', call('edit', { path: 'big.log', old_string: '1', new_string: '2' })],
  ['write over that file (refused)', call('write', { path: 'big.log', content: 'small' })],
];

const peakMb = (pid: number): string => fixed(memoryMb(pid, 'VmHWM'));

export function memory(): Promise<string> {
  return withMachine(async (machine) => {
    const rows: string[][] = [];
    let supervisor = '';
    const task = await machine.task(({ turn, last }) => {
      const done = STEPS[turn - 1]?.[0];
      // A supervisor goes when it has nothing to watch.
      if (task.supervisor) supervisor = peakMb(task.supervisor);
      if (done)
        rows.push([
          done,
          peakMb(machine.pid('worker')),
          supervisor,
          last.trim().split('\n').at(-1)?.slice(0, 60) ?? '',
        ]);
      return STEPS[turn]?.[1] ?? 'Done.';
    });
    const { exitCode, stderr } = await task.run(['--max-context-tokens', '200000']);
    if (exitCode !== 0) throw new Error(`The task failed: ${stderr}`);
    return markdownTable(['After', 'Worker, peak MB', 'Supervisor, peak MB', 'The last line that the model got'], rows);
  });
}
