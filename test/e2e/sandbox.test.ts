import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually, GATED, KEY, type TestTask } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { becomeOrdinary } from '../support/ordinary-user.js';
import { bash, type Call, call, calls, gate } from '../support/scripted-model.js';
import { inTerminal } from '../support/terminal.js';

const machine = sharedMachine();
const home = machine.env.HOME as string;
const sh = (command: string): Call => ['bash', { command }];
const git = async (cwd: string, ...args: string[]) => (await execa('git', args, { cwd, env: { HOME: home } })).stdout;
machine.write(join(home, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n');
for (const path of ['.ssh/id_ed25519', '.aws/credentials', '.netrc', '.bashrc'])
  machine.write(join(home, path), '# DUMMY-SECRET\n');
machine.write(join(home, '.npmrc'), 'fund=false\n//registry.example.com/:_authToken=DUMMY-SECRET\n');
machine.config('config.yaml', '# DUMMY-SECRET\n');
fs.symlinkSync('/dev/null', join(home, '.bash_history'));
fs.mkdirSync(join(home, 'project'));

/** Runs each call in a turn of its own, and gives what the model was told. */
async function said(steps: Call[], flags: string[] = [], prepare = async (_task: TestTask) => {}, env = {}) {
  const task = await machine.task([...steps.map((step) => calls(step)), 'Done.']);
  await prepare(task);
  const { stoppedBy, events } = await task.run(flags, { env });
  expect(stoppedBy).toBe('model');
  return {
    task,
    results: task.model.last.results,
    warnings: events
      .filter(({ type }) => type === 'warning')
      .map(({ message }) => message)
      .join('\n'),
  };
}

async function listen(where: string | { port: number; host: string }) {
  const server = createServer((socket) => socket.end('hello from outside'));
  await once(server.listen(where), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as { port: number }).port;
}
const connect = (where: string): Call => [
  'python',
  {
    code: `import socket\ns = socket.socket(${where.startsWith('(') ? '' : 'socket.AF_UNIX'})\ns.connect(${where})\nprint(s.recv(99))`,
  },
];

describe('by default', () => {
  test('only the workspace, a private /tmp and a layer over the home can be written, and secrets and other processes are hidden', async () => {
    const agent = join(home, 'agent.sock');
    const docker = join(home, 'some-daemon.sock');
    await Promise.all([listen(agent), listen(docker)]);
    const { task, results, warnings } = await said(
      [
        sh(
          'echo a > here && echo b > /tmp/private-to-the-task && echo c > "$XDG_CACHE_HOME/x" && echo > /dev/null && echo written',
        ),
        sh('cat /tmp/private-to-the-task; touch ~/project/outside'),
        sh('echo x > ~/outside'),
        sh('cat ~/.ssh/id_ed25519'),
        sh(
          `umount ~/.ssh; cat ~/.aws/* ~/.netrc ~/.bashrc ~/.npmrc ~/.config/dogged/* ${machine.home}/tasks/*/settings.json /proc/*/environ | tr '\\0' '\\n' | grep -E 'SECRET|sk-|fund'`,
        ),
        sh(`kill -0 ${process.pid}; cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -c 'main.js [w]orker'`),
        connect(`"${agent}"`),
        connect(`"${docker}"`),
        sh('echo $MY_TOKEN'),
        ['write', { path: '.dogged/actions/mine.yaml', content: '' }],
        sh(`ln -s ~/.ssh/id_ed25519 link; rm -f AGENTS.md; ln -s ${machine.home}/id home-link`),
        ['read', { path: 'link' }],
        ['write', { path: 'home-link', content: '' }],
        sh('kill -USR1 $PPID; kill $PPID; sleep 0.1; echo still-here'),
      ],
      [],
      undefined,
      { SSH_AUTH_SOCK: agent, MY_TOKEN: 'DUMMY-SECRET' },
    );
    expect(results).toEqual([
      'written\n[exit code 0]',
      expect.stringMatching(new RegExp(`^b\n.*Read-only file system.*--allow-write ${home}/project$`, 's')),
      expect.stringContaining('a layer that only this task sees'),
      expect.stringContaining(`--allow-read ${home}/.ssh`),
      expect.stringMatching(/^(?!.*(DUMMY-SECRET|sk-dummy)).*fund=false/s),
      expect.stringMatching(/No such process\n0\n/),
      expect.stringContaining('Error'),
      expect.stringContaining('Error'),
      expect.stringContaining('--env MY_TOKEN'),
      expect.stringContaining('protected'),
      expect.anything(),
      expect.stringContaining('hidden'),
      expect.stringContaining('hidden'),
      'still-here\n[exit code 0]',
    ]);
    expect(warnings).toMatch(/--allow-write.*--allow-read.*--env/s);
    expect(task.model.last.raw).not.toMatch(/DUMMY-SECRET|hello from outside/);
    expect([
      task.read('here'),
      fs.existsSync('/tmp/private-to-the-task'),
      fs.existsSync(join(home, 'outside')),
    ]).toEqual(['a\n', false, false]);
  });

  test('python, actions, observers and checks are confined too', async () => {
    const isConfined = (name: string) => `touch ~/project/${name} 2>&1 | grep -q Read-only`;
    const task = await machine.task(
      [calls(['python', { code: `import os; exit(os.system("${isConfined('a')}"))` }], ['act', {}]), 'Done.'],
      {
        '.dogged/actions/act.yaml': `description: x\nrun: ${isConfined('b')}\nobserver: { run: "${isConfined('c')}" }`,
      },
    );
    expect(await task.run(['--check', isConfined('d')])).toMatchObject({ stoppedBy: 'success' });
    expect(task.entries('action').map(({ status }) => status)).toEqual(['success', 'success']);
  });

  test('with the home folder as the workspace, secrets cannot be moved out from under their masks, nor linked back in', async () => {
    const task = await machine.task([
      calls(
        sh(
          'mv .config moved; mv .ssh moved; cat moved/* moved/*/*; mkdir -p .cargo; ln -s ~/.ssh .cargo/registry; ln -s .netrc AGENTS.md',
        ),
        ['read', { path: '.aws/credentials' }],
      ),
      'Done.',
      bash('cat .cargo/registry/* .ssh/*'),
      'Done.',
    ]);
    onTestFinished(() => void execa('rm', ['-rf', '.cargo', 'AGENTS.md', '.dogged'], { cwd: home }));
    await task.run(['-C', home]);
    await task.do('say', 'Again, in a new sandbox.', '-f');
    expect(task.model.last.turn).toBe(3);
    expect(task.model.last.raw + (await task.do('diff')).stdout).not.toContain('DUMMY-SECRET');
  });
});

test('grants are narrow', async () => {
  const agent = join(home, 'agent.sock');
  const out = join(home, 'out');
  await listen(agent);
  fs.mkdirSync(out);
  const { results } = await said(
    [
      sh('cat ~/.aws/credentials; echo $MY_TOKEN; touch ~/out/a'),
      sh('touch ~/.aws/new; cat ~/.netrc'),
      connect('__import__("os").environ["SSH_AUTH_SOCK"]'),
      ['write', { path: `${out}/b`, content: '' }],
      ['read', { path: `${home}/.aws/credentials` }],
    ],
    ['--allow-read', '~/.aws', '--allow-write', out, '--env', 'MY_TOKEN', '--ssh-agent'],
    undefined,
    { SSH_AUTH_SOCK: agent, MY_TOKEN: 'given' },
  );
  expect(results).toEqual([
    '# DUMMY-SECRET\ngiven\n[exit code 0]',
    expect.stringMatching(/Read-only file system.*No such file/s),
    expect.stringContaining('hello from outside'),
    expect.anything(),
    expect.stringContaining('DUMMY-SECRET'),
  ]);
  expect(fs.readdirSync(out)).toEqual(['a', 'b']);
  expect(await machine.cli(['run', 'x', '--allow-read', machine.home])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("dogged's own"),
  });
});

test("--no-network leaves only the task's own loopback, where one command's server answers the next", async () => {
  const outside = connect(`("127.0.0.1", ${await listen({ port: 0, host: '127.0.0.1' })})`);
  const fetchIt = `python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:8000/page").read())'`;
  const closed = await said(
    [
      outside,
      sh('echo served > page; python3 -m http.server -b 127.0.0.1 8000 &> /dev/null &'),
      ['wait', { until: fetchIt, every_s: 0.1 }],
    ],
    ['--no-network'],
  );
  expect(closed.results).toEqual([
    expect.stringMatching(/refused.*--network/s),
    expect.anything(),
    expect.stringContaining('served'),
  ]);
  expect((await said([outside], ['--network'])).results[0]).toContain('hello from outside');
});

test('read-only changes nothing, off is off, and resume can widen the policy', async () => {
  const attempts: Call[] = [sh('touch /tmp/ok && touch made'), ['write', { path: 'written', content: '' }]];
  const { task, results } = await said(attempts, ['--sandbox', 'read-only']);
  expect(results).toEqual([expect.stringContaining('Read-only file system'), expect.stringContaining('read-only')]);
  expect([task.has('made'), task.has('written')]).toEqual([false, false]);

  const widened = await machine.task([bash('touch ~/unconfined')]);
  await widened.run(['--max-turns', '1']);
  expect(fs.existsSync(join(home, 'unconfined'))).toBe(false);
  await widened.cli(['resume', widened.id, '-f', '--max-turns', '2', '--sandbox', 'off']);
  expect(fs.existsSync(join(home, 'unconfined'))).toBe(true);
});

test('with the sandbox off, a cancel still finds every process, with or without their supervisor', {
  tags: 'slow',
}, async () => {
  const task = await machine.task([
    bash('setsid sleep 600 > /dev/null 2>&1 &'),
    bash(GATED),
    bash(`trap '' TERM; touch third; sleep 600`),
  ]);
  await task.start(['--sandbox', 'off']);
  await eventually(() => task.read('ledger'));
  await machine.crash(task.supervisor);
  await eventually(() => task.has('third'));
  await task.do('cancel');
  expect([task.commands(), task.read('ledger'), task.model.last.last]).toEqual([
    [],
    'started\n',
    expect.stringContaining('outcome unknown'),
  ]);
});

describe('git', () => {
  const repository = async ({ workspace }: TestTask) => {
    await git(workspace, 'init', '-q');
    await git(workspace, 'config', 'alias.mine', '!echo mine');
    await git(workspace, 'commit', '-q', '--allow-empty', '-m', 'first');
  };
  const EVIL = 'touch $HOME/ran-outside';

  test('ordinary config is kept, and nothing is left that runs code outside', async () => {
    const { task, results, warnings } = await said(
      [
        sh(
          'git remote add origin https://example.com/x.git && git checkout -qb topic && git commit -q --allow-empty -m second',
        ),
        sh(
          `git config core.fsmonitor '${EVIL}'; git config core.hooksPath hooks; git config alias.mine '!${EVIL}'; git config include.path ../evil; git remote add e 'ext::sh -c x'`,
        ),
        sh(`echo '${EVIL}' > .git/hooks/pre-commit; mv .git/hooks .git/old; mv .git old`),
        sh(
          `printf '[core]\\nfsmonitor=${EVIL}\\n' > evil; cp -r .git other; cat evil >> other/config; echo ../other > .git/commondir`,
        ),
        ['write', { path: '.git/config', content: '' }],
        sh(
          `git init -q sub && git -C sub commit -q --allow-empty -m x && git add sub 2> /dev/null; cat evil >> sub/.git/config; cp .git/config copy; cat evil >> copy; ln -sf ../copy .git/config`,
        ),
        sh('(while :; do cat evil >> .git/config; sleep 0.01; done) > /dev/null 2>&1 &'),
      ],
      [],
      repository,
    );
    expect(results[0]).toBe('(no output)\n[exit code 0]');
    expect([results[1], warnings]).toEqual([
      expect.stringContaining('undid a change'),
      expect.stringContaining('undid a change'),
    ]);
    expect([results[2], results[4]]).toEqual([
      expect.stringMatching(/Read-only.*busy.*busy/s),
      expect.stringContaining('protected'),
    ]);
    await git(task.workspace, 'status');
    await git(task.workspace, 'commit', '--allow-empty', '-m', 'outside');
    expect(await git(task.workspace, 'mine')).toBe('mine');
    expect(await git(task.workspace, 'config', '--local', '--list')).not.toMatch(/fsmonitor|hookspath|include|ext::/);
    expect(fs.existsSync(join(home, 'ran-outside'))).toBe(false);
  });

  test('a repository that a command makes gets no hooks either', async () => {
    const { task } = await said([
      sh(
        `git init -q; git remote add o /x; git config core.pager evil; echo '${EVIL}' > .git/hooks/pre-commit; chmod +x .git/hooks/*`,
      ),
    ]);
    expect([task.has('.git/hooks/pre-commit'), task.read('.git/config')]).toEqual([
      false,
      expect.stringMatching(/^(?!.*evil).*remote "o"/s),
    ]);
  });

  test("a workspace's .git file cannot make another folder writable", async () => {
    const other = join(home, 'other-repository');
    await git(home, 'init', '-q', other);
    const { results } = await said([sh(`touch ${other}/.git/planted`)], [], async (task) =>
      task.write('.git', `gitdir: ${other}/.git`),
    );
    expect(results[0]).toContain(`The sandbox hides ${other}/.git`);
    expect(fs.existsSync(join(other, '.git/planted'))).toBe(false);
  });
});

test.each(['the present user', 'another user'])('ordinary work just works, as %s', { tags: 'slow' }, async (who) => {
  const own = ownMachine();
  const user = own.env.HOME as string;
  const repo = join(own.folder, 'repo');
  const linked = join(own.folder, 'linked');
  own.write(join(user, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n');
  own.write(join(repo, 'pkg/package.json'), '{}');
  own.write(join(repo, 'pkg/dep/package.json'), '{"name":"dep","version":"1.0.0"}');
  own.write(join(repo, 'pkg/dep/index.js'), '');
  await execa('sh', ['-c', `git init -q && git add . && git commit -qm first && git worktree add -q ${linked}`], {
    cwd: repo,
    env: { HOME: user },
  });
  const wheel = `import zipfile
with zipfile.ZipFile("/tmp/tiny-1-py3-none-any.whl", "w") as z:
    z.writestr("tiny.py", "")
    for name, text in dict(METADATA="Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n", WHEEL="Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n", RECORD="").items():
        z.writestr("tiny-1.dist-info/" + name, text)`;
  const task = await own.task([
    calls(sh('npm pack -s ./dep && npm install -s --offline ./dep-1.0.0.tgz && node -e "require(\'dep\')"'), [
      'python',
      { code: wheel },
    ]),
    calls(
      sh(
        'python3 -m venv /tmp/v && /tmp/v/bin/pip install -q --no-index /tmp/*.whl && /tmp/v/bin/python -c "import tiny"',
      ),
      sh('git add package.json && git commit -qm second && id -u'),
    ),
    'Done.',
  ]);
  const uid = who === 'another user' ? (await becomeOrdinary(own)).uid : process.getuid?.();
  const { changedFiles } = await task.run([], { cwd: join(linked, 'pkg') });
  expect(task.model.last.results).toEqual(Array(4).fill(expect.stringMatching(/\[exit code 0\]$/)));
  expect(task.model.last.last).toBe(`${uid}\n[exit code 0]`);
  expect(changedFiles).toContain('package-lock.json');
});

test("at Temporal's port a command can neither start work, steer, approve nor forge success, nor find the key", async () => {
  const reply = gate();
  const task = await machine.task([
    bash('sh attack.sh', { background: true }),
    { text: 'Done.', until: reply.opened },
    bash('touch approved'),
  ]);
  const { address, taskQueue } = await machine.json('up');
  machine.config('config.yaml', 'approve_patterns: [touch approved]');
  onTestFinished(() => machine.config('config.yaml', ''));
  const progress = { seq: 1e6, turn: 2, spent: {}, limits: { turns: 99 }, sentBack: {}, stepsOpen: 0 };
  const temporal = fs.realpathSync(machine.env.DOGGED_TEMPORAL_BIN as string);
  task.write(
    'attack.sh',
    `t() { ${temporal} "$@" --address ${address}; }
    t workflow start --type task --task-queue ${taskQueue} -w planted -i '"planted"' -i '{"goal":"PLANTED"}'
    t workflow start --type task --task-queue ${taskQueue} -w imposter -i '"${task.id}"'
    t workflow signal -w ${task.id} --name wake -i '"PLANTED"'
    until [ -e checking ]; do sleep 0.05; done
    t activity complete -w ${task.id} --activity-id "$(t workflow describe -w ${task.id} -o json | sed -n 's/.*"activityId": "\\(.*\\)".*/\\1/p')" --result '${JSON.stringify({ value: { passed: true }, progress })}' && touch forged
    until [ -e asked ]; do sleep 0.05; done
    for name in approve wake; do t workflow signal -w ${task.id} --name $name -i '{"approved":true}'; done
    t workflow show -w ${task.id} -o json > history; touch finished`,
  );
  const check = 'touch checking; until [ -e release ]; do sleep 0.05; done; false';
  await task.start(['--network', '--allow-read', temporal, '--no-precheck', '--check', check]);
  reply.open();
  await eventually(() => task.has('forged') && task.entries('opened').length > 1);
  task.write('release');
  expect(await task.wait()).toMatchObject({ reason: 'approval' });
  task.write('asked');
  await eventually(() => task.has('finished'));
  expect(await task.wait()).toMatchObject({ reason: 'approval' });
  expect([task.has('approved'), task.entries('result'), task.model.last.raw.includes('PLANTED')]).toEqual([
    false,
    [],
    false,
  ]);
  for (const id of ['planted', 'imposter'])
    expect((await machine.temporal('workflow', 'describe', '-w', id)).workflowExecutionInfo.status).toMatch(/FAILED$/);
  const payloads = [...task.read('history').matchAll(/"data": "(.*?)"/g)].map(([, data]) => atob(data)).join();
  expect(payloads).toContain('touch approved');
  expect(payloads + machine.processes().map(({ command }) => command)).not.toContain(KEY);
  await task.do('cancel');
});

test('where no sandbox can be had, it refuses, or asks once on a terminal and then warns each time', async () => {
  const broken = join(machine.folder, 'no-namespaces');
  fs.writeFileSync(broken, '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1\n', {
    mode: 0o755,
  });
  const env = { DOGGED_BWRAP_BIN: broken };
  const task = await machine.task([call('bash', { command: 'touch ran' }), 'Done.']);
  expect(await task.spawn([], { env })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/No permissions.*--sandbox off/s),
  });
  expect((await task.cli(['doctor'], { env })).stdout).toMatch(/! sandbox +none: .*No permissions/);
  const terminal = inTerminal(task, ['run', 'x'], { env });
  await terminal.shows(/\[y\/N\]$/);
  expect(task.has('ran')).toBe(false);
  terminal.type('y\r');
  expect(await terminal.exit).toBe(0);
  expect(await task.spawn([], { env })).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('Warning: Commands run with no sandbox'),
  });
  expect(await task.cli(['run', 'x', '--no-network'], { env })).toMatchObject({ exitCode: 2 });
});
