import { expect, test } from 'vitest';
import { newSettings } from '../../src/client/settings.js';
import { openHome } from '../../src/config/paths.js';
import { Journal } from '../../src/journal/journal.js';
import { statusOf } from '../../src/journal/status.js';
import { TaskStore } from '../../src/journal/store.js';
import { fileMachine } from '../support/machines.js';

const machine = fileMachine();

test('sub-tasks are listed in the order of their calls, whichever was ready first', async () => {
  const home = openHome(machine.home);
  const store = new TaskStore(home);
  const settings = await newSettings({ id: 'top', goal: 'Work', workspace: machine.env.TMPDIR }, machine.env, home);
  store.create(settings, { open: false });
  const journal = new Journal(store.folder('top').journal);
  for (const call of [2, 10, 1]) {
    const id = `top.1-${call}`;
    store.create({ ...settings, id, ancestors: ['top'] }, { open: false });
    journal.append({ type: 'delegated', key: `1.${call}.delegated`, action: `1.${call}`, task: id });
  }
  expect(statusOf(store.folder('top'), true).subTasks.map(({ id }) => id)).toEqual(['top.1-1', 'top.1-2', 'top.1-10']);
});
