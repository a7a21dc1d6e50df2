import fs from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { eventually, GATED, KEY, ROOT, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository } from '../support/rounds.js';
import { bash, call } from '../support/scripted-model.js';

const machine = sharedMachine();
const SECRET = 'made-up-Zq81xLw0PvT55kRm';
const OTHER = 'made-up-Hn27bYc4WsE90dGu';
const ENV = { '.gitignore': '.env\nlocal/\n', '.env': `DB_PASSWORD=${SECRET}\nDEBUG=0\n` };
const COMMIT = 'git -c user.name=m -c user.email=m@example.test commit -q';

const filesWith = (text: string, folder: string) =>
  execaSync('grep', ['-rlF', '-D', 'skip', text, folder], { reject: false }).stdout;
const clientOf = ({ model }: TestTask, env = {}) =>
  new Dogged({ env: { ...machine.env, OPENAI_BASE_URL: model.url, ...env } });

describe('a secret of the workspace', () => {
  test('is masked wherever it is, however it is printed, and after its file has gone', async () => {
    const task = await machine.task(
      [
        bash('cat .env local/db.yml; base64 .env; mv .env moved'),
        bash('cat moved; mkdir -p a/b; echo TOKEN=$(rev seed) > a/b/.env.local; cat a/b/.env.local'),
        'Done.',
      ],
      {
        ...ENV,
        'local/db.yml': 'password: hunter22\ntoken: shared-value-1\n',
        'README.md': 'The token is shared-value-1.',
        seed: `${[...OTHER].reverse().join('')}\n`,
      },
    );
    repository(task);
    await task.run();
    const [first, second] = task.model.last.results;
    expect(first).toContain('DB_PASSWORD=[secret: DB_PASSWORD]\nDEBUG=0\npassword: [secret: password]');
    expect(first).toMatch(/token: shared-value-1\n.*\[secret: DB_PASSWORD, base64\]/);
    expect(second).toContain('DB_PASSWORD=[secret: DB_PASSWORD]\nDEBUG=0\nTOKEN=[secret: TOKEN]');
    expect([SECRET, OTHER].map((value) => filesWith(value, task.folder))).toEqual(['', '']);
  });

  test('is kept by edit and write, and its label is written nowhere', async () => {
    const line = 'DB_PASSWORD=[secret: DB_PASSWORD]';
    const task = await machine.task(
      [
        call('edit', { path: '.env', old_string: `${line}\nDEBUG=0`, new_string: `${line}\nDEBUG=1` }),
        call('write', { path: '.env', content: `# Mine\n${line}\nDEBUG=2\n` }),
        call('write', { path: 'copy.txt', content: line }),
        bash(`echo '${line}' > .env`),
        'Done.',
      ],
      ENV,
    );
    await task.run();
    expect([task.read('.env'), task.has('copy.txt')]).toEqual([`# Mine\nDB_PASSWORD=${SECRET}\nDEBUG=2\n`, false]);
    expect(task.model.last.results).toEqual(
      ['Edited', 'Wrote', 'does not hold that secret', 'Not run'].map((text) => expect.stringContaining(text)),
    );
    expect(filesWith(SECRET, task.folder)).toBe('');
  });

  test("is on no branch, even through the model's own commits, and the proof is of what is left", {
    tags: 'slow',
  }, async () => {
    const work = `cp .env early; echo 1 > a; git add -A; ${COMMIT} -m "With $(cat .env)"; git rm -q early; ${COMMIT} -m Two`;
    const task = await machine.task(
      [bash(`${work}; cp .env late; cat .env >> a`), 'Done.', bash('touch fine'), 'Done.'],
      ENV,
    );
    const git = repository(task);
    const result = await task.run(['--worktree', '--check', 'test -e late || test -e fine']);
    const branch = `dogged/${task.id}`;
    expect(result.stoppedBy).toBe('success');
    expect(git('ls-tree', '--name-only', branch).trim().split('\n')).toEqual(['.gitignore', 'a', 'fine']);
    expect(git('log', '-p', branch)).toContain('With DB_PASSWORD=[secret: DB_PASSWORD]');
    expect(task.entries('warning').at(-1).message).toBe(
      'Holding a secret, and so left out of the commit: early, a, late',
    );
    expect(task.entries('candidate').at(-1).commitTree).toBe(git('rev-parse', `${branch}^{tree}`).trim());
    await task.do('rm', '--force');
    expect(git('log', '-p', '--all')).not.toContain(SECRET);
  });

  test('is left out by a commit by hand and by the report, as is a value of --env that the task has forgotten', async () => {
    const task = await machine.task(
      [
        bash('cp .env copy; echo $NPM_TOKEN > token; echo plain-line > fine'),
        call('write', { path: 'local/notes', content: 'private-line\n' }),
        'Done.',
      ],
      ENV,
    );
    task.goal = `Use ${SECRET}`;
    const git = repository(task);
    await task.run(['--env', 'NPM_TOKEN'], { env: { NPM_TOKEN: OTHER } });
    const handle = clientOf(task).task(task.id);
    const report = JSON.stringify(await handle.report());
    expect([SECRET, OTHER, 'private-line', 'plain-line'].filter((text) => report.includes(text))).toEqual([
      'plain-line',
    ]);
    expect(await handle.commit()).toMatchObject({ files: ['fine'], withSecrets: ['copy', 'token'] });
    expect(git('log', '-1', '--format=%s').trim()).toBe('Use [secret: DB_PASSWORD]');
  });
});

