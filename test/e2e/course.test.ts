import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { eventually, GATED, kill } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, plan, type Request, refusal, type Script } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };

async function midCommand(script: Script, flags: string[] = [], files = {}) {
  const task = await machine.task(script, files);
  await task.start(flags);
  await eventually(() => task.read('ledger'));
  return task;
}

test('a reply to a message in mid-work does not end the task', async () => {
  const task = await midCommand([bash(GATED), 'Half way.', bash('touch rest'), 'Done.']);
  await task.do('say', 'How is it going?');
  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model', answer: 'Done.', iterations: 4 });
  expect(task.has('rest')).toBe(true);
});

describe('ask', () => {
  const isQuestion = ({ last }: Request) => last.includes("# The person's question");

  test('is answered from the conversation, and the task never hears of it', async () => {
    const task = await midCommand((request) =>
      isQuestion(request) ? 'Nearly\x1b[2J done.' : [bash('echo found-it'), bash(GATED), 'Done.'][request.turn],
    );
    expect((await task.do('ask', 'How is', 'it going?')).stdout).toBe('Nearly done.');
    expect(task.model.last.last).toMatch(
      /Do the thing.*\[result\] found-it.*None yet\..*Running now: bash.*How is it going\?$/s,
    );
    expect(task.model.last.body.tools).toBeUndefined();
    task.write('go');
    expect(await task.wait()).toMatchObject({ iterations: 3, usage: { outputTokens: 30 } });
    expect(task.model.last.raw + fs.readFileSync(task.journalPath)).not.toMatch(/it going|Nearly/);
  });

  test('of a task that has ended falls back, and says why it has no answer', slow, async () => {
    let spare = 'It went well.';
    const task = await machine.task((request) =>
      !isQuestion(request) ? 'Done.' : request.body.model === 'spare' ? spare : refusal(401, 'Expired'),
    );
    await task.run(['--fallback-model', 'spare']);
    expect(await machine.json('ask', task.id, 'Well?')).toMatchObject({ answer: 'It went well.', model: 'spare' });
    spare = '';
    expect(await task.cli(['ask', task.id, 'Well?'])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('Expired'),
    });
    expect(await task.status()).toMatchObject({ state: 'model', turn: 1 });
  });
});

describe('amend', () => {
  test('changes the checks and protects files of an open task, whose worker then dies', slow, async () => {
    const script = [bash(GATED), bash('echo x > kept'), 'Done.', bash('touch b; printf old > kept'), 'Now done.'];
    const task = await midCommand(script, ['--check', 'false'], { kept: 'old' });
    await task.do('amend', '--drop-check', 'false', '--check', 'test -f b', '--check', 'true', '--protect', 'kept');
    await kill(machine.pid('worker'));
    task.write('go');
    const { stoppedBy, checks } = await task.wait();
    expect([stoppedBy, checks.map(({ command }) => command)]).toEqual(['success', ['test -f b', 'true']]);
    expect(task.model.requests[1].last).toMatch(/no longer counts: false.*must exit 0: test -f b.*add none: kept/s);
    expect(task.model.requests[3].last).toMatch(/failed: test -f b.*Put them back as they were:\nkept/s);
    expect(task.entries('message')).toHaveLength(1);
  });

  test('a check that is added while an answer is judged must pass too', async () => {
    const task = await midCommand(
      ['Done.', 'Done.', bash('touch b'), 'Now done.'],
      ['--check', GATED, '--no-precheck'],
    );
    await task.do('amend', '--check', 'test -f b');
    task.write('go');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success', answer: 'Now done.' });
  });

  test('a check that waits for ever can be dropped', slow, async () => {
    const task = await midCommand(
      ['Done.'],
      ['--check', 'echo started > ledger; exit 75', '--check', 'true', '--no-precheck'],
    );
    await task.do('amend', '--drop-check', '1');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success', checks: [{ command: 'true' }] });
  });

  test('a limit is raised before it stops the task, and counts the turns so far', slow, async () => {
    const task = await midCommand(({ turn }) => bash(turn === 0 ? GATED : `echo ${turn}`), ['--max-turns', '1']);
    await task.do('amend', '--max-turns', '3');
    task.write('go');
    expect(await task.wait()).toMatchObject({ reason: 'max_turns', iterations: 3 });
  });

  test('a task that has ended stays so until it is resumed', slow, async () => {
    const task = await machine.task(['Done.', bash('touch b'), 'Now done.']);
    await task.run(['--check', 'true']);
    expect((await task.do('amend', '--check', 'test -f b')).stderr).toContain(`dogged resume ${task.id}`);
    expect(await task.status()).toMatchObject({ state: 'success', turn: 1 });
    await task.do('resume');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success', answer: 'Now done.' });
    expect((await task.viaCli.do('resume')).stderr).toContain('is done');
  });

  test('a wrong one changes nothing', slow, async () => {
    const task = await machine.task(['Done.']);
    await task.run(['--check', 'true']);
    const before = fs.readFileSync(`${task.folder}/settings.json`, 'utf8');
    const wrong: [string[], string][] = [
      [[], 'Give something to change'],
      [['--check', 'ls', '--drop-check', 'ture'], '1. true'],
      [['--protect', 'nowhere/**'], 'matches no file'],
      [['--max-cost', '5'], 'needs the price'],
      [['--check', ' '], 'check'],
    ];
    for (const [flags, why] of wrong)
      expect(await task.cli(['amend', task.id, ...flags])).toMatchObject({
        exitCode: 2,
        stderr: expect.stringContaining(why),
      });
    expect(fs.readFileSync(`${task.folder}/settings.json`, 'utf8')).toBe(before);
  });
});

describe('a model whose own checks mislead it', slow, () => {
  const REMINDERS =
    /no file|same way before|Text in a reply|Nothing in your reply|with a tool call|Go on now|describing a change/;

  async function misled(model: string) {
    const finish = call('finish_step', { step: 1 });
    const steps = (check: string) => plan({ title: 'Mend', check });
    const task = await machine.task([
      ...[steps('true'), finish, 'Mended:\n```sh\ntouch done\n```'],
      ...[steps('false'), finish, bash('touch done'), finish],
      ...[plan('Mend'), finish, 'Mended.'],
    ]);
    expect((await task.run(['--check', 'test -e done', '--model', model])).stoppedBy).toBe('success');
    expect(task.model.last.results.join()).not.toMatch(/give your final answer/i);
    return task.model;
  }

  test('is told that it has changed nothing, and that a check may be wrong, if it is small', async () => {
    const { requests } = await misled('qwen3:4b');
    expect(requests[0].body.tool_choice).toMatchObject({ function: { name: 'plan' } });
    expect([2, 3, 5, 7, 9].map((turn) => requests[turn].last)).toEqual(
      [
        /is ticked.*But no file has changed yet/,
        /The task is not done.*You have changed no file yet.*Nothing in your reply was run/s,
        /is not done.*You have changed no file yet/s,
        /failed in the same way before/,
        /The goal's checks then run/,
      ].map((said) => expect.stringMatching(said)),
    );
  });

  test('gets only the facts, if it is not', async () => {
    expect((await misled('scripted')).last.raw).not.toMatch(REMINDERS);
  });
});
