/** The person's home as a task has it, and what the task is told when something is out of its reach. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { layOut } from '../support/lay-out.js';
import { CLI } from '../support/machine.js';
import { sharedMachine, withoutLayers } from '../support/machines.js';
import { bash, type Call, calls } from '../support/scripted-model.js';

const slow = { tags: 'slow' };
const machine = sharedMachine();
const home = machine.env.HOME as string;
const sh = (command: string): Call => ['bash', { command }];
for (const [path, text] of Object.entries({
  '.m2/settings.xml': '<settings><mirror><url>https://mirror.test</url></mirror><password>DUMMY</password></settings>',
  '.config/pip/pip.conf': '[global]\nindex-url = https://me:DUMMY@mirror.test/simple\n',
  '.cargo/registry/crate': 'theirs',
  '.gradle/daemon/8/registry.bin': 'DUMMY',
  '.aws/credentials': 'DUMMY',
  '.tool/state': 'DUMMY',
  '.rustup/settings.toml': 'theirs',
  'other project/lib.py': 'def f(): pass\n',
}))
  machine.write(join(home, path), text);
fs.symlinkSync('.tool/state', join(home, '.linked'));

describe.each(['a layer', 'links'])('with %s', (kind) => {
  test('mirrors apply, logins and daemons are hidden, and nothing of theirs is changed', async () => {
    const task = await machine.task([
      calls(
        sh('cat ~/.m2/settings.xml ~/.config/pip/pip.conf; cat ~/.gradle/daemon/*/* ~/.aws/* 2> /dev/null; true'),
        sh('echo spoilt > ~/.cargo/registry/crate && echo new > ~/.npmrc-new && cat ~/.cargo/registry/crate'),
        sh('echo > ~/other\\ project/lib.py'),
      ),
      'Done.',
    ]);
    await task.run([], { env: kind === 'links' ? withoutLayers(machine) : {} });
    expect(task.model.last.results).toEqual([
      expect.stringMatching(/<url>https:\/\/mirror.test<.*<password><.*index-url = https:\/\/mirror.test\/simple/s),
      expect.stringMatching(/^spoilt\n\[exit code 0\]/),
      expect.stringMatching(new RegExp(`exit code 1.*--allow-\\w+ '${home}/other project/lib.py'`, 's')),
    ]);
    expect(task.model.last.raw).not.toContain('DUMMY');
    const read = (path: string) => fs.readFileSync(join(home, path), 'utf8');
    expect([read('.cargo/registry/crate'), read('other project/lib.py')]).toEqual(['theirs', 'def f(): pass\n']);
    expect(fs.existsSync(join(home, '.npmrc-new'))).toBe(false);
  });
});

describe.each(['a layer', 'links'])('a lived-in home, with %s', (kind) => {
  function homeWith(files: Record<string, string>) {
    const HOME = fs.mkdtempSync(join(machine.folder, 'lived-in-'));
    layOut(HOME, files);
    return { HOME, ...(kind === 'links' && withoutLayers(machine)) };
  }
  const warningsOf = ({ events }) => events.flatMap(({ type, message }) => (type === 'warning' ? message : []));

  test("programs on PATH run and git has the person's settings, while all else is hidden", async () => {
    const env = homeWith({
      '.local/bin/linked': '-> ../share/tool/bin/tool',
      '.local/share/tool/bin/tool': '#!/bin/sh\ncat @HOME/.local/share/tool/lib/words',
      '.local/share/tool/lib/words': 'linked\n',
      '.local/share/tool/login': 'DUMMY',
      '.local/bin/shim': '#!/bin/sh\nexec "@HOME/.manager/libexec/run"',
      '.manager/libexec/run': '#!/bin/sh\necho shim',
      '.fly/bin/fly': '#!/bin/sh\necho fly',
      '.fly/config.yml': 'DUMMY',
      '.gitconfig': '-> dotfiles/gitconfig',
      'dotfiles/gitconfig': '[include]\n\tpath = ~/.gitconfig.local\n[core]\n\texcludesFile = ~/.ignored\n',
      'dotfiles/zshrc': 'DUMMY',
      '.gitconfig.local': '[user]\n\tname = Pat\n\temail = pat@example.com\n[github]\n\ttoken = DUMMY\n',
      '.ignored': '*.scratch\n',
      '.local/share/dogged/worktrees/other/task/.env': 'DUMMY',
      '.config/stripe/config.toml': 'DUMMY',
      '.cache/mail/inbox': 'DUMMY',
      'code/other/.env': 'DUMMY',
      'code/app/a.txt': '',
    });
    const workspace = join(env.HOME, 'code/app');
    await execa('git', ['init', '-q', workspace]);
    const task = await machine.task([
      calls(
        sh(
          'linked; shim; fly; touch b.scratch b.txt; git add .; git commit -qm First; git log --format=%an --name-only',
        ),
        sh('grep -Rs DUMMY "$REAL" ~; ls ..'),
      ),
      'Done.',
    ]);
    const PATH = `${env.HOME}/.local/bin:${env.HOME}/.fly/bin:${machine.env.PATH}`;
    const result = await task.run(['-C', workspace], { env: { ...env, PATH, REAL: env.HOME } });
    expect(task.model.last.results).toEqual([
      'linked\nshim\nfly\nPat\n\na.txt\nb.txt\n[exit code 0]',
      'app\n[exit code 0]',
    ]);
    expect(result.changedFiles).toEqual(['b.txt']);
  });

  test('a dependency beside the project is named with its grant, and a link to it opens nothing', async () => {
    const env = homeWith({
      'code/shared/index.js': 'console.log("found")',
      'code/app/package.json': '{ "dependencies": { "shared": "file:../shared" } }',
      'code/app/node_modules/shared': '-> ../../shared',
    });
    const shared = join(env.HOME, 'code/shared');
    const use = bash(`node -e 'require("shared")'`);
    const task = await machine.task([use, 'Denied.']);
    const result = await task.run(['-C', join(env.HOME, 'code/app')], { env });
    expect(warningsOf(result)[0]).toContain(`points at ${shared}, which commands cannot see`);
    expect(task.model.last.last).toMatch(new RegExp(`Cannot find module.*--allow-read ${shared}$`, 's'));
    const granted = await machine.task([use, 'Done.']);
    await granted.run(['-C', join(env.HOME, 'code/app'), '--allow-read', shared], { env });
    expect(granted.model.last.last).toBe('found\n[exit code 0]');
  });

  test("a worktree is warned of what the person's folder points at, and hides what that hides", slow, async () => {
    const env = homeWith({
      'code/shared/index.js': '',
      'code/app/package.json': '{ "dependencies": { "shared": "file:../shared" } }',
      'code/app/notes.txt': 'DUMMY',
      'code/app/vault': 'own',
      '.config/dogged/config.yaml': 'hide: [notes.txt, draft.txt]',
    });
    const workspace = join(env.HOME, 'code/app');
    const commit = 'git init -q; git add .; git -c user.name=Pat -c user.email=pat@example.com commit -qm First';
    await execa('sh', ['-ec', commit], { cwd: workspace });
    machine.write(join(workspace, 'draft.txt'), 'DUMMY');
    // A login in the project is the project's own, so a checkout has it too.
    const withVault = { ...env, VAULT_TOKEN_FILE: join(workspace, 'vault') };
    const task = await machine.task([calls(sh('cat *.txt; touch made'), ['read', { path: 'notes.txt' }]), 'Done.']);
    const result = await task.run(['-C', workspace, '--worktree', '--check', 'test -f made && grep own vault'], {
      env: withVault,
    });
    expect(result).toMatchObject({ stoppedBy: 'success', changedFiles: ['made'] });
    const { stdout } = await execa('git', ['diff', '--name-only', 'HEAD', result.commit.id], { cwd: workspace });
    expect(stdout).toBe('made');
    expect(task.model.last.raw).not.toContain('DUMMY');
    expect(warningsOf(result)).toEqual([
      expect.stringContaining(`package.json points at ${env.HOME}/code/shared, which commands cannot see`),
    ]);
  });

  test('a repository of dotfiles does not open the home, to commands or to instructions', async () => {
    const env = homeWith({ 'notes/a.md': 'DUMMY', 'app/AGENTS.md': 'Be brief.\n@../notes/a.md\n' });
    await execa('git', ['init', '-q', env.HOME]);
    const task = await machine.task([bash('cat ../notes/a.md'), 'Done.']);
    await task.run(['-C', join(env.HOME, 'app')], { env });
    expect(task.model.last.raw).toContain('Be brief.');
    expect(task.model.last.last).toContain(`--allow-read ${env.HOME}/notes/a.md`);
    expect(task.model.last.raw).not.toContain('DUMMY');
  });
});

test('file tools see what commands see', async () => {
  const task = await machine.task([
    calls(sh('echo logged > /tmp/t.log; echo mine > ~/.rustup/settings.toml; rm ~/.cargo/registry/crate')),
    calls(
      ['read', { path: '/tmp/t.log' }],
      ['read', { path: `${home}/.rustup/settings.toml` }],
      ['read', { path: `${home}/.tool/state` }],
      ['read', { path: `${home}/other project/lib.py` }],
      ['read', { path: `${home}/.m2/settings.xml` }],
      ['read', { path: `${home}/.cargo/registry/crate` }],
      ['read', { path: `${home}/.aws/credentials` }],
      ['read', { path: '/proc/self/environ' }],
    ),
    calls(
      ['write', { path: '/tmp/new/script.sh', content: 'echo one' }],
      ['edit', { path: '/tmp/new/script.sh', old_string: 'one', new_string: 'two' }],
    ),
    bash('sh /tmp/new/script.sh'),
    'Done.',
  ]);
  expect(await task.run()).toMatchObject({ changedFiles: [] });
  const { results, raw } = task.model.last;
  expect([...results.slice(1, 9), results.at(-1)]).toEqual([
    '1\tlogged',
    '1\tmine',
    expect.stringContaining(`--allow-read ${home}/.tool/state`),
    expect.stringContaining(`--allow-read '${home}/other project/lib.py'`),
    expect.stringContaining('<password></password>'),
    expect.stringMatching(/not exist|No such/),
    expect.stringContaining(`--allow-read ${home}/.aws`),
    expect.stringContaining('Use bash'),
    'two\n[exit code 0]',
  ]);
  expect([raw.includes('DUMMY'), fs.existsSync('/tmp/new/script.sh')]).toEqual([false, false]);
});

test.each<[string, Call, string[]?]>([
  ['a folder that is not there yet', sh('mkdir -p ~/other\\ project/a/b')],
  ["Python's quoted path", ['python', { code: `open("${home}/other project/out", "w")` }]],
  ["Node's path, which a comma follows", sh(`node -e 'fs.mkdirSync(os.homedir() + "/other project/node")'`)],
  ['a relative path', sh('cd ~/other*; touch relative')],
  ['a file in the home', sh('cat ~/.tool/state')],
  ['a link in the home', sh('cat ~/.linked')],
  ['a credential', sh('cat ~/.aws/credentials')],
  ['a variable', sh(`test -n "$MY_TOKEN"`)],
  ['the read tool', ['read', { path: `${home}/.aws/credentials` }]],
  ['the write tool', ['write', { path: `${home}/other project/deep/new`, content: '' }]],
  ['a read-only workspace', sh('touch here'), ['--sandbox', 'read-only']],
])('the hint for %s works when pasted', { tags: 'slow' }, async (_, step, flags = []) => {
  const task = await machine.task([calls(step), 'Denied.', calls(step), 'Done.']);
  const env = { MY_TOKEN: 'given', OPENAI_BASE_URL: task.model.url };
  await task.run([...flags, '--max-turns', '1'], { env });
  const [, hint] = /can allow it with: dogged (.*)$/m.exec(task.entries('action')[0].output) ?? [];
  await execa('sh', ['-c', `node ${CLI} ${hint} --max-turns 9 -f && node ${CLI} say ${task.id} Again -f`], {
    env: { ...machine.env, ...env },
    extendEnv: false,
  });
  expect(task.entries('action').map(({ status }) => status)).toEqual(['error', 'success']);
});
