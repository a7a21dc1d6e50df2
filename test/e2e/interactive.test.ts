import { expect, test } from 'vitest';
import { eventually, GATED } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, gate, plan } from '../support/scripted-model.js';
import { inTerminal } from '../support/terminal.js';

const machine = sharedMachine({ viaCli: true });
const CTRL_C = '\u0003';
const CTRL_D = '\u0004';
const UP = '\u001b[A';
const LEFT = '\u001b[D';
const userTexts = (request) => request.messages.filter(({ role }) => role === 'user').map(({ content }) => content);

test.each([80, 140])('a conversation at %i columns: banner, editing, paste, streaming and history', async (columns) => {
  const reply = gate();
  const long = 'word '.repeat(60).trim();
  const task = await machine.task([
    { text: `Hel\u001b[2J\u001b]0;pwned\u0007lo ${long}`, until: reply.opened },
    'Two.',
    'Three.',
    'Four.',
  ]);
  const terminal = inTerminal(task, ['--id', task.id], { columns });
  await terminal.shows(
    new RegExp(
      `^dogged .*\nWorkspace +${task.workspace}\nModel +scripted\nSandbox +workspace\nTask +new\n.*/help.*\n\nscripted\n>$`,
    ),
  );
  terminal.type(`hi thre${LEFT}${LEFT}e\r`);
  await terminal.shows(/> hi there\nTask .*\nHello word.*turn 1 .*\n>$/s);
  terminal.type(`half typed ${long}`);
  reply.open();
  await terminal.shows(/1 turn, .*tokens\n\nscripted.*\n> half typed/);
  terminal.type(CTRL_C);
  await terminal.shows(/tokens\n\nscripted.*\n>$/);
  terminal.type('see \u001b[200~def f():\r\n\treturn 1\u001b[201~');
  await terminal.shows(/> see \[paste \d+: 2 lines\]$/);
  terminal.type('\r');
  await terminal.shows(/Two\.\n2 turns/);
  terminal.type('one\\\r');
  await terminal.shows(/> one(\n|$)/);
  terminal.type('two\r');
  await terminal.shows(/> one\n> two\nThree\.\n3 turns/);
  terminal.type(CTRL_D);
  expect(await terminal.exit).toBe(0);

  const screen = await terminal.screen();
  expect([screen.match(/word/g)?.length, screen.match(/hi there/g)?.length]).toEqual([60, 1]);
  expect(terminal.raw).not.toMatch(/pwned|\[2J/);
  expect(task.model.requests[0].body.tool_choice).toBeUndefined();

  const again = inTerminal(task, ['-c'], { columns });
  await again.shows(new RegExp(`Task +${task.id}\n.*Three\\..*>$`, 's'));
  again.type(`${UP}${UP}${UP}\r`);
  await again.shows(/Four\.\n4 turns/);
  again.type('/q\r');
  expect(await again.exit).toBe(0);
  const pasted = 'see def f():\n\treturn 1';
  expect(userTexts(task.model.last).slice(1)).toEqual([pasted, 'one\ntwo', pasted]);
});

test('while it works: text is queued in order, commands act at once, Ctrl-C interrupts, and a second terminal follows', async () => {
  const task = await machine.task(
    [
      plan('Alpha', 'Beta'),
      bash(GATED),
      bash('touch second; sleep 600'),
      plan('Alpha'),
      call('finish_step', { step: 1 }),
      'Done.',
    ],
    {
      '.agents/skills/ship/SKILL.md': '---\nname: ship\ndescription: Cut a release\n---\n',
    },
  );
  const terminal = inTerminal(task, ['--id', task.id, '-v']);
  await terminal.shows(/>$/);
  terminal.type('work\r');
  await eventually(() => task.read('ledger'));
  const other = inTerminal(task, ['--resume', task.id.slice(0, 5)]);
  terminal.type('first\r');
  await terminal.shows(/Queued for the next model call: first/);
  terminal.type('second\r');
  await terminal.shows(/Queued for the next model call: first\nQueued for the next model call: second/);
  for (const [command, shown] of [
    ['/plan', /> \/plan\n {2}\[ \] Alpha/],
    ['/stats', /So far +2 turns.*Doing +bash/s],
    ['/list', new RegExp(`> /list\n.*${task.id} +running`, 's')],
    ['/skills', /ship {2}Cut a release/],
    ['/help', /\/detach .*\/exit/s],
    ['/nope', /no command \/nope/],
  ] as const) {
    terminal.type(`${command}\r`);
    await terminal.shows(shown);
  }
  task.write('go');
  await eventually(() => task.has('second'));
  expect(userTexts(task.model.last).join('\n')).toMatch(/first\n+second$/);
  await terminal.shows(/real-output/);
  await other.shows(/> first\n> second.*sleep 600/s);
  other.type('/exit\r');
  await other.exit;
  expect((await task.status()).state).toBe('running');

  terminal.type(CTRL_C);
  await terminal.shows(/Interrupted\..*\n>$/s);
  expect(task.commands()).toEqual([]);
  terminal.type('/resume\r');
  await terminal.shows(/Done\.\n +Step +"Beta" was dropped\n6 turns/);
  terminal.type('/compact\r');
  await terminal.shows(/(Compacted the conversation|Trimmed the oldest turns): /);
  terminal.type('/new\r');
  await terminal.shows(/starts a new task/);
  terminal.type(`/resume ${task.id}\r`);
  await terminal.shows(/starts a new task.*6 turns/s);
  terminal.type('/quit\r');
  expect(await terminal.exit).toBe(0);
});

test.each([
  ['/detach\r', 'running'],
  [CTRL_D, 'running'],
  ['/exit\r', 'cancelled'],
])('%j in mid-command leaves the task %s', async (keys, state) => {
  const task = await machine.task([bash(GATED), 'Done.']);
  const terminal = inTerminal(task, ['--id', task.id]);
  await terminal.shows(/>$/);
  terminal.type('work\r');
  await eventually(() => task.read('ledger'));
  terminal.type(keys);
  expect(await terminal.exit).toBe(0);
  task.write('go');
  expect((await task.wait()).stoppedBy).toBe(state === 'running' ? 'model' : state);
});

test.each([[[]], [['run', 'work', '--ask']]])('a question is answered at the prompt of dogged %j', async (args) => {
  const task = await machine.task([call('ask_user', { question: 'Which colour?' }), ({ last }) => `So: ${last}`]);
  const terminal = inTerminal(task, args);
  if (args.length === 0) {
    await terminal.shows(/>$/);
    terminal.type('work\r');
  }
  await terminal.shows(/\? Which colour\?\nscripted.*\n>$/);
  terminal.type('teal\r');
  await terminal.shows(/> teal\nSo: The person answered: teal/);
  if (args.length === 0) terminal.type(CTRL_D);
  expect(await terminal.exit).toBe(0);
});

test('-p runs once, -c goes on, a pipe takes a message a line, and --max-turns applies to each message', {
  tags: 'slow',
}, async () => {
  const task = await machine.task(({ turn }) => (turn % 2 ? `Answer ${turn}.` : bash(`echo ${turn}`)));
  expect(await task.cli(['-c'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('No task has run') });
  expect(await task.cli(['-p', 'one', '--max-turns', '2'])).toMatchObject({ exitCode: 0, stdout: 'Answer 1.' });
  expect(task.model.last.raw).not.toContain('ask_user');
  expect(await task.cli(['-c', '-p', 'two'])).toMatchObject({ exitCode: 0, stdout: 'Answer 3.' });
  expect(await task.cli([], { input: 'a\r\n/stats\r\nb\r\n/exit\r\nc\r\n' })).toMatchObject({
    exitCode: 0,
    stdout: 'Answer 1.\nAnswer 3.',
  });
});
