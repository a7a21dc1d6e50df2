import fs from 'node:fs';
import { expect, test } from 'vitest';
import { pullRequestText } from '../../src/client/pull-request.js';
import { openHome } from '../../src/config/paths.js';
import { TaskStore } from '../../src/journal/store.js';
import { standInGitHub } from '../support/github/for-test.js';
import { eventually, GATED } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository } from '../support/rounds.js';
import { bash, call, plan, refusal } from '../support/scripted-model.js';
import { CHECK, FIX, SUMS } from '../support/sums.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };

test('a report says whether to trust the work, what was asked, what happened, what it cost and what is left', async () => {
  const answer = 'Mended `total`.\n\n- **Cause:** ![x](http://127.0.0.1/x) <img src=x> \x1b[2J';
  const task = await machine.task([plan('Mend it'), bash(FIX), call('finish_step', { step: 1 }), answer], SUMS);
  await task.run(['--check', CHECK]);
  const { stdout } = await task.do('report');
  expect(stdout.replace(/scripted, .*/, 'scripted')).toBe(`# Do the thing
**Success.**

## Whether to trust it
- Proof: tested (what failed on the starting code passes now)
- Check: ${CHECK}: 2 failed, 1 passed → 3 passed
- Review: accepted by scripted

## What was asked
> Do the thing

## What happened
Mended \`total\`.

- **Cause:** (image: x) \\<img src=x>

The plan:

- [x] Mend it (not checked)

1 file changed:

- \`sums.py\` modified +1 −1

## What it cost
4 turns of scripted

## What is left
Nothing.`);
  expect((await task.do('status')).stdout).toMatch(/Answer +Mended.*Changed +sums\.py/s);
});

test.each([[[]], [['--worktree']]])(
  'the description outlasts follow-ups, and each commit has its own subject: %j',
  slow,
  async (flags) => {
    const template = '## Summary\r\n<!-- Say why. -->\r\n\r\n## Checklist\r\n- [x] I read the guide\r\n';
    const script = [];
    const task = await machine.task(script, { 'docs/PULL_REQUEST_TEMPLATE.md': template });
    script.push(
      bash('echo 1 > a; echo Mine > docs/PULL_REQUEST_TEMPLATE.md'),
      `# Add a, which fixes #7\n\nSee ${task.workspace}/a, @octocat.`,
      'You are welcome.',
      bash('echo 2 > a'),
      'I raised the number.',
    );
    const git = repository(task);
    const commitByHand = () => flags.length === 0 && task.do('commit');
    await task.run(['--no-plan', ...flags]);
    await commitByHand();
    for (const message of ['Thanks', 'A nit: use 2']) {
      await task.do('say', message);
      await task.wait();
    }
    await commitByHand();

    expect(git('log', '--reverse', '--format=%s', ...flags.map(() => `dogged/${task.id}`)).split('\n')).toEqual([
      'Start',
      'Add a, which fixes issue #7',
      'Raised the number',
    ]);
    expect(git('log', '--all', '--format=%b')).toContain('See a, @\u200boctocat.');
    const { title, body } = await pullRequestText(new TaskStore(openHome(machine.home)).folder(task.id));
    expect(title).toBe('Add a, which fixes issue #7');
    expect(body).toContain(`## Summary

See a, \`@octocat\`.

## Checklist

- [ ] I read the guide

## What changed
Changed since then:

- I raised the number.

## What was asked`);
    expect((await task.do('report')).stdout).toMatch(/^# Add a, which fixes issue #7\n.*## Summary/s);
  },
);

test('with --pr the model sees the template, and no commit of its own closes an issue', slow, async () => {
  const hub = await standInGitHub();
  const own = `${FIX}; git -c user.name=M -c user.email=m@a.test commit -qam "Fix #9 [skip ci]"`;
  const answer = '# Count the first number\n\n## Why\nIt was skipped.\n\n## Checks\n- [x] Tests pass';
  const template = '## Why\n\n## Checks\n- [ ] Tests pass\n- [ ] Signed\n';
  const task = await machine.task([bash(own), answer], { ...SUMS, '.github/pull_request_template.md': template });
  hub.adopt(task.workspace);
  hub.addIssue({ title: 'The sums are wrong', body: 'Closes #5' });
  hub.ci = () => [{ name: 'tests', state: 'success' }];
  await task.start(['--no-plan', '--check', CHECK, '--issue', '1', '--pr'], { env: hub.env });
  await eventually(() => hub.pulls.length > 0);
  await task.do('cancel');
  expect(task.model.requests[0].last).toContain(template.trim());
  expect(hub.pulls[0]).toMatchObject({
    title: 'Count the first number',
    body: expect.stringMatching(/^\*\*Success.*Closes #1\n.*## Why\n\nIt was skipped.*\[x\] Tests pass.*\[ \] Signed/s),
  });
  expect(hub.remote.git('log', '-1', '--format=%s', `dogged/${task.id}`).trim()).toBe('Fix issue #9 (skip ci)');
});

test("a report counts the sub-tasks' turns", slow, async () => {
  const task = await machine.task(({ body, turn }) =>
    turn > 0 || JSON.stringify(body).includes('Goal:\\nThe part') ? 'Done.' : call('delegate', { goal: 'The part' }),
  );
  await task.run(['--no-plan']);
  expect((await task.do('report')).stdout).toContain('3 turns of scripted (1 of them in 1 sub-task)');
});

test('an open task has a report, and so has one that was cancelled and lost its workspace', slow, async () => {
  const task = await machine.task(['Done.', bash(GATED)], SUMS);
  await task.start(['--check', CHECK]);
  await eventually(() => task.read('ledger'));
  expect((await task.do('report')).stdout).toMatch(
    /\*\*Running\.\*\*.*`ledger` added.*Running now: bash.*To do: Do the thing.*failed:\n\n```text.*FAILED.*dogged attach/s,
  );
  await task.do('cancel', 'Wrong branch');
  fs.rmSync(task.workspace, { recursive: true });
  expect(await machine.json('report', task.id)).toMatchObject({
    state: 'cancelled',
    message: 'Wrong branch',
    failing: [{ command: CHECK }],
  });
});

test('a task that never had a turn has a report', slow, async () => {
  const task = await machine.task([refusal(401, 'Incorrect API key')]);
  await task.run();
  expect((await task.do('report')).stdout).toMatch(/\*\*Error\.\*\*.*Incorrect API key.*no check.*dogged resume/s);
  expect((await task.do('report', '--html')).stdout).toContain('Incorrect API key');
});

test('log --tail shows the latest turns, and list the cost', slow, async () => {
  const task = await machine.task([bash('echo one'), bash('echo two'), 'Done.']);
  await task.run(['--model', 'gpt-4o']);
  expect((await task.do('log', '--tail', '2')).stdout.match(/turn \d/g)).toEqual(['turn 2', 'turn 3']);
  expect((await machine.json('log', task.id, '--tail', '1')).map(({ turn }) => turn)).toEqual([3]);
  expect((await machine.cli(['list'])).stdout).toMatch(new RegExp(`COST[^]*${task.id} .* \\$0\\.\\d\\d `));
});
