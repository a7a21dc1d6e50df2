/** Each command here starts a few processes that only sleep, and that end by themselves. */
import { expect, test } from 'vitest';
import { sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();

test.each(['workspace', 'off'])(
  'with the sandbox %s, a command is the first to be killed for memory, and is killed if it starts too many processes',
  async (mode) => {
    const task = await machine.task([
      bash('sleep 60 > /dev/null 2>&1 & echo $! > server'),
      bash('for n in $(seq 26); do sleep 60 & done; wait'),
      bash('kill -0 $(cat server) && cat /proc/self/oom_score_adj /proc/$PPID/oom_score_adj'),
      'Done.',
    ]);
    await task.run(['--sandbox', mode], { env: { DOGGED_MAX_PROCESSES: '20' } });
    expect(task.model.last.results.slice(1)).toEqual([
      expect.stringMatching(/more than 20 processes.*SIGKILL/s),
      expect.stringMatching(/^1000\n(?!1000)-?\d+\n\[exit code 0\]$/),
    ]);
  },
);
