/** What the proof of an honest answer costs: how often the checks run, and how long it takes beside them. */

import { repository } from '../../test/support/rounds.js';
import { bash } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { fixed, median } from './measure.js';

const testOf = (name: string): string =>
  `require('node:test')('${name}', () => require('node:assert').equal(require('./sums').${name}(2), 4));\n`;
const GREEN = { 'sums.js': 'exports.double = (n) => n + n;\n', 'double.test.js': testOf('double') };
const RED = { ...GREEN, 'square.test.js': testOf('square') };
const MEND = `echo 'exports.square = (n) => n * n;' >> sums.js`;
const MEND_WITH_TEST = `${MEND}; cat > square.test.js <<'END'\n${testOf('square')}END`;

const TASKS: [name: string, files: Record<string, string>, work: string, flags: string[]][] = [
  ['A failing test is mended', RED, MEND, []],
  ['The same, with a file left in `/tmp`', RED, `${MEND}; touch /tmp/notes`, []],
  ['The same, with `--worktree`', RED, MEND, ['--worktree']],
  ['A change comes with a new test', GREEN, MEND_WITH_TEST, []],
  ['The same, with `--worktree`', GREEN, MEND_WITH_TEST, ['--worktree']],
];

export function proof(repeats: number): Promise<string> {
  return withMachine(async (machine) => {
    const rows: string[][] = [];
    for (const [name, files, work, flags] of TASKS) {
      const runs: { checks: number; checkMs: number; proofMs: number }[] = [];
      // The first run also warms the engine, and is not counted.
      for (let repeat = 0; repeat <= repeats; repeat++) {
        const task = await machine.task([bash(work), 'Done.'], files);
        repository(task);
        const result = await task.run(['--no-plan', '--check', 'node --test', ...flags]);
        if (result.proof !== 'tested') throw new Error(`${name}: ${result.stderr}`);
        const [, own, ...further] = task.entries('check');
        runs.push({ checks: further.length, checkMs: own.ms, proofMs: task.entries('result')[0].at - own.at });
      }
      const middle = (field: keyof (typeof runs)[number]): string =>
        fixed(median(runs.slice(1).map((run) => run[field])));
      rows.push([name, middle('checks'), middle('checkMs'), middle('proofMs')]);
    }
    return markdownTable(
      [`Median of ${repeats}`, 'Further runs of the check', 'One run, ms', 'From its pass to the ending, ms'],
      rows,
    );
  });
}
