/** Logins, proxies and certificates, for the connections that dogged itself makes. */
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { serverWithSessions } from '../support/mcp-sessions.js';
import { serverWithOAuth } from '../support/oauth-server.js';
import { call } from '../support/scripted-model.js';

const machine = sharedMachine();
const userServers = (mcpServers: object) => {
  machine.config('mcp.json', JSON.stringify({ mcpServers }));
  onTestFinished(() => machine.config('mcp.json', ''));
};
async function portOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections?.());
  return server.address().port;
}

test("a task trusts its own shell's certificates, and no other's, whenever the engine started", async () => {
  await machine.json('up');
  const trusting = await machine.task(['Done.']);
  const other = await machine.task(['Done.']);
  const request =
    '-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out ca.pem -subj /CN=test';
  await execa('openssl', ['req', ...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
    cwd: trusting.workspace,
  });
  const front = createTlsServer({ key: trusting.read('key'), cert: trusting.read('ca.pem') }, (socket) => {
    const behind = connect(trusting.model.port, '127.0.0.1').on('error', () => socket.destroy());
    socket
      .on('error', () => behind.destroy())
      .pipe(behind)
      .pipe(socket);
  });
  const OPENAI_BASE_URL = `https://127.0.0.1:${await portOf(front)}/v1`;
  const env = { OPENAI_BASE_URL, NODE_EXTRA_CA_CERTS: trusting.path('ca.pem') };
  expect(await trusting.run(['--no-plan'], { env })).toMatchObject({ stoppedBy: 'model' });
  expect(await other.run(['--no-plan'], { env: { OPENAI_BASE_URL } })).toMatchObject({
    stoppedBy: 'error',
    message: expect.stringContaining('NODE_EXTRA_CA_CERTS'),
  });
});

test("an MCP server is reached through the task's proxy", async () => {
  const { url } = await serverWithSessions();
  const hosts = new Set();
  const proxy = createServer((incoming, response) => {
    hosts.add(new URL(incoming.url as string).host);
    const onward = httpRequest(url, { method: incoming.method, headers: incoming.headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode as number, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  userServers({ far: { url: 'http://mcp.test/mcp' } });
  const task = await machine.task([call('far__unlock', {}), 'Done.']);
  await task.run([], { env: { HTTP_PROXY: `http://127.0.0.1:${await portOf(proxy)}` } });
  expect([task.model.last.last, [...hosts]]).toEqual([expect.stringContaining('Did unlock'), ['mcp.test']]);
});

test('a server that needs OAuth says so, works after mcp login, and has its token renewed', {
  tags: 'slow',
}, async () => {
  const server = await serverWithOAuth();
  userServers({ team: { url: server.url } });
  const whoami = call('team__whoami', {});
  const warnings = async () => {
    const task = await machine.task(['Done.']);
    await task.run(['--no-plan']);
    return task.entries('warning').map(({ message }) => message);
  };
  const ASKS = [expect.stringMatching(/dogged mcp login team/)];
  expect(await warnings()).toEqual(ASKS);

  const BROWSER = join(machine.folder, 'browser');
  fs.writeFileSync(BROWSER, `#!/bin/sh\nexec node -e 'fetch(process.argv[1])' "$1"`, { mode: 0o755 });
  expect(await machine.cli(['mcp', 'login', 'team'], { env: { BROWSER } })).toMatchObject({ exitCode: 0 });
  const task = await machine.task([
    whoami,
    () => server.expire() ?? whoami,
    () => server.expire() ?? server.revoke() ?? whoami,
    'Done.',
  ]);
  await task.run();
  expect(task.model.last.results).toEqual(['A member', 'A member', ...ASKS]);
  expect(fs.readFileSync(task.journalPath, 'utf8')).not.toMatch(/access-|refresh-/);

  // With the browser on another machine, the person pastes the address that it ends at.
  const login = machine.cli(['mcp', 'login'], { stdin: 'pipe' });
  let shown = '';
  login.stderr.on('data', (chunk) => (shown += chunk));
  const [page] = await eventually(() => /^http.*(?=\n)/m.exec(shown));
  login.stdin.write(`${(await fetch(page, { redirect: 'manual' })).headers.get('location')}\n`);
  expect([(await login).exitCode, await warnings()]).toEqual([0, []]);

  await machine.cli(['mcp', 'logout', 'team']);
  expect(await warnings()).toEqual(ASKS);
});