test("a ratchet's kept round is committed without the file that holds a secret", { tags: 'slow' }, async () => {
  const task = await machine.task([bash('echo 1 > size; cp .env copy'), 'Smaller.'], { ...ENV, size: '2\n' });
  const git = repository(task);
  await task.run(['--worktree', '--minimize', 'cat size', '--rounds', '1']);
  expect(git('show', `dogged/${task.id}:size`)).toBe('1');
  expect(git('log', '-p', '--all')).not.toContain(SECRET);
});

describe('an ended task', () => {
  test('keeps no secret, notifies with them, and goes on when they are supplied', async () => {
    const task = await machine.task(['One.', bash('echo $NPM_TOKEN | rev'), 'Two.']);
    const env = { NPM_TOKEN: SECRET, HOOK_TOKEN: OTHER };
    const kept = () => [KEY, SECRET, OTHER].map((value) => filesWith(value, task.folder)).join('');
    await task.run(['--env', 'NPM_TOKEN', '--notify', 'echo $HOOK_TOKEN >> told'], { env });
    expect(kept()).toBe('');

    const without = clientOf(task, { OPENAI_API_KEY: undefined }).task(task.id);
    await expect(without.say('More.')).rejects.toThrow(/Set OPENAI_API_KEY to the key for .*, and NPM_TOKEN/);
    await expect(without.ask('Why?')).rejects.toThrow(/Set OPENAI_API_KEY to the key for \S+, then/);
    const elsewhere = clientOf(task, {
      ...env,
      OPENAI_API_KEY: 'another-dummy-key',
      OPENAI_BASE_URL: 'http://127.0.0.1:1',
    });
    await expect(elsewhere.task(task.id).say('More.')).rejects.toThrow('Set OPENAI_API_KEY');

    const handle = clientOf(task, env).task(task.id);
    await handle.configure();
    expect(kept()).toBe('');
    await handle.say('More.');
    expect((await handle.wait()).answer).toBe('Two.');
    expect(task.model.last.headers.authorization).toBe(`Bearer ${KEY}`);
    expect(task.model.last.last).toContain([...SECRET].reverse().join(''));
    await eventually(() => task.read('told') === `${OTHER}\n${OTHER}\n`);
    expect(kept()).toBe('');
  });

  test('that an earlier release left with its key loses it when a worker starts', { tags: 'slow' }, async () => {
    const task = await machine.task(['One.']);
    await task.run();
    const { forgotten, ...settings } = JSON.parse(fs.readFileSync(join(task.folder, 'settings.json'), 'utf8'));
    const asReleased = { ...settings, endpoint: { ...settings.endpoint, apiKey: KEY } };
    fs.writeFileSync(join(task.folder, 'settings.json'), JSON.stringify(asReleased));
    fs.rmSync(join(machine.home, 'engine/forgotten.json'));
    await machine.crash(machine.pid('worker'));
    await eventually(() => machine.record('forgotten').version);
    expect(filesWith(KEY, task.folder)).toBe('');
    expect(JSON.parse(fs.readFileSync(join(task.folder, 'settings.json'), 'utf8')).forgotten).toEqual(forgotten);
  });

  test('goes on with a key that was given as an option, in the same process', async () => {
    const task = await machine.task(['One.', 'Two.']);
    const dogged = clientOf(task, { OPENAI_API_KEY: undefined });
    const handle = await dogged.start({ goal: 'Talk', id: task.id, workspace: task.workspace, apiKey: SECRET });
    await handle.wait();
    expect(filesWith(SECRET, task.folder)).toBe('');
    await handle.say('More.');
    expect((await handle.wait()).answer).toBe('Two.');
    expect(task.model.last.headers.authorization).toBe(`Bearer ${SECRET}`);
  });

  test("reads its MCP servers' settings again, and warns of one that only its first caller had", {
    tags: 'slow',
  }, async () => {
    const server = { command: 'node', args: [join(ROOT, 'test/support/mcp-server.mjs')] };
    machine.config('mcp.json', JSON.stringify({ mcpServers: { own: { ...server, env: { A: `\${A_TOKEN}` } } } }));
    onTestFinished(() => machine.config('mcp.json', ''));
    const task = await machine.task(['One.', 'Two.']);
    const transport = { type: 'stdio' as const, ...server, env: { B: OTHER }, cwd: task.workspace };
    const options = {
      goal: 'Talk',
      id: task.id,
      workspace: task.workspace,
      mcpServers: [{ name: 'given', transport }],
    };
    await clientOf(task, { A_TOKEN: SECRET }).run(options);
    expect([SECRET, OTHER].map((value) => filesWith(value, task.folder))).toEqual(['', '']);
    const { stderr } = await task.cli(['say', task.id, 'More.', '--follow'], { env: { A_TOKEN: SECRET } });
    expect(stderr).toContain('goes on without the MCP server given');
    expect(JSON.stringify(task.model.last.body.tools)).toContain('own__');
  });

  test('loses no key to a message that comes as it ends', async () => {
    const task = await machine.task([bash(GATED), 'One.', 'Two.']);
    await task.start();
    const reached = machine.failAt('after-result');
    task.write('go');
    const worker = await reached;
    await clientOf(task, { OPENAI_API_KEY: undefined }).task(task.id).say('More.');
    process.kill(worker.pid, 'SIGCONT');
    expect((await task.wait()).answer).toBe('Two.');
    expect(task.model.last.headers.authorization).toBe(`Bearer ${KEY}`);
  });

  test('is a whole contest, which forgets and goes on as one', { tags: 'slow' }, async () => {
    const task = await machine.task(({ results }) => (results.length > 0 ? 'Done.' : bash('touch done')), { a: '' });
    repository(task);
    await task.run(['--attempts', '2', '--check', 'test -e done']);
    const holders = () =>
      ['', '.1', '.2'].filter((part) => fs.readFileSync(join(task.folder + part, 'settings.json')).includes(KEY));
    expect(holders()).toEqual([]);
    await task.do('say', 'More.');
    expect((await task.wait()).stoppedBy).toBe('success');
    expect(task.model.last.headers.authorization).toBe(`Bearer ${KEY}`);
    expect(holders()).toEqual([]);
  });
});
