import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { longTask } from '../support/long-task.js';
import { eventually, GATED, kill } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, type Reply, type Request, refusal, wantsSummary } from '../support/scripted-model.js';

const machine = sharedMachine();
const SMALL = ['--max-context-tokens', '8000'];

/** Works for `turns` turns of 4 KB each, and answers requests for a summary with `summary`. */
function worker(
  turns: number,
  summary: (request: Request) => Reply | string,
  each: (turn: number) => Reply = () => ({}),
) {
  let turn = 0;
  return (request: Request) => {
    if (wantsSummary(request)) return summary(request);
    return ++turn > turns ? 'Done.' : { ...bash(`printf 'turn-${turn} %4000s' .`), ...each(turn) };
  };
}
const summaries = (task) => task.model.requests.filter(wantsSummary);

describe('compaction', () => {
  test('a long task keeps its window, goal, instructions and plan, across a kill in mid-compaction', {
    tags: 'slow',
  }, async () => {
    const { task, result, compactions, faults } = await longTask(machine, { turns: 90, bytes: 2000, window: 20_000 });
    expect({ stoppedBy: result.stoppedBy, faults }).toEqual({ stoppedBy: 'success', faults: [] });
    expect(compactions).toBeGreaterThan(3);
    const trace = await machine.json('log', task.id);
    expect(trace).toHaveLength(93);
    expect(trace.filter(({ context }) => context.cut)).toHaveLength(compactions - 1);
    const reviews = 1;
    expect(result.usage.outputTokens).toBe(10 * (93 + (compactions - 1) + reviews));
  });

  test("the summary and all the person's messages replace the older turns", { tags: 'slow' }, async () => {
    const task = await machine.task((request) =>
      wantsSummary(request)
        ? `Notes ${summaries(task).length}`
        : request.last.includes('message 4')
          ? bash('true')
          : work(task.model.last),
    );
    let work = worker(0, () => '');
    await task.run(SMALL);
    for (const number of [1, 2, 3]) await task.do('say', `message ${number}`, '-f');
    work = worker(13, () => '');
    await task.do('say', 'message 4', '-f');
    const [, first] = task.model.last.messages;
    expect(first.content?.match(/Notes \d+|message \d/g)).toEqual([
      `Notes ${summaries(task).length}`,
      'message 1',
      'message 2',
      'message 3',
      'message 4',
    ]);
    expect(summaries(task)[1].raw).toMatch(/Done:.*Remaining:.*Decisions:.*Files:/s);
    expect(summaries(task)[1].raw).toContain('Notes 1');
    expect(task.model.last.raw).toContain('turn-13');
  });

  test('a summary that is only reasoning, or cut off, is refused, and the oldest turns are trimmed instead', async () => {
    const bad = [{ delta: { reasoning_content: 'hm' } }, { text: 'So far we', finish: 'length' }];
    let asked = 0;
    const task = await machine.task(worker(6, () => bad[asked++ % 2]));
    const { stderr, exitCode } = await task.spawn(SMALL);
    const withoutTools = summaries(task).filter(({ body }) => !body.tools);
    expect([exitCode, withoutTools.length, task.entries('action').length]).toEqual([0, 3, 6]);
    expect(stderr).toContain('no usable summary');
    expect(task.model.last.raw).not.toMatch(/So far we|turn-1 /);
  });

  test('a provider that is down costs no turns: the summary is waited for, and the Temporal UI shows each try', async () => {
    let asked = 0;
    const task = await machine.task(worker(6, () => (asked++ === 0 ? refusal(503, 'Down') : 'Notes.')));
    await task.run(SMALL);
    expect(task.entries('compaction')).toMatchObject([{ method: 'summary' }]);
    expect((await task.timeline()).filter((label) => label === 'compact')).toHaveLength(2);
  });

  test("no error of the provider's costs turns, and the tries before it are counted", async () => {
    const answers = [
      { text: 'So far we', finish: 'length', usage: { prompt_tokens: 1_000_000, completion_tokens: 1 } },
      refusal(404, 'The model `typo` does not exist.'),
    ];
    const task = await machine.task(worker(6, () => answers.shift() ?? 'Notes.'));
    const stopped = await task.run(SMALL);
    expect([stopped.reason, stopped.usage.inputTokens > 1_000_000, task.entries('compaction')]).toEqual([
      'unknown_model',
      true,
      [],
    ]);
    await task.do('resume');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
    expect(task.entries('compaction')).toMatchObject([{ method: 'summary' }]);
  });

  test("the provider's count is believed, and with none ours is used", async () => {
    const counted = await machine.task(
      worker(
        3,
        () => 'Notes.',
        (turn) => (turn === 3 ? { usage: { prompt_tokens: 55_000, completion_tokens: 1 } } : {}),
      ),
    );
    await counted.run();
    const silent = await machine.task(
      worker(
        6,
        () => 'Notes.',
        () => ({ usage: null }),
      ),
    );
    expect((await silent.run(SMALL)).usage.inputTokens).toBeGreaterThan(12_000);
    expect([summaries(counted).length, summaries(silent).length]).toEqual([1, 1]);
  });

  test('an overflow error teaches the window, compacts and retries', async () => {
    const work = worker(12, () => 'Notes.');
    let refused = 0;
    const task = await machine.task((request) => {
      if (request.raw.length / 4 <= 8192) return work(request);
      refused++;
      return refusal(400, `prompt is too long: ${Math.ceil(request.raw.length / 4)} tokens > 8192 maximum`);
    });
    expect(await task.run()).toMatchObject({ stoppedBy: 'model' });
    expect([refused, (await task.status()).context.window]).toEqual([1, 8192]);
  });

  test('an overflow that nothing cures ends the task', async () => {
    const task = await machine.task([
      refusal(400, 'Please reduce the length of the messages.', { code: 'context_length_exceeded' }),
    ]);
    expect(await task.run()).toMatchObject({ stoppedBy: 'error', reason: 'context_overflow' });
  });

  test('instructions larger than the window are named, and resume reads them afresh', async () => {
    const task = await machine.task(['Done.'], { 'AGENTS.md': 'rule '.repeat(7200) });
    expect(await task.run(SMALL)).toMatchObject({
      reason: 'context_overflow',
      message: expect.stringContaining('AGENTS.md'),
      iterations: 0,
    });
    task.write('AGENTS.md', 'A short rule.');
    expect(await task.do('resume', '-f')).toMatchObject({ stdout: 'Done.' });
  });

  test('one result larger than the window is cut to fit, and the journal keeps it whole', async () => {
    const task = await machine.task([bash('seq 9000'), 'Done.']);
    await task.run(SMALL);
    expect(task.model.last.raw.length / 4).toBeLessThan(6000);
    expect(task.model.last.last).toMatch(/^1\n.*left out.*9000/s);
    expect(task.entries('action')[0].output).toContain('\n4500\n');
  });

  test('--max-messages trims by count, with no summary', async () => {
    const task = await machine.task(worker(7, () => 'Notes.'));
    await task.run(['--max-messages', '9']);
    expect(Math.max(...task.model.requests.map(({ messages }) => messages.length))).toBe(8);
    expect([summaries(task), task.model.requests.length]).toEqual([[], 8]);
  });
});

