/** The real Temporal UI, in headless Chromium. With SCREENSHOT=docs/temporal-ui.png it also takes the README's picture. */

import { expect, test } from 'vitest';
import { openBrowser } from '../support/browser.js';
import { eventually } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash, call, plan, refusal } from '../support/scripted-model.js';

const GOAL = 'Port src/ to the v2 API, with no <b>any</b> and no *TODO* left';
const SCRIPT = [
  plan({ title: 'Port the client', check: 'grep -q v2 src/client.js' }, 'Update the docs', {
    title: 'Make the tests pass',
    check: 'npm test',
  }),
  call('edit', { path: 'src/client.js', old_string: 'v1', new_string: 'v2' }),
  call('finish_step', { step: 1 }),
  call('delegate', { goal: 'Describe the v2 API in the README' }),
  call('finish_step', { step: 2 }),
  bash('npm test'),
];
const FILES = {
  'src/client.js': "export const api = '/v1';\n",
  'package.json': '{ "scripts": { "test": "touch testing; sleep 100" } }',
};

test('someone who opens a task in the UI sees its story, can filter for it, and can cancel it', async () => {
  const machine = ownMachine();
  const task = await machine.task(
    ({ turn, messages }) => (messages[1].content.includes('Goal:\nDescribe') ? 'Described.' : SCRIPT[turn]),
    FILES,
  );
  task.goal = GOAL;
  Object.assign(task, { id: 'port-to-v2' });
  await task.start();
  const done = await machine.task(['Done.']);
  const failed = await machine.task([refusal(401, 'Incorrect API key')]);
  await Promise.all([done.run(), failed.run(), eventually(() => task.has('testing'))]);

  const browser = await openBrowser();
  const page = await browser.newPage({ viewport: { width: 1400, height: 1020 } });
  page.setDefaultTimeout(60_000);
  const shows = async (...texts: (string | RegExp)[]) => {
    let all = '';
    const has = (text) => (typeof text === 'string' ? all.includes(text) : text.test(all));
    await eventually(async () => {
      // Summaries and details are in frames of their own.
      all = (
        await Promise.all(
          page.frames().map((frame) =>
            frame
              .locator('body')
              .innerText({ timeout: 2000 })
              .catch(() => ''),
          ),
        )
      ).join('\n');
      return texts.every(has);
    }).catch(() => {});
    expect(
      texts.filter((text) => !has(text)),
      all,
    ).toEqual([]);
  };

  const { ui } = await task.status();
  await page.goto(ui);
  await shows('port-to-v2', 'Running', 'bash: npm test', 'check: step 1', 'edit: src/client.js');
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  const run = page.url().replace(/\/\w+(\?.*)?$/, '');
  await page.goto(`${run}/user-metadata`);
  await shows(GOAL, '✅ Port the client', '⬜ Make the tests pass');
  await page.goto(`${run}/history`);
  await shows('Edited src/client.js');
  await page.goto(`${run}/relationships`);
  await shows('port-to-v2.4-1');

  const filter = (query: string) => page.goto(`${ui.replace(/\/[^/]+$/, '')}?query=${encodeURIComponent(query)}`);
  await filter(`DoggedState="error" AND DoggedModel="scripted"`);
  await shows(failed.id, 'Failed', /\b1\sWorkflow\b/);
  await filter(`DoggedWorkspace="${done.workspace}"`);
  await shows(done.id, 'Completed', /\b1\sWorkflow\b/);

  await page.goto(ui);
  await page.getByRole('button', { name: 'More Actions' }).click();
  await page.getByRole('menuitem', { name: 'Send a Signal' }).click();
  const dialog = page.getByRole('dialog').filter({ hasText: 'Signal' });
  await dialog.locator('button:has(#signal-select)').click();
  await page.getByRole('option', { name: 'cancel' }).click();
  await dialog.getByRole('button', { name: 'Submit' }).click();
  expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled' });
  expect(task.commands()).toEqual([]);
  await filter(`DoggedState="cancelled"`);
  await shows('port-to-v2', 'Canceled');
});
