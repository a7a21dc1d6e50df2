/** The person's home as a task has it, and what the task is told when something is out of its reach. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { CLI } from '../support/machine.js';
import { sharedMachine, withoutLayers } from '../support/machines.js';
import { bash, type Call, calls } from '../support/scripted-model.js';

const machine = sharedMachine();
const home = machine.env.HOME as string;
const sh = (command: string): Call => ['bash', { command }];
for (const [path, text] of Object.entries({
  '.m2/settings.xml': '<settings><mirror><url>https://mirror.test</url></mirror><password>DUMMY</password></settings>',
  '.config/pip/pip.conf': '[global]\nindex-url = https://me:DUMMY@mirror.test/simple\n',
  '.cargo/registry/crate': 'theirs',
  '.gradle/daemon/8/registry.bin': 'DUMMY',
  '.aws/credentials': 'DUMMY',
  '.tool/state': 'theirs',
  'other project/lib.py': 'def f(): pass\n',
}))
  machine.write(join(home, path), text);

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
      expect.stringContaining(`--allow-write '${home}/other project/lib.py'`),
    ]);
    expect(task.model.last.raw).not.toContain('DUMMY');
    const read = (path: string) => fs.readFileSync(join(home, path), 'utf8');
    expect([read('.cargo/registry/crate'), read('other project/lib.py')]).toEqual(['theirs', 'def f(): pass\n']);
    expect(fs.existsSync(join(home, '.npmrc-new'))).toBe(false);
  });
});

test('file tools see what commands see', async () => {
  const task = await machine.task([
    calls(sh('echo logged > /tmp/t.log; echo mine > ~/.tool/state; rm ~/.cargo/registry/crate')),
    calls(
      ['read', { path: '/tmp/t.log' }],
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
  expect([...results.slice(1, 8), results.at(-1)]).toEqual([
    '1\tlogged',
    '1\tmine',
    '1\tdef f(): pass',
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
