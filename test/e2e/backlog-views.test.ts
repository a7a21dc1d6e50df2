import { expect, test } from 'vitest';
import { byItem, listed } from '../support/backlog.js';
import { eventually } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { call, gate } from '../support/scripted-model.js';
import { inTerminal } from '../support/terminal.js';

const machine = sharedMachine({ viaCli: true });

test('a person follows a backlog, answers one item, and is told what the others need', { tags: 'slow' }, async () => {
  const slow = gate<string>();
  const task = await machine.task(
    byItem({
      asks: [call('ask_user', { question: 'Which colour?' }), ({ last }) => write('asks', last)],
      quits: [call('give_up', { reason: 'There is no \x1b[2Jkey.' })],
      slow: [write('slow', 1), () => slow.opened],
    }),
  );
  const git = repository(task);
  const { id } = task;
  const items = [
    ...['asks', 'quits', 'slow'].map((name) => ({ id: name, goal: `Make ${name}`, check: `test -e ${name}` })),
    { id: 'later', goal: 'Go on', after: ['quits'] },
  ];
  const notify = 'echo "$DOGGED_TASK_ID/$DOGGED_BACKLOG/$DOGGED_REASON/$DOGGED_ITEMS" >> "$TOLD"';
  const flags = [...listed(task, items), '--id', id, '--jobs', '3', '--ask', '--notify', notify];
  const terminal = inTerminal(task, ['run', ...flags], { columns: 100, env: { TOLD: task.path('told') } });

  await terminal.shows(
    /(?=.*\? asks +Make asks +asks you\n).*slow +Make slow +turn 1\n.*0 of 4 items landed, 2 need you/s,
  );
  await terminal.shows(/quits gave up: Make quits\n +There is no key\.\n +To answer: dogged say \w+\.quits/);
  expect((await machine.cli(['top'])).stdout).toMatch(
    new RegExp(`${id} +running, 2 need you +0/4[^]*${id}.asks +needs you`),
  );

  slow.open('Done.');
  await terminal.shows(/✓ slow landed: Make slow \(tested, .*\? \w+\.asks: Which colour\?/s);
  terminal.type('Teal\r');
  expect(await terminal.exit).toBe(3);
  expect(await terminal.screen()).toMatch(/Items are left.*It holds up 1 item: later\..*git merge dogged/s);
  expect(git('show', `dogged/${id}:asks`)).toContain('Teal');
  // The answer went to the item that asked, and not to the whole backlog.
  expect(task.entries('message')).toEqual([]);

  const [whole, landed] = await Promise.all([task.do('status'), task.cli(['status', `${id}.slow`])]);
  expect(whole.stdout).toMatch(
    /2 of 4 items landed, 1 needs you, 1 skipped.*✓ asks +landed, tested.*– later +skipped/s,
  );
  expect(landed.stdout).toContain(`It landed in ${id}, as ${git('rev-parse', '--short=7', `dogged/${id}~`)}.`);
  expect(landed.stdout).not.toContain('git merge');
  const [unstarted, forked, logged] = await Promise.all([
    task.cli(['say', `${id}.later`, 'Hello']),
    task.cli(['fork', `${id}.slow`]),
    task.do('log', '--tail', '1'),
  ]);
  expect([unstarted.stderr, forked.stderr, logged.stdout]).toEqual([
    expect.stringContaining(`Item later of ${id} has not started`),
    expect.stringContaining('has landed'),
    expect.stringMatching(/^✓ asks landed/),
  ]);
  await eventually(() => task.read('told').includes('items_left'));
  expect(task.read('told')).toContain(`${id}.asks/${id}/question/\n`);
  expect(task.read('told')).toContain(
    `${id}/${id}/items_left/blocked quits\nskipped later\nlanded asks\nlanded slow\n`,
  );
});
