/** @module-tag slow */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, eventually, GATED, ROOT, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, gate, plan } from '../support/scripted-model.js';

const machine = sharedMachine({ viaCli: true });
const FILES = { 'sum.js': 'const sum = (a, b) =>\n  a - b;\n' };
const FIX = call('edit', { path: 'sum.js', old_string: 'a - b', new_string: 'a + b' });
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

/** An editor, built on the protocol's own SDK, which checks every message against the schema. */
async function editor(
  task: TestTask,
  { flags = [] as string[], env = {}, choose = (_request): unknown => 'allow_once' } = {},
) {
  const child = spawn(process.execPath, [CLI, 'acp', ...flags], {
    env: { ...machine.env, OPENAI_BASE_URL: task.model.url, ...env },
  });
  onTestFinished(() => void child.kill());
  const updates = [];
  const asked = [];
  const { agent } = client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params }) => {
      asked.push(params);
      return { outcome: { outcome: 'selected', optionId: await choose(params) } };
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  const { agentCapabilities } = await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION });
  const place = { cwd: task.workspace, mcpServers: [] };
  const of = (kind: string) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    ...{ child, agent, agentCapabilities, asked, of, place },
    open: async (more = {}) => (await agent.request('session/new', { ...place, ...more })).sessionId,
    prompt: (sessionId: string, text: string, ...more) =>
      agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] }),
    said: (kind = 'agent_message_chunk') =>
      of(kind)
        .map(({ content }) => content.text)
        .join(''),
    calls() {
      const all = new Map(of('tool_call').map((each) => [each.toolCallId, { ...each }]));
      expect(all.size).toBe(of('tool_call').length);
      for (const update of of('tool_call_update')) Object.assign(all.get(update.toolCallId), update);
      return [...all.values()];
    },
  };
}

test('an editor runs a task, is killed, and on loading it sees what happened meanwhile', async () => {
  const reply = gate();
  const task = await machine.task(
    [
      { text: 'Let me look.', ...plan('Fix'), until: reply.opened },
      bash(GATED),
      FIX,
      call('finish_step', { step: 1 }),
      'It adds now.',
      'Welcome.',
    ],
    FILES,
  );
  const first = await editor(task, { flags: ['--check', "grep -q 'a + b' sum.js", '--no-review'] });
  expect(first.agentCapabilities.loadSession).toBe(true);
  const sessionId = await first.open();
  first.prompt(sessionId, 'Fix the sum').catch(() => {});
  await eventually(() => first.said().includes('Let me look.'));
  reply.open();
  await eventually(() => JSON.stringify(first.calls()).includes('so-far'));
  expect([first.said('user_message_chunk'), first.of('plan')[0].entries]).toEqual([
    '',
    [{ content: 'Fix', priority: 'medium', status: 'in_progress' }],
  ]);
  first.child.kill('SIGKILL');
  await once(first.child, 'exit');

  task.write('go');
  expect((await machine.cli(['wait', sessionId])).exitCode).toBe(0);
  const second = await editor(task);
  expect((await second.agent.request('session/list', { cwd: task.workspace })).sessions).toMatchObject([
    { sessionId, title: 'Fix the sum' },
  ]);
  await second.agent.request('session/load', { ...second.place, sessionId });
  expect(second.said('user_message_chunk')).toBe('Fix the sum');
  expect(second.said()).toMatch(/^Let me look\.It adds now\..*Success: the check passed/s);
  expect(second.calls()).toMatchObject([
    { title: expect.stringContaining('check: grep'), status: 'failed' },
    { kind: 'execute', status: 'completed', content: [{ content: { text: expect.stringContaining('real-output') } }] },
    {
      kind: 'edit',
      status: 'completed',
      content: [{ type: 'diff', path: task.path('sum.js'), oldText: FILES['sum.js'], newText: task.read('sum.js') }],
    },
    { title: expect.stringContaining('check: grep'), status: 'completed' },
  ]);
  expect([second.of('plan').at(-1).entries[0].status, task.read('ledger')]).toEqual(['completed', 'started\n']);
  expect(await second.prompt(sessionId, 'Thanks')).toEqual({ stopReason: 'end_turn' });
  expect(second.said().match(/Welcome\./g)).toHaveLength(1);
  expect(second.of('usage_update').at(-1).used).toBeGreaterThan(0);
});

