/** What a policy shows and hides of homes that are laid out as people's are. No sandbox runs here. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openHome } from '../../src/config/paths.js';
import { policyFor } from '../../src/config/policy.js';
import { viewOf } from '../../src/exec/sandbox/backends.js';
import { ruleFor } from '../../src/exec/sandbox/rules.js';
import { removeTree } from '../../src/os/files.js';
import type { Policy } from '../../src/protocol/sandbox.js';
import { layOut } from '../support/lay-out.js';

type Given = { env?: Record<string, string>; config?: object; allowRead?: string[]; before?: Policy };

function homeWith(files: Record<string, string>) {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-homes-')));
  onTestFinished(() => removeTree(top));
  const HOME = join(top, 'me');
  const workspace = join(HOME, 'code/app');
  layOut(HOME, { 'code/app/a.txt': '', ...files });
  const home = openHome(join(top, 'dogged'));
  const plain = Object.keys(files).filter((name) => !files[name].startsWith('-> '));
  return ({ env = {}, config = {}, allowRead, before }: Given = {}) => {
    const warnings: string[] = [];
    const variables = Object.entries(env).map(([name, value]) => [name, value.replaceAll('~', HOME)]);
    const shell = { env: { HOME, ...Object.fromEntries(variables) }, home, workspace, config };
    const values = { sandbox: 'workspace', network: true } as const;
    const policy = policyFor({ allowRead }, values, { ...shell, warn: (each) => warnings.push(each) }, before);
    const [seen, bySeatbelt] = ['bubblewrap', 'Seatbelt'].map((backend) => {
      const view = viewOf(
        { ...policy, backend, bwrap: '', workspace, readable: [] },
        fs.mkdtempSync(join(top, 'task-')),
      );
      return plain.filter((name) => {
        const { access, lower, path = '' } = ruleFor(view, join(HOME, name)) ?? {};
        return lower ? fs.existsSync(join(lower, join(HOME, name).slice(path.length))) : access !== 'hidden';
      });
    });
    expect(bySeatbelt).toEqual(seen);
    return { policy, seen, warnings };
  };
}

const PROGRAM = '#!/bin/sh\n';
const python = (prefix: string) => ({ [`${prefix}/bin/python3`]: PROGRAM, [`${prefix}/lib/python3.12/os.py`]: '' });

test.each<[string, Record<string, string>, Record<string, string>, Record<string, string>?]>([
  [
    'caches, and not the folders around them',
    { '.cache/pip/a': '', '.npm/_cacache/a': '', 'go/pkg/mod/a': '', '.config/git/ignore': '' },
    { '.cache/mail/a': '', '.npm/_logs/a': '', 'go/src/mine/.env': '', '.config/app/a': '', '.local/share/app/a': '' },
  ],
  [
    'caches that variables have moved',
    { 'xdg/pip/a': '', 'work/pkg/mod/a': '' },
    { 'xdg/mail/a': '', 'work/src/mine/.env': '' },
    { XDG_CACHE_HOME: '~/xdg', GOPATH: '~/work' },
  ],
  [
    'what the settings name',
    { '.pip/pip.conf': 'cert = ~/certs/ca.pem\nclient-cert = ~/certs/key.pem\n', 'certs/ca.pem': '' },
    { 'certs/key.pem': '' },
  ],
  [
    "a project's programs, and not the project",
    { 'code/tool/bin/run': PROGRAM, 'code/tool/lib/a': '', 'code/scripts/run': PROGRAM },
    { 'code/tool/.env': '', 'code/scripts/.git/config': '', 'code/scripts/.env': '' },
    { PATH: '~/code/tool/bin:~/code/scripts' },
  ],
  ['the programs of a home that is on PATH', { run: PROGRAM }, { notes: '', 'docs/a': '' }, { PATH: '~' }],
  [
    'a whole installation',
    { 'opt/jdk/bin/java': PROGRAM, 'opt/jdk/lib/modules': '', 'opt/jdk/conf/a': '' },
    { 'opt/notes': '' },
    { PATH: '~/opt/jdk/bin' },
  ],
  [
    "a script's environment, and its interpreter",
    {
      '.local/bin/black': '-> ../pipx/venvs/black/bin/black',
      '.local/pipx/venvs/black/bin/black': '#!@HOME/.local/pipx/venvs/black/bin/python\n',
      '.local/pipx/venvs/black/bin/python': '-> @HOME/opt/python/bin/python3',
      '.local/pipx/venvs/black/pyvenv.cfg': '',
      ...python('opt/python'),
    },
    { '.local/pipx/logs/a': '' },
    { PATH: '~/.local/bin' },
  ],
  [
    "the base of the workspace's environment",
    { 'code/app/.venv/pyvenv.cfg': 'home = @HOME/opt/python/bin\n', ...python('opt/python') },
    { 'opt/notes': '' },
  ],
  [
    "nothing that the workspace's own links and scripts point at",
    {
      'code/app/.venv/pyvenv.cfg': 'home = @HOME/private/bin\n',
      'code/app/.venv/bin/python': '-> @HOME/private/bin/python3',
      'code/app/.venv/bin/run': '#!@HOME/private/bin/python3\n',
      'code/app/bin': '-> @HOME/private/bin',
    },
    { 'private/bin/python3': PROGRAM, 'private/lib/a': '' },
    { PATH: '~/code/app/.venv/bin:~/code/app/bin' },
  ],
  [
    'no login that a variable has moved into a folder that is shown',
    { '.rustup/a': '' },
    { '.rustup/gh/hosts.yml': '', '.rustup/vault': '' },
    { GH_CONFIG_DIR: '~/.rustup/gh', VAULT_TOKEN_FILE: '~/.rustup/vault' },
  ],
])('a home shows %s', (_, shown, hidden, env) => {
  const { seen } = homeWith({ ...shown, ...hidden })({ env });
  expect(seen).toEqual(Object.keys(shown).filter((name) => !shown[name].startsWith('-> ')));
});

test('a grant of the home, or a policy from before homes were closed, shows all but the credentials', () => {
  const settle = homeWith({ 'notes/a': '', '.tool/state': '', '.ssh/key': '' });
  const { policy, seen } = settle();
  const before = { ...policy, closed: undefined, shown: undefined };
  const open = ['notes/a', '.tool/state'];
  expect([seen, settle({ allowRead: ['~'] }).seen, settle({ before }).seen]).toEqual([[], open, open]);
  expect(settle({ before: policy }).seen).toEqual([]);
});

test("other people's homes are closed", () => {
  expect(homeWith({})().policy.closed).toContain(fs.realpathSync('/home'));
});

const HIDEABLE = ['notes/n', 'code/other/.env', 'code/app/.env', 'code/app/api/.env', 'code/app/keys/a.pem', 'a [1]/n'];

test.each<[string, string[], RegExp?]>([
  ['$HOME/notes', ['notes/n']],
  [`\${NOTES}/`, ['notes/n']],
  ['notes', ['notes/n']],
  ['~/a [1]', ['a [1]/n']],
  ['~/code/*/.env', ['code/other/.env', 'code/app/.env']],
  ['.env', ['code/app/.env', 'code/app/api/.env']],
  ['./.env', ['code/app/.env']],
  ['*.pem', ['code/app/keys/a.pem']],
  ['keys/', ['code/app/keys/a.pem']],
  ['~/', [], /cannot hide/],
  ['~/code', [], /cannot hide/],
  ['$UNSET/notes', [], /\$UNSET is not set/],
  ['~/ntoes', [], /matches no file/],
])('hide: %s', (entry, hidden, warning) => {
  const settle = homeWith(Object.fromEntries(HIDEABLE.map((name) => [name, ''])));
  const { seen, warnings } = settle({ config: { hide: [entry] }, allowRead: ['~'], env: { NOTES: '~/notes' } });
  expect(HIDEABLE.filter((name) => !seen.includes(name))).toEqual(hidden);
  expect(warnings).toEqual(warning ? [expect.stringMatching(warning)] : []);
});

