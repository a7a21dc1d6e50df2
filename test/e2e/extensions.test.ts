import { once } from 'node:events';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, kill, ROOT } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { serverWithSessions } from '../support/mcp-sessions.js';
import { call, calls, refusal } from '../support/scripted-model.js';

const machine = sharedMachine();
const SERVER = join(ROOT, 'test/support/mcp-server.mjs');
const toolsOf = (request) => request.body.tools.map((tool) => tool.function);
const userServers = (mcpServers: object) => {
  machine.config('mcp.json', JSON.stringify({ mcpServers }));
  onTestFinished(() => machine.config('mcp.json', ''));
};

test("a workspace's servers start only once that file, as it stands, is trusted", async () => {
  const file = `\ufeff{ // team servers\r
    "servers": {\r
      "a": {"command":"node","args":["${SERVER}","x//y"],"env":{"LEVEL":"\${LEVEL:-info}"},},\r
      "b": {"command":"\${NOT_SET}"},\r
    } }`;
  const task = await machine.task([call('a__ping', {}), 'Done.'], { '.vscode/mcp.json': file });
  const run = async () => (await task.cli(['run', 'x'])).stderr;
  expect(await run()).toMatch(/mcp.json were not started.*dogged mcp trust/);
  expect(task.has('mcp-ledger')).toBe(false);

  expect((await task.cli(['mcp', 'trust'])).stdout).toMatch(/\(trusted\)\n {2}a: node .* x\/\/y/);
  expect(await run()).toMatch(/"b" .* is skipped: the variable NOT_SET is not set/);
  expect(task.model.last.last).toBe('ping {} x//y info');
  expect(machine.processes().filter(({ command }) => command.includes(SERVER))).toEqual([]);

  const inCheckout = await task.cli(['run', 'x', '--minimize', 'echo 1', '--target', '1', '--samples', '1']);
  expect([inCheckout.exitCode, inCheckout.stderr]).toEqual([0, expect.not.stringContaining('were not started')]);

  task.write('.vscode/mcp.json', file.replace('x//y', 'changed'));
  expect(await run()).toContain('were not started');
});

test('odd names and schemas are made acceptable, and a server that is down, slow or refused costs only its own tools', async () => {
  const task = await machine.task((request) => {
    const tools = toolsOf(request);
    const refused = tools.findIndex(({ name }) => name === 'good__ping');
    if (refused >= 0)
      return refusal(400, "Invalid schema for function 'good__ping'.", {
        param: `tools[${refused}].parameters`,
        code: 'invalid_function_parameters',
      });
    const search = tools.find(({ description }) => description === 'notes.search').name;
    return request.turn === 0
      ? calls([search, { ids: ['1'] }], ['good__crash', {}], ['good__notes_search', {}])
      : 'Done.';
  });
  userServers({
    good: { command: 'node', args: [SERVER] },
    down: { command: 'sh', args: ['-c', 'echo no licence >&2; exit 1'] },
    slow: { command: 'sleep', args: ['600'], startup_timeout_s: 0.3 },
    remote: { url: 'http://127.0.0.1:1/mcp' },
    off: { command: 'false', disabled: true },
  });
  const { stoppedBy, events } = await task.run();
  expect(stoppedBy).toBe('model');
  expect(events.filter(({ type }) => type === 'warning').map(({ message }) => message)).toEqual([
    expect.stringMatching(/"broken".*does not describe an object/),
    expect.stringMatching(/"down".*no licence/),
    expect.stringMatching(/"slow".*within 0.3 s/),
    expect.stringMatching(/"remote" is not available/),
    expect.stringContaining('good__ping'),
  ]);
  const tools = toolsOf(task.model.requests[0]).filter(({ name }) => name.startsWith('good'));
  expect(tools.slice(0, 2)).toEqual([
    { name: 'good__ping', description: 'ping', parameters: { type: 'object', properties: {} } },
    {
      name: expect.stringMatching(/^good__notes_search_\w{8}$/),
      description: 'notes.search',
      parameters: {
        type: 'object',
        properties: {
          ids: { type: 'array', items: { anyOf: expect.arrayContaining([{ type: 'string' }, { type: 'number' }]) } },
          rows: { anyOf: [{ type: 'array', items: { type: 'string' } }, { type: 'null' }] },
        },
      },
    },
  ]);
  expect(task.model.last.results).toEqual([
    expect.stringContaining('notes.search {"ids":["1"]}'),
    expect.stringContaining('Outcome unknown'),
    expect.stringContaining('notes_search {}'),
  ]);
});