test('permissions carry the diff, last through a restart, and follow the mode', async () => {
  const task = await machine.task(
    [FIX, call('write', { path: 'new', content: 'x' }), bash('touch no'), 'One.', bash('touch yes'), 'Two.'],
    FILES,
  );
  const first = await editor(task, { choose: () => new Promise(() => {}) });
  const sessionId = await first.open();
  const choice = { sessionId, configId: 'mode', value: 'writes' };
  const { configOptions } = await first.agent.request('session/set_config_option', choice);
  expect([configOptions, first.of('current_mode_update')]).toMatchObject([
    [{ category: 'mode', currentValue: 'writes' }],
    [{ currentModeId: 'writes' }],
  ]);
  first.prompt(sessionId, 'Fix').catch(() => {});
  await eventually(() => first.asked.length > 0);
  first.child.stdin.end();
  expect(await once(first.child, 'exit')).toEqual([0, null]);

  const second = await editor(task, {
    choose: ({ toolCall }) => (toolCall.kind === 'edit' ? 'allow_always' : 'reject_once'),
  });
  const { modes } = await second.agent.request('session/load', { ...second.place, sessionId });
  await eventually(() => second.said().includes('One.'));
  expect([modes.currentModeId, second.asked.map(({ toolCall }) => toolCall.content[0].type)]).toEqual([
    'writes',
    ['diff', 'content'],
  ]);
  expect(second.calls().map(({ status, content }) => [status, content[0].oldText])).toEqual([
    ['completed', FILES['sum.js']],
    ['completed', null],
    ['failed', undefined],
  ]);
  await second.agent.request('session/set_mode', { sessionId, modeId: 'never' });
  await second.prompt(sessionId, 'Go on');
  expect(second.of('config_option_update')).toMatchObject([{ configOptions: [{ currentValue: 'never' }] }]);
  expect([task.has('no'), task.has('yes'), second.asked.length]).toEqual([false, true, 2]);
});

test('cancel stops the command, a question ends the turn, and a prompt goes on', async () => {
  const task = await machine.task([bash(GATED), call('ask_user', { question: 'Which?' }), ({ last }) => last]);
  const { agent, open, prompt, said, calls } = await editor(task);
  const sessionId = await open();
  const working = prompt(sessionId, 'Work');
  await eventually(() => task.read('ledger'));
  await agent.notify('session/cancel', { sessionId });
  expect([await working, task.commands(), calls()[0].status]).toEqual([{ stopReason: 'cancelled' }, [], 'failed']);
  expect([await prompt(sessionId, 'Ask'), said()]).toEqual([
    { stopReason: 'end_turn' },
    expect.stringMatching(/Which\?$/),
  ]);
  await prompt(sessionId, 'That one');
  expect(said()).toMatch(/The person answered: That one$/);
});

test('a prompt that is cancelled ends so, whatever comes right behind it', async () => {
  const task = await machine.task(({ last }) => (last.includes('Turn round') ? 'Turned.' : bash(GATED)));
  const { agent, open, prompt, said, calls } = await editor(task);
  const sessionId = await open();
  const cancel = () => agent.notify('session/cancel', { sessionId });
  const reasons = async (...all) => (await Promise.all(all)).flatMap((answer) => answer?.stopReason ?? []);
  const working = prompt(sessionId, 'Work').then((answer) => ({ ...answer, shown: calls()[0].status }));
  await eventually(() => task.read('ledger'));
  expect(await reasons(working, cancel(), prompt(sessionId, 'Turn round'))).toEqual(['cancelled', 'end_turn']);
  expect([(await working).shown, task.commands(), said()]).toEqual(['failed', [], expect.stringMatching(/Turned/)]);

  // The task has yet to read this follow-up when it is cancelled.
  expect(await reasons(prompt(sessionId, 'More'), cancel(), cancel(), prompt(sessionId, 'Turn round'))).toEqual([
    'cancelled',
    'end_turn',
  ]);

  await prompt(sessionId, '/check touch checking; sleep 600');
  const request = new AbortController();
  const params = { sessionId, prompt: [{ type: 'text', text: '/check' }] };
  const checking = agent.request('session/prompt', params, { cancellationSignal: request.signal });
  await eventually(() => task.has('checking'));
  request.abort();
  expect(await reasons(checking)).toEqual(['cancelled']);
});