test('a grant of a path that does not exist says where it was given', () => {
  const settle = homeWith({});
  expect(() => settle({ allowRead: ['~/data'] })).toThrow('--allow-read ~/data: there is no such file');
  expect(() => settle({ config: { allow_write: ['~/data'] } })).toThrow(
    "The config file's allow_write: ~/data: there is",
  );
});

test("another of dogged's homes is hidden once it has had a task, wherever it is", () => {
  const top = fs.realpathSync(fs.mkdtempSync('/var/tmp/dogged-homes-'));
  onTestFinished(() => removeTree(top));
  const workspace = join(top, 'app');
  layOut(top, { 'app/a.txt': '', 'me/a.txt': '' });
  const policyIn = (name: string) => {
    const shell = { env: { HOME: join(top, 'me') }, home: openHome(join(top, name)), workspace, config: {} };
    return policyFor({}, { sandbox: 'workspace', network: true }, shell);
  };
  policyIn('removed');
  removeTree(join(top, 'removed'));
  policyIn('work');
  const { secret } = policyIn('play');
  expect(secret.filter((path) => !path.startsWith(join(top, 'me')) && path.startsWith(top))).toEqual([
    join(top, 'work'),
  ]);
});

test("Seatbelt's rules close a checkout's source, also outside the home, but for the objects that it shares", () => {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-source-')));
  onTestFinished(() => removeTree(top));
  const { policy } = homeWith({})();
  const source = join(top, 'app');
  const workspace = join(top, 'held/files');
  const borrowed = [{ link: join(top, 'held/link'), from: join(source, '.git') }];
  const checkout = { path: workspace, source, layered: [], readOnly: [], borrowed };
  const view = viewOf({ ...policy, backend: 'Seatbelt', workspace, checkout, readable: [] }, join(top, 'task'));
  const accessTo = (path: string) => ruleFor(view, join(top, path))?.access;
  expect(['app/a', 'app/.git/objects/a', 'held/files/a'].map(accessTo)).toEqual(['hidden', 'read', 'write']);
});