test('over HTTP, a call that a crash interrupts is unknown, unless its tool is read-only', {
  tags: 'slow',
}, async () => {
  const task = await machine.task([calls(['web__slow', {}], ['web__slow_read', {}]), 'Done.']);
  const server = execa('node', [SERVER, '--http'], { cwd: task.workspace, reject: false });
  onTestFinished(async () => void (await kill(server.pid as number)));
  const [port] = await once(server.stdout, 'data');
  userServers({
    web: {
      type: 'http',
      url: `http://127.0.0.1:${Number(port)}/mcp`,
      headers: { Authorization: `Bearer \${env:WEB_TOKEN}` },
    },
  });
  await task.start([], { env: { WEB_TOKEN: 'dummy' } });
  for (const seen of ['slow\n', 'slow\nslow_read\n']) {
    await eventually(() => task.read('mcp-ledger') === seen);
    await kill(machine.pid('worker'));
  }
  task.write('go-slow_read');
  await task.wait();
  expect(task.model.last.results).toEqual([expect.stringContaining('Outcome unknown'), 'slow_read {} Bearer dummy']);
  expect(task.read('mcp-ledger')).toBe('slow\nslow_read\nslow_read\n');
});

test("a server's instructions, new tools and data are used, and a call outlives its session", async () => {
  const { url, called, forget } = await serverWithSessions();
  userServers({ web: { url } });
  const expired = () => {
    forget();
    return call('web__count', {});
  };
  const task = await machine.task([call('web__unlock', {}), expired, 'Done.']);
  await task.run();
  expect(task.model.requests[0].raw).toContain('Unlock first.');
  expect(task.model.requests.map(({ raw }) => raw.includes('web__count'))).toEqual([false, true, true]);
  expect(task.model.last.results).toEqual(['Did unlock.\n{"calls":1}', 'Did count.\n{"calls":2}']);
  expect(called).toEqual(['unlock', 'count']);
});

test('the real filesystem server works', async () => {
  const task = await machine.task(
    ({ turn }) =>
      [
        call('fs__write_file', { path: task.path('made'), content: 'by MCP' }),
        call('fs__read_text_file', { path: task.path('made') }),
        'Done.',
      ][turn],
  );
  userServers({
    fs: {
      command: join(ROOT, 'node_modules/.bin/mcp-server-filesystem'),
      args: [`\${workspaceFolder}`],
      disabledTools: ['move_*'],
    },
  });
  expect(await task.run(['--check', 'test -f made'])).toMatchObject({ stoppedBy: 'success' });
  expect([task.model.last.last, task.entries('warning')]).toEqual(['by MCP', []]);
  expect(task.model.last.raw).toContain('fs__edit_file');
  expect(task.model.last.raw).not.toContain('fs__move_file');
});

test('a program that hosts the worker adds typed tools, observers and guardrails, and no plain worker takes its place', {
  tags: 'slow',
}, async () => {
  const machine = ownMachine();
  const program = `
    import { appendFileSync, existsSync } from 'node:fs';
    import { defineTool, runWorker } from 'dogged/worker';
    import { z } from 'zod';
    const add = defineTool({
      name: 'add', description: 'Add', schema: z.object({ a: z.number(), b: z.number() }), observer: { use: 'even', everyS: 0.05 },
      run: ({ a, b }, { workspace }) => (appendFileSync(workspace + '/ledger', 'add\\n'), { sum: a + b }),
    });
    const hang = defineTool({
      name: 'hang', description: 'Hang', schema: z.object({}),
      run: (_, { workspace }) => (appendFileSync(workspace + '/ledger', 'hang\\n'), new Promise(() => {})),
    });
    let looks = 0;
    const even = ({ output }) => (++looks % 2 ? undefined : { success: output.sum % 2 === 0, message: 'it is ' + output.sum });
    await runWorker({ tools: [add, hang], observers: { even }, guardrails: [({ turn }) => (turn >= 2 ? 'Two is plenty.' : undefined)], onReady: console.log });`;
  const host = async () => {
    const hosting = execa('node', ['--input-type=module', '-e', program], {
      cwd: ROOT,
      env: machine.env,
      extendEnv: false,
      reject: false,
    });
    await once(hosting.stdout, 'data');
    return hosting.pid as number;
  };
  const task = await machine.task([
    calls(['add', { a: 1, b: 3 }], ['add', { a: 1, b: 2 }], ['add', { a: 'x' }]),
    call('hang', {}),
  ]);
  const first = await host();
  await task.start();
  await eventually(() => task.read('ledger').includes('hang'));
  await kill(first);
  expect(await task.status()).toMatchObject({ state: 'interrupted' });
  const second = await host();
  expect(await task.wait()).toMatchObject({ stoppedBy: 'guardrail', reason: 'custom', message: 'Two is plenty.' });
  expect(task.entries('action').map(({ status }) => status)).toEqual(['success', 'error', 'error', 'unknown']);
  expect([task.model.last.results[0], task.read('ledger')]).toEqual([
    '{"sum":4}\nIts observer confirms that it worked: it is 4',
    'add\nadd\nhang\n',
  ]);
  await task.closedWorkflow();
  await kill(second);
});