test('a loaded session has the servers that the editor now sends, whether it works or has ended', async () => {
  const ping = call('ide__ping', {});
  const task = await machine.task([ping, bash(GATED), ping, call('extra__ping', {}), 'Done.', ping, 'Again.', 'None.']);
  const { agent, open, prompt, place } = await editor(task);
  const server = (name, level) => ({
    name,
    command: process.execPath,
    args: [`${ROOT}test/support/mcp-server.mjs`, name],
    env: [{ name: 'LEVEL', value: level }],
  });
  const sessionId = await open({ mcpServers: [server('ide', 'one')] });
  const load = (...mcpServers) => agent.request('session/resume', { ...place, sessionId, mcpServers });
  void prompt(sessionId, 'Work');
  await eventually(() => task.read('ledger'));
  await load(server('ide', 'two'), server('extra', 'two'));
  task.write('go');
  await machine.cli(['wait', sessionId]);
  await load(server('ide', 'three'));
  await prompt(sessionId, 'Again');
  expect(task.model.last.results.filter((result) => result.startsWith('ping'))).toEqual(
    ['ide one', 'ide two', 'extra two', 'ide three'].map((each) => `ping {} ${each}`),
  );
  await load();
  await prompt(sessionId, 'And now');
  expect(JSON.stringify(task.model.last.body.tools)).not.toContain('__ping');
});

test("mentions, images, skills and the editor's MCP servers reach the model", async () => {
  const task = await machine.task(['Seen.'], {
    '.agents/skills/ship/SKILL.md': '---\nname: ship\ndescription: Cut a release\n---\n',
  });
  const { open, prompt, of, said } = await editor(task);
  const server = `${ROOT}node_modules/@modelcontextprotocol/server-filesystem/dist/index.js`;
  const sessionId = await open({
    mcpServers: [{ name: 'files', command: process.execPath, args: [server, task.workspace], env: [] }],
  });
  await prompt(
    sessionId,
    'Compare',
    { type: 'resource_link', name: 'a b', uri: `file://${task.path('a%20b.txt')}` },
    { type: 'resource', resource: { uri: `file://${task.path('c.txt')}#L2`, text: 'unsaved' } },
    { type: 'image', mimeType: 'image/png', data: PIXEL },
  );
  expect(task.model.last.raw).toMatch(/files__read.*Compare @a b.txt +@c.txt#L2.*unsaved/s);
  expect(task.model.last.raw).toContain(PIXEL);
  expect(of('available_commands_update')[0].availableCommands.map(({ name }) => name)).toEqual([
    'check',
    'report',
    'ship',
  ]);
  await prompt(sessionId, '/ship v2');
  expect(task.model.last.last).toMatch(/^Use the skill ship, with the arguments: v2/);
  await prompt(sessionId, '/report');
  expect([said(), task.model.requests.length]).toEqual([expect.stringContaining('## What was asked'), 2]);
});

test('what is wrong is named, and the connection goes on', async () => {
  const task = await machine.task(['Done.']);
  const { agent, open, prompt, place } = await editor(task);
  await expect(open({ cwd: task.path('missing') })).rejects.toThrow(/does not exist/);
  await expect(agent.request('session/load', { ...place, sessionId: '../nope' })).rejects.toThrow(/not found/i);
  const sessionId = await open();
  await expect(prompt(sessionId, ' ')).rejects.toThrow(/goal/);
  await expect(prompt(sessionId, 'See', { type: 'image', mimeType: 'image/png', data: 'AAAA' })).rejects.toThrow(
    /image/,
  );
  expect(await prompt(sessionId, 'Hello')).toEqual({ stopReason: 'end_turn' });
  const keyless = await editor(task, { env: { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined } });
  await expect(keyless.open()).rejects.toThrow(/OPENAI_API_KEY/);
});
