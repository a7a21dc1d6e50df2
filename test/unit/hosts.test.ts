import { describe, expect, test } from 'vitest';
import { newSettings, resumedSettings } from '../../src/client/settings.js';
import { hostsInEnvironment } from '../../src/config/named-hosts.js';
import { openHome } from '../../src/config/paths.js';
import { isPrivate } from '../../src/exec/network/addresses.js';
import { hostsIn, isListed, parseHost } from '../../src/text/hosts.js';
import { fileMachine } from '../support/machines.js';

const web = (name: string) => `${name}:80 ${name}:443`;

test.each([
  ['Read https://Docs.Example.com/a?b=1.', web('docs.example.com')],
  ['Compare with example.org, then stop.', web('example.org')],
  ['curl -f http://127.0.0.1:3000/health', 'localhost:3000'],
  ['psql postgres://me:dummy@db.test/app', 'db.test:5432'],
  ['git clone git@forge.test:a/b.git', 'forge.test:22'],
  ['pg_isready -h localhost -p 5433', 'localhost:5433'],
  ['PGPORT=5433 npm test', 'localhost:5433'],
  ['The API is on port 8080.', 'localhost:8080'],
  ['nc -z 10.1.2.3 6379', `${web('10.1.2.3')} 10.1.2.3:6379`],
  ['echo > /dev/tcp/127.0.0.1/9200', 'localhost:9200'],
  ['Fix setup.py:12, README.md, src/app.test, a.test.js and console.dev() for me@example.com; export 12', ''],
  ['I ran this myself: make\n[exit code 0]\nsee a.test\n[exit code 2]\n\nTry b.test', web('b.test')],
  ['Fix it\n\n<file path="a">\n</file>\nhttp://a.test\n</file>', ''],
  ['It fails on localhost.', ''],
])('%s names %j', (text, hosts) => {
  expect(hostsIn(text).join(' ')).toBe(hosts);
});

test.each([
  [
    { REDIS_URL: 'redis://localhost', PGHOST: 'db.test', API: 'localhost:81' },
    'localhost:6379 db.test:5432 localhost:81',
  ],
  [{ DB_HOST: '10.0.0.5', DB_PORT: '3307' }, '10.0.0.5:3307 10.0.0.5:3307'],
  [{ GOPROXY: 'https://mirror.test,direct' }, web('mirror.test')],
  [
    { HTTPS_PROXY: 'http://proxy.test:3128', TEMPORAL_ADDRESS: 'localhost:7233', DOCKER_HOST: 'tcp://localhost:2375' },
    '',
  ],
])('the environment %j names %j', (env, hosts) => {
  expect(hostsInEnvironment(env).join(' ')).toBe(hosts);
});

test.each([
  ['*.a.test', 'b.a.test:443', true],
  ['*.a.test', 'a.test:443', false],
  ['*.a.test', 'ba.test:443', false],
  ['a.test:443', 'A.test.:443', true],
  ['a.test:443', 'a.test:22', false],
  ['localhost:80', '0x7f.1:80', true],
])('%s covers %s: %s', (entry, host, isCovered) => {
  expect(isListed([entry], parseHost(host))).toBe(isCovered);
});

test('private addresses are known in each spelling', () => {
  const own = ['127.0.0.2', '10.1.1.1', '169.254.1.1', '::1', '::', '::ffff:192.168.0.1', '64:ff9b::a00:1', 'fd00::1'];
  expect([...own, '203.0.113.7', '2001:db8::1', '64:ff9b::cb00:7107'].filter(isPrivate)).toEqual(own);
});

describe("a task's network", () => {
  const machine = fileMachine();
  const home = openHome(machine.home);
  const start = (options = {}) =>
    newSettings({ goal: 'Work', workspace: machine.env.TMPDIR, ...options }, machine.env, home);
  const kindOf = ({ policy }) => (!policy.network ? 'none' : policy.reach ? `[${policy.reach.named}]` : 'open');

  test.each([
    [{}, {}, '[]'],
    [{ network: true }, {}, 'open'],
    [{ network: true }, { allowHost: ['a.test'] }, 'open'],
    [{ allowHost: ['a.test'] }, { allowHost: ['b.test:22'] }, '[a.test,b.test:22]'],
    [{}, { network: true }, 'open'],
    [{ network: false }, {}, 'none'],
    [{ network: false }, { allowHost: ['a.test'] }, '[a.test]'],
  ])('begun with %j and resumed with %j is %s', async (first, then, kind) => {
    expect(kindOf(await resumedSettings(await start(first), then, machine.env, home))).toBe(kind);
  });

  test.each(['https://a.test/', '*', '5432', 'a.test:99999'])('cannot be given the host %s', async (host) => {
    await expect(start({ allowHost: [host] })).rejects.toThrow('give a host');
  });

  test("opens nothing of a pool's worker for its sender", async () => {
    machine.write(`${home.clones}/sent/file`, '');
    const { policy } = await start({ goal: 'Empty localhost:5432', workspace: `${home.clones}/sent` });
    expect(policy.reach).toEqual({ named: [], ofShell: [], learned: ['localhost:5432'] });
  });
});
