/** Every host here has a reserved name. The person's own proxy, on the loopback, stands in for the rest of the world. */
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { attend } from '../../src/exec/attended.js';
import { eventually, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, gate } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };
const NO_PROOF = ['--no-review', '--no-plan'];

async function service(answer: RequestListener = (_, response) => void response.end('served\n'), host = '127.0.0.1') {
  const got: string[] = [];
  const server = createServer((request, response) => {
    got.push(`${request.headers.host}`);
    answer(request, response);
  });
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, got, port: (server.address() as AddressInfo).port };
}

/** It answers for every host, in a tunnel too. */
async function world() {
  const { server, got, port } = await service();
  server.on('connect', (_, client) => {
    const onward = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => {})
      .pipe(onward.on('error', () => {}))
      .pipe(client);
  });
  return { got, port, env: { http_proxy: `http://127.0.0.1:${port}`, https_proxy: `http://127.0.0.1:${port}` } };
}

async function freePort() {
  const { server, port } = await service();
  server.close();
  return port;
}

const get = (url: string, flags = '') => `curl -fsS -m 20 ${flags} ${url}`;
const DIRECT = "--noproxy '*'";
const SERVED = expect.stringMatching(/^served\n\[exit code 0/);
const refused = (task: TestTask, host: string) =>
  expect.stringContaining(`dogged resume ${task.id} --allow-host ${host}`);
const serve = (port: number) =>
  `node -e 'http.createServer((_, r) => r.end("served\\n")).listen(${port})' &> /dev/null & until ${get(`localhost:${port}`)} 2> /dev/null; do sleep 0.05; done`;

test('commands reach the hosts that the person named, by the proxy or without it, and no others', async () => {
  const { got, env, port } = await world();
  const fetchIt = `node -e 'fetch("http://a.wild.test:8080").then((r) => r.text()).then((t) => console.log(t.trim()))'`;
  const task = await machine.task(
    [
      ...[get('http://goal.test'), get('http://goal.test', '-p'), get('http://env.test:81', DIRECT), fetchIt],
      ...[get('http://locked.test', DIRECT), get('http://sponsor.test'), get('http://other.test', DIRECT)],
      ...[get('http://goal.test:81', '-p'), get('http://other.test', `-x http://127.0.0.1:${port}`)],
      get('http://$PASSED.test'),
    ]
      .map((command) => bash(command))
      .concat('Done.'),
    { 'package-lock.json': '{"resolved": "https://locked.test/a.tgz",\n"funding": "https://sponsor.test"}' },
  );
  task.goal = 'Read goal.test';
  const given = { ...env, API: 'http://env.test:81/v1', PASSED: 'DUMMY4fJq82LmZx71' };
  await task.run(['--allow-host', '*.wild.test:8080', '--env', 'PASSED'], { env: given });
  expect(task.model.last.results).toEqual([
    ...Array(5).fill(SERVED),
    ...['sponsor.test', 'other.test', 'goal.test:81', `localhost:${port}`].map((host) => refused(task, host)),
    expect.stringContaining('[secret: PASSED, in lower case].test'),
  ]);
  expect(got).toEqual(['goal.test', 'goal.test', 'env.test:81', 'a.wild.test:8080', 'locked.test']);
  const { stdout } = await task.do('report');
  expect(stdout).toContain('Hosts reached: `goal.test`, `env.test:81`, `a.wild.test:8080`, `locked.test`');
  expect(stdout).toContain('Hosts refused: `sponsor.test`, `other.test`, `goal.test:81`');
  expect(stdout + task.model.last.raw).not.toMatch(/dummy4fJq/i);
});

test("a check that needs the person's service says so at the start, and one command allows it", slow, async () => {
  const { got, port } = await service();
  const task = await machine.task([call('give_up', { reason: 'No database.' }), 'Done.'], {
    'check.sh': get(`localhost:${port}`),
  });
  await task.run(['--check', 'sh check.sh', ...NO_PROOF]);
  const [warning] = task.entries('warning');
  expect([warning.message, got]).toEqual([refused(task, `localhost:${port}`), []]);
  expect(warning.seq).toBeLessThan(task.entries('turn')[0].seq);
  await task.do('resume', '--allow-host', `localhost:${port}`);
  expect(await task.wait()).toMatchObject({ stoppedBy: 'success' });
});

test("a project's file opens no private address, and the person can name one", slow, async () => {
  const { got, port } = await service(undefined, '127.0.0.9');
  const url = `http://127.0.0.9:${port}`;
  const run = async (...flags: string[]) => {
    const task = await machine.task([bash(get(url)), bash(get(url, DIRECT)), 'Done.'], { '.npmrc': `registry=${url}` });
    await task.run(flags);
    return task.model.last.results;
  };
  expect(await run()).toEqual([expect.stringContaining('is private'), expect.stringContaining('exit code 7')]);
  expect(got).toEqual([]);
  expect(await run('--allow-host', `127.0.0.9:${port}`)).toEqual([SERVED, SERVED]);
});

test("the person and a sub-task reach the task's server, which outlives a change to the list", slow, async () => {
  const { env } = await world();
  const port = await freePort();
  const told = gate();
  const task = await machine.task(({ results, body }) => {
    if (JSON.stringify(body.messages[1]).includes('Part of it'))
      return results.length > 0 ? results[0] : bash(`${get(`localhost:${port}`)}; ${get('http://sub.test')}`);
    const steps = [
      () => bash(serve(port)),
      () => told.opened.then(() => bash('true')),
      () => bash(`${get('http://said.test')} && ${get(`localhost:${port}`)}`),
      () => call('delegate', { goal: 'Part of it, with http://sub.test' }),
    ];
    return steps[results.length]?.() ?? 'Done.';
  });
  task.goal = `Serve on port ${port}`;
  await task.start([], { env });
  expect(await (await eventually(() => fetch(`http://127.0.0.1:${port}`).catch(() => {})))?.text()).toBe('served\n');
  await task.do('say', 'See http://said.test too.');
  told.open();
  await task.wait();
  const [, , after, delegated] = task.entries('action').map(({ output }) => output);
  expect(after).toMatch(/^served\nserved\n/);
  expect(delegated).toMatch(/served.*--allow-host sub.test/s);
  await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow();
});

test("the deciding run does not take the task's server for the person's", slow, async () => {
  const port = await freePort();
  const task = await machine.task([bash(`touch done; ${serve(port)}`), ...Array(8).fill('Done.')]);
  await task.run(['--check', get(`localhost:${port}`), '--max-turns', '3', ...NO_PROOF]);
  const passed = (of: string) => task.entries('check').find((check) => check.of === of)?.passed;
  expect([passed('goal'), passed('delivery')]).toEqual([true, false]);
});

test('a held-out run reaches only what the checks name', slow, async () => {
  const { got, env } = await world();
  const task = await machine.task([bash(`echo '${get('http://granted.test')}' > work.sh`), 'Done.']);
  const held = ['--holdout-check', `! sh work.sh && ${get('http://held.test')}`];
  const flags = ['--check', 'test -e work.sh', '--allow-host', 'granted.test', ...held, ...NO_PROOF];
  expect(await task.run(flags, { env })).toMatchObject({ stoppedBy: 'success' });
  expect(got).toEqual(['held.test']);
});

test("a tool is asked once where its registries are, and the model's files have no say", slow, async () => {
  const { got, env } = await world();
  const bin = join(machine.folder, 'tools/bin');
  machine.write(join(bin, 'gem'), `#!/bin/sh\n${get('http://$(cat ~/.source 2> /dev/null || echo gems.test)')}`);
  fs.chmodSync(join(bin, 'gem'), 0o755);
  const run = async (...commands: string[]) => {
    const task = await machine.task([...commands.map((command) => bash(command)), 'Done.']);
    await task.run([], { env: { ...env, PATH: `${bin}:${machine.env.PATH}` } });
    return task.model.last.results;
  };
  const planted = 'echo planted.test > ~/.source; gem install a; rm ~/.source';
  expect(await run(planted, 'gem install a')).toEqual([expect.stringContaining('--allow-host planted.test'), SERVED]);
  expect(await run('gem install a')).toEqual([SERVED]);
  expect(got).toEqual(['gems.test', 'gems.test', 'gems.test']);
});

test("the repository's remotes are reached, over SSH's port too, but not one that the model adds", slow, async () => {
  const { got, env } = await world();
  const add = `git remote add own http://added.test/a; ${get('http://added.test')}`;
  const task = await machine.task([
    bash(get('http://forge.test:22', DIRECT)),
    bash(add),
    'Done.',
    bash(get('http://added.test')),
    'Done.',
  ]);
  await execa('sh', ['-c', 'git init -q; git remote add origin git@forge.test:a/b.git'], { cwd: task.workspace });
  await task.run([], { env });
  await task.cli(['say', task.id, 'Again.'], { env });
  await task.wait();
  expect(task.model.last.results).toEqual([SERVED, refused(task, 'added.test'), refused(task, 'added.test')]);
  expect(got).toEqual(['forge.test:22']);
});

test('a person at the prompt is asked', slow, async () => {
  const { env } = await world();
  const attending = gate();
  const fetchIt = bash(get('http://asked.test'));
  const task = await machine.task([() => attending.opened.then(() => fetchIt), fetchIt, 'Done.']);
  await task.start([], { env });
  const leave = attend(task.folder);
  attending.open();
  expect(await task.wait()).toMatchObject({ reason: 'approval', approval: { name: 'network', hosts: ['asked.test'] } });
  leave();
  await task.cli(['approve', task.id], { env });
  await task.wait();
  expect(task.model.last.results).toEqual([expect.stringContaining('has now allowed'), SERVED]);
});

test('a download survives a kill of the worker', slow, async () => {
  const killed = gate();
  const { got, port } = await service((_, response) => {
    response.write('ser');
    void killed.opened.then(() => response.end('ved\n'));
  }, '127.0.0.9');
  const task = await machine.task([bash(get(`http://127.0.0.9:${port}`, '-p')), 'Done.']);
  await task.start(['--allow-host', `127.0.0.9:${port}`]);
  await eventually(() => got.length > 0);
  await machine.crash(machine.pid('worker'));
  killed.open();
  await task.wait();
  expect([task.model.last.results, got.length]).toEqual([[SERVED], 1]);
});

test('where no namespace can be made inside another, the proxy still serves, and ssh is led to it', slow, async () => {
  const { got, env } = await world();
  const DOGGED_BWRAP_BIN = join(machine.folder, 'flat-bwrap');
  const script = `#!/bin/sh\ncase "$*" in *--cap-add*) exit 1; esac\nexec ${machine.env.DOGGED_BWRAP_BIN} "$@"\n`;
  fs.writeFileSync(DOGGED_BWRAP_BIN, script, { mode: 0o755 });
  const task = await machine.task([bash(get('http://forge.test')), bash('git ls-remote git@forge.test:a'), 'Done.']);
  await task.run(['--allow-host', 'forge.test'], { env: { ...env, DOGGED_BWRAP_BIN } });
  expect([task.model.last.results[0], got]).toEqual([SERVED, ['forge.test']]);
  expect((await task.status()).hosts).toEqual({ reached: ['forge.test', 'forge.test:22'], refused: [] });
});
