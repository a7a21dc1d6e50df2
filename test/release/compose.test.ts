/** No container is started here. The compose file is validated, and the image's and the set-up's own steps are run without Docker. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { freePorts } from '../../src/engine/ports.js';
import { SEARCH_ATTRIBUTES } from '../../src/protocol/workflow.js';
import { makeRepository, startTemporal } from '../support/cluster.js';
import { fromConda } from '../support/conda.js';
import { eventually, jsonLines, KEY, outcome, ROOT } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';
import { copySource, sh } from './support.js';

const NOBODY = 65_534;
const instructions = fs
  .readFileSync(join(ROOT, 'Dockerfile'), 'utf8')
  .replaceAll('\\\n', '')
  .split('\n')
  .flatMap((line) => (/^[A-Z]/.test(line) ? [/^(\w+) (.*)/.exec(line).slice(1)] : []));
const listIn = (name: string) => JSON.parse(/\[.*/.exec(instructions.findLast(([each]) => each === name)[1])[0]);

async function composed() {
  const program = await fromConda('docker-compose', 'docker-compose');
  const { stdout, stderr } = await execa(program, ['config', '--format', 'json'], {
    cwd: ROOT,
    env: { OPENAI_API_KEY: KEY },
    extendEnv: false,
  });
  expect(stderr).toBe('');
  return JSON.parse(stdout).services;
}

test('the compose file is valid, publishes only on loopback, and takes the key from the environment', async () => {
  const services = await composed();
  expect(Object.values(services).flatMap(({ ports = [] }) => ports.map(({ host_ip }) => host_ip))).toEqual([
    '127.0.0.1',
    '127.0.0.1',
  ]);
  expect(Object.keys(services).filter((name) => JSON.stringify(services[name]).includes(KEY))).toEqual(['worker']);
  for (const { source, type } of Object.values(services).flatMap(({ volumes = [] }) => volumes))
    if (type === 'bind') expect(fs.existsSync(source)).toBe(true);
});

test("the image's steps give workers that each take a home, as an ordinary user, in the namespace that the set-up makes", async () => {
  const machine = ownMachine();
  const [context, image, homes, bin] = ['context', 'image', 'homes', 'bin'].map((name) => join(machine.folder, name));
  await copySource(context);
  for (const [name, rest] of instructions.slice(
    1,
    instructions.findLastIndex(([each]) => each === 'FROM'),
  )) {
    const paths = rest.split(' ');
    if (name === 'RUN') await sh(rest, image);
    for (const from of name === 'COPY' ? paths.slice(0, -1) : [])
      fs.cpSync(join(context, from), join(image, paths.at(-1) === './' ? from : paths.at(-1)), { recursive: true });
  }
  expect(fs.existsSync(join(image, 'node_modules/vitest'))).toBe(false);

  const tuning = Object.entries(parse(fs.readFileSync(join(ROOT, 'deploy/dynamic-config.yaml'), 'utf8')));
  const temporal = await startTemporal(
    tuning.flatMap(([key, [{ value }]]) => ['--dynamic-config-value', `${key}=${value}`]),
  );
  onTestFinished(temporal.stop);
  Object.assign(machine.env, { TEMPORAL_ADDRESS: temporal.address, TEMPORAL_NAMESPACE: 'team' });
  const admin = { ...machine.env, PATH: `${dirname(machine.env.DOGGED_TEMPORAL_BIN)}:${process.env.PATH}` };
  for (const _ of ['first', 'again']) await sh('deploy/namespace.sh', image, admin);
  const { config } = await temporal.cli('operator', 'namespace', 'describe', '-n', 'team');
  expect(config.workflowExecutionRetentionTtl).toBe(`${90 * 24 * 3600}s`);
  const { customAttributes } = await temporal.cli('operator', 'search-attribute', 'list', '-n', 'team');
  expect(Object.keys(customAttributes)).toEqual(expect.arrayContaining(Object.values(SEARCH_ATTRIBUTES)));

  const repo = await makeRepository(machine);
  const model = await machine.model([bash('id -u > user'), 'Done.']);
  for (const folder of [homes, bin]) fs.mkdirSync(folder);
  fs.symlinkSync(join(image, 'dist/cli/main.js'), join(bin, 'dogged'));
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) await sh(`chmod 755 . && chown -R ${NOBODY}:${NOBODY} homes user origin tmp`, machine.folder);
  const [entry, ...flags] = [...listIn('ENTRYPOINT'), ...(await composed()).worker.command];
  const replica = async () => {
    // Each container has ports of its own.
    const [health, metrics] = await freePorts([0, 0]);
    const own = (text: string) => text.replace('9465', `${health}`).replace('0.0.0.0:9464', `${metrics}`);
    const env = {
      ...machine.env,
      PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`,
      DOGGED_HOME: undefined,
      DOGGED_BWRAP_BIN: undefined,
      DOGGED_FAILPOINTS: undefined,
      DOGGED_HOMES: homes,
      OPENAI_BASE_URL: model.url,
    };
    const worker = execa(entry.replace('/opt/dogged', image), flags.map(own), {
      cwd: '/',
      env,
      extendEnv: false,
      reject: false,
      ...user,
    });
    const stop = () => {
      worker.kill();
      return worker;
    };
    onTestFinished(async () => void (await stop()));
    const [check, ...args] = listIn('HEALTHCHECK').map(own);
    await eventually(
      async () => worker.exitCode !== null || !(await execa(check, args, { reject: false })).failed,
      'a healthy worker',
    );
    if (worker.exitCode !== null) throw new Error((await worker).stderr);
    return stop;
  };
  const homeOf = async (stop) => {
    const { exitCode, stderr } = await stop();
    expect(exitCode).toBe(0);
    return jsonLines(stderr).find(({ home }) => home).home;
  };

  const first = await replica();
  const second = await replica();
  const result = outcome(
    await machine.cli([
      'run',
      'x',
      '--pool',
      'default',
      '--repo',
      repo,
      '--json',
      '--check',
      `grep -x ${user.uid ?? process.getuid()} user`,
    ]),
  );
  expect(result).toMatchObject({ stoppedBy: 'success', changedFiles: ['user'] });
  const one = await homeOf(first);
  expect(await homeOf(await replica())).toBe(one);
  expect(await homeOf(second)).not.toBe(one);
});