describe('instructions, skills and settings', () => {
  test("a folder's instructions come once work reaches it, and they and a skill outlast compactions", async () => {
    const skill = (name: string, more = '') => `---\ndescription: About ${name}\n${more}---\nBODY-${name}`;
    const mine = `${machine.env.HOME}/.claude/skills/mine/SKILL.md`;
    machine.write(mine, skill('mine'));
    machine.write(`${machine.env.HOME}/.agents/skills/common/SKILL.md`, skill('common'));
    const first = [
      bash('ls'),
      bash('cd services/billing && ls'),
      call('read', { path: 'services/billing/a' }),
      call('read', { path: mine }),
      bash('ls large node_modules/x'),
    ];
    const task = await machine.task(
      worker(
        16,
        () => 'Notes.',
        (turn) => first[turn - 1] ?? {},
      ),
      {
        'services/billing/AGENTS.md': 'Count in cents.',
        'services/billing/a': 'a',
        'large/CLAUDE.md': 'Words. '.repeat(1000),
        'node_modules/x/AGENTS.md': 'FOREIGN',
        '.claude/skills/local/SKILL.md': skill('local'),
        '.claude/skills/deploy/SKILL.md': skill('deploy', 'disable-model-invocation: true\n'),
      },
    );
    await task.run(SMALL).finally(() => {
      for (const name of ['.claude', '.agents']) fs.rmSync(`${machine.env.HOME}/${name}`, { recursive: true });
    });
    const turns = task.model.requests.filter(({ body }) => body.tools);
    expect(turns[0].raw.match(/About \w+/g)).toEqual(['About local', 'About common', 'About mine']);
    expect(turns.slice(1, 4).map(({ raw }) => raw.split('Count in cents').length - 1)).toEqual([0, 1, 1]);
    expect(turns[5].raw).not.toContain('FOREIGN');
    expect(task.entries('compaction').length).toBeGreaterThan(1);
    expect(task.model.last.raw).toMatch(/Count in cents.*BODY-mine.*large\/CLAUDE.md still holds. Read it again/);
  });

  test("each rule appears once, from the user's own down to the workspace's", async () => {
    machine.config('AGENTS.md', 'RULE-USER');
    const task = await machine.task(['Done.'], {
      '.git/HEAD': '',
      'AGENTS.md': `${'x'.repeat(40_000)} RULE-ROOT`,
      'pkg/AGENTS.md': 'RULE-PKG',
      'pkg/app/CLAUDE.md': 'RULE-APP',
      'extra.md': 'RULE-FLAG',
    });
    fs.symlinkSync('AGENTS.md', task.path('CLAUDE.md'));
    await task.viaCli.run(['-C', 'pkg/app', '--system', 'extra.md', '--tools', 'bash,read']);
    expect(task.model.last.raw.match(/RULE-\w+/g)).toEqual([
      'RULE-USER',
      'RULE-ROOT',
      'RULE-PKG',
      'RULE-APP',
      'RULE-FLAG',
    ]);
    expect(task.model.last.body.tools?.map((tool) => tool.function.name)).toEqual(['bash', 'read']);
    expect(task.model.last.body.tool_choice).toBeUndefined();
  });

  test("a skill's body is read on demand, even from the user's folder, and a hopeless one costs only a warning", async () => {
    machine.config('skills/mine/SKILL.md', '---\nname: mine\ndescription: My own\n---\nBODY-MINE');
    machine.config('config.yaml', 'model: from-config\nmax_turns: 5\n');
    const task = await machine.task(
      [
        ({ raw }) => call('read', { path: /My own \((.*?)\)/.exec(raw)?.[1] }),
        call('read', { path: `${machine.env.HOME}/.config/dogged/config.yaml` }),
        'Done.',
      ],
      {
        '.dogged/skills/ship/SKILL.md': '---\nname: ship\ndescription: Use when: cutting a release\n---\nBODY-SHIP',
        '.agents/skills/bad/SKILL.md': 'Nothing here',
      },
    );
    const { stderr } = await task.spawn([], { env: { MODEL_ID: undefined } });
    expect(task.model.requests[0].raw).toContain('ship: Use when: cutting a release');
    expect(task.model.requests[0].raw).not.toContain('BODY');
    expect(task.model.last).toMatchObject({
      results: [expect.stringContaining('BODY-MINE'), expect.stringContaining('hidden')],
      body: { model: 'from-config' },
    });
    expect(stderr).toMatch(/Warning: Skill .*bad\/SKILL.md skipped/);
  });

  test('a fault in the config file is given by file and line', async () => {
    machine.config('config.yaml', '# mine\nmodel: x\nmax_turn: 5\n');
    expect(await machine.cli(['run', 'x'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/config.yaml:3: max_turn: there is no such setting/),
    });
    machine.config('config.yaml', '');
  });
});

