import { expect, test } from 'vitest';
import { sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();
const CHECK = '/usr/bin/python3 -c "import till; assert till.TOTAL == 5"';
const COMPILE = '/usr/bin/python3 -c "import till"';
// The time is set, so that both versions have the same second however slow the machine is.
const save = (total) => `echo 'TOTAL = ${total}' > till.py; touch -d @1700000000 till.py`;

test.each([
  ['ignored', { '.gitignore': '__pycache__\n' }],
  ['not ignored', {}],
])("a check runs Python's source, and not what was compiled in the same second (%s)", async (_name, files) => {
  const script = [bash(`${save(5)}; ${COMPILE}`), bash(save(6)), 'Done.', bash(`${COMPILE}; ${save(5)}`), 'Mended.'];
  const task = await machine.task(script, { ...files, 'till.py': 'TOTAL = 0\n' });
  const result = await task.run(['--check', CHECK, '--no-review', '--no-plan']);
  expect(result).toMatchObject({ stoppedBy: 'success', answer: 'Mended.', iterations: 5, flags: [] });
  expect(result.events.filter(({ type }) => type === 'warning')).toEqual([]);
});