test('on chat, reasoning and signatures go back after a restart and a compaction, but not to another model', {
  tags: 'slow',
}, async () => {
  const signature = { google: { thought_signature: 'U0lH' } };
  let turns = 0;
  const task = await machine.task(({ body }) => {
    if (!body.tools) return 'Done: some. Remaining: more.';
    if (++turns > 6) return 'Done.';
    const command = turns === 6 ? GATED : `seq ${turns} 900`;
    const called = { name: 'bash', arguments: JSON.stringify({ command }) };
    return {
      delta: {
        reasoning_content: `thought ${turns}`,
        tool_calls: [{ id: `s${turns}`, function: called, extra_content: signature }],
      },
    };
  });
  await task.start(['--api', 'chat', '--max-context-tokens', '7000']);
  await eventually(() => task.read('ledger'));
  await kill(machine.pid('worker'));
  task.write('go');
  await task.wait();
  expect(task.entries('compaction').length).toBeGreaterThan(0);
  const replies = task.model.last.messages.filter(({ role }) => role === 'assistant');
  expect(replies.length).toBeGreaterThan(0);
  expect(replies).toMatchObject(
    replies.map((_, index) => ({
      reasoning_content: `thought ${7 - replies.length + index}`,
      tool_calls: [{ extra_content: signature }],
    })),
  );

  await task.cli(['-p', 'Again', '--resume', task.id, '--model', 'other']);
  expect(task.model.last.body.model).toBe('other');
  expect(task.model.last.raw).not.toMatch(/thought \d|U0lH/);
});
