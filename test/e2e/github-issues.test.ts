/** Tasks that start from issues, on the stand-in for GitHub and a scripted model. */
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { standIns } from '../support/agent-stand-in.js';
import { byItem, statesIn } from '../support/backlog.js';
import { standInGitHub } from '../support/github/for-test.js';
import { eventually, outcome, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, type Script } from '../support/scripted-model.js';

const machine = sharedMachine({ viaCli: true });
const slow = { tags: 'slow' };

async function onGitHub(script: Script) {
  const hub = await standInGitHub();
  const task = await machine.task(script, { 'a.txt': 'one\n' });
  hub.adopt(task.workspace);
  const cli = (args: string[], env = {}) => task.cli(args, { env: { ...hub.env, ...env } });
  return { hub, task, cli, run: (...flags: string[]) => cli(['run', '--id', task.id, '--no-plan', ...flags]) };
}

const settingsOf = ({ folder }: TestTask) => JSON.parse(fs.readFileSync(join(folder, 'settings.json'), 'utf8'));

function filesWith(text: string, folder: string) {
  const paths = fs.readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  const isFile = (path: string) => fs.lstatSync(path, { throwIfNoEntry: false })?.isFile();
  return paths.filter((path) => isFile(path) && fs.readFileSync(path).includes(text));
}

test(
  'an issue becomes the goal and grants no host, and the token stays in the settings until the end',
  slow,
  async () => {
    let whileOpen: { settings; holders: string[] };
    const look = () => {
      whileOpen = { settings: settingsOf(task), holders: filesWith(hub.token, machine.home) };
      task.write('note', `It is ${hub.token}.\n`);
      return bash('env; cat note; rm note; touch b');
    };
    const { hub, task, cli } = await onGitHub([look, 'Done.', 'You are welcome.']);
    const { model } = task;
    hub.addIssue({ title: 'Add b', body: 'See https://from-issue.test/b and localhost:5999.' });
    hub.comment(1, 'Name it b.');
    hub.comment(1, 'A stranger was here.', 'stranger');
    const notice = join(machine.folder, `${task.id}.env`);
    const flags = [
      '--issue',
      '1',
      '--check',
      'test -e b',
      '--no-plan',
      '--notify',
      `env > ${notice}.new; mv ${notice}.new ${notice}`,
    ];
    const env = { PLAIN_NAME: `x${hub.token}` };
    const ran = outcome(await cli(['run', 'Use https://from-person.test', '--id', task.id, '--json', ...flags], env));
    expect(ran).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining('1 comment by someone without write access'),
    });
    expect(model.requests[0].raw).toMatch(/Add b \(#1\).*from-issue.*Name it b\./);
    expect(whileOpen.settings.policy.reach.named.join()).toMatch(/^(?!.*(from-issue|5999)).*from-person/);
    expect(whileOpen.holders).toEqual([join(task.folder, 'settings.json')]);
    expect(model.last.last).toContain('It is [key removed].');
    expect(JSON.stringify([model.requests, model.reviews, ran])).not.toMatch(
      new RegExp(`${hub.token}|stranger was|PLAIN_NAME`),
    );

    await eventually(() => fs.existsSync(notice) && !settingsOf(task).github.token);
    const { events } = await machine.temporal('workflow', 'show', '-w', task.id);
    const payloads = [...JSON.stringify(events).matchAll(/"data":"(.*?)"/g)].map(([, data]) => atob(data));
    const environments = machine.processes().map(({ pid }) => fs.readFileSync(`/proc/${pid}/environ`, 'utf8'));
    expect([...payloads, ...environments, fs.readFileSync(notice, 'utf8')].join()).not.toContain(hub.token);
    expect(filesWith(hub.token, task.folder).filter((path) => !/snapshots|commands/.test(path))).toEqual([]);

    expect((await task.cli(['status', task.id])).stdout).toMatch(/Goal +Use https:\S+ Add b \(#1\)\n/);
    const without = await task.cli(['say', task.id, 'Thanks']);
    expect(without.stderr).toContain(`Set GH_TOKEN to a token for ${hub.apiUrl}`);
    expect((await cli(['say', task.id, 'Thanks'], env)).exitCode).toBe(0);
    expect(await task.wait()).toMatchObject({ answer: 'You are welcome.' });
  },
);

test(
  'a label makes a backlog through the library, with the token of gh, and resume takes a new one',
  slow,
  async () => {
    const write = (name: string) => [call('write', { path: name, content: name })];
    const { hub, task, cli } = await onGitHub(byItem({ 'issue-1': write('one'), 'issue-3': write('three') }));
    for (const labels of [['todo'], [], ['todo']]) hub.addIssue({ labels, body: 'See https://from-issue.test.' });
    const GH_PATH = join(machine.folder, `${task.id}-gh`);
    fs.writeFileSync(GH_PATH, `#!/bin/sh\necho ${hub.token}\n`, { mode: 0o755 });
    const env = { ...machine.env, OPENAI_BASE_URL: task.model.url, GITHUB_API_URL: hub.apiUrl, GH_PATH };
    const options = {
      id: task.id,
      workspace: task.workspace,
      labels: ['todo'],
      plan: false,
      approve: 'writes',
    } as const;
    expect(await new Dogged({ env }).run(options)).toMatchObject({ reason: 'approval' });
    expect(settingsOf(task).github).toMatchObject({ token: hub.token, issues: [1, 3] });
    expect(settingsOf(task).policy.reach.named.join()).not.toContain('from-issue');
    hub.token = `${hub.token}new`;
    expect((await cli(['resume', task.id, '--approve', 'never'])).exitCode).toBe(0);
    expect(settingsOf(task).github.token).toBe(hub.token);
    await eventually(async () => (await task.status()).stoppedBy === 'success');
    expect(statesIn(await task.wait())).toEqual({ 'issue-1': 'landed', 'issue-3': 'landed' });
  },
);

test('a schedule reads its label at each firing, and skips one that finds nothing', slow, async () => {
  const { hub, task, cli } = await onGitHub(byItem(() => [call('write', { path: 'b', content: 'b' })]));
  const added = await cli(['schedule', 'add', task.id, '--every', '1s', '--label', 'todo', '--no-plan']);
  expect([added.stdout, added.stderr]).toEqual([
    expect.stringContaining('--label todo'),
    expect.stringContaining('look again'),
  ]);
  await eventually(async () =>
    (await cli(['schedule', 'list'])).stdout.includes('skipped: acme/shop has no open issue'),
  );
  hub.addIssue({ labels: ['todo'] });
  const id = await eventually(() =>
    fs.readdirSync(join(machine.home, 'tasks')).find((each) => each.startsWith(task.id)),
  );
  await cli(['schedule', 'rm', task.id]);
  expect(statesIn(outcome(await cli(['wait', id, '--json'])))).toEqual({ 'issue-1': 'landed' });
});

test('an agent works on an issue without the token', slow, async () => {
  const { hub, task, cli } = await onGitHub([bash('touch b'), 'Done.']);
  const agents = standIns(machine, { url: task.model.url });
  hub.addIssue({ title: 'Add b' });
  const flags = ['--issue', '1', '--agent', 'claude', '--check', 'test -e b', '--no-plan', '--json'];
  expect(outcome(await cli(['run', ...flags], agents.env))).toMatchObject({ stoppedBy: 'success' });
  expect(task.model.requests[0].raw).toContain('Add b (#1)');
  expect(JSON.stringify(agents.starts())).not.toContain(hub.token);
});

test('what cannot be obeyed is refused, and leaves no task', async () => {
  const { hub, task, cli, run } = await onGitHub([]);
  hub.addIssue();
  const refusals = await Promise.all([
    run('--issue', '1', '--env', 'GH_TOKEN'),
    run('--label', 'none'),
    cli(['run', '--issue', '1', '--pool', 'p', '--repo', '/r'], { TEMPORAL_ADDRESS: '127.0.0.1:1' }),
  ]);
  expect(refusals.map(({ exitCode, stderr }) => `${exitCode} ${stderr}`)).toEqual([
    expect.stringMatching(/^2 .*the task's GitHub token, which commands never get/s),
    expect.stringMatching(/^2 .*no open issue to take with the label "none"/),
    expect.stringMatching(/^2 .*A pool takes no --issue/),
  ]);
  expect(fs.existsSync(task.folder)).toBe(false);
});

test("a check's script that an issue names is still flagged when it is changed", slow, async () => {
  const hub = await standInGitHub();
  const task = await machine.task([bash('echo "exit 0" > repro.sh'), 'Done.'], { 'repro.sh': 'test -e b || exit 1\n' });
  hub.adopt(task.workspace);
  hub.addIssue({ title: 'b is missing', body: 'Run repro.sh to see it.' });
  const flags = ['--issue', '1', '--check', 'sh repro.sh', '--no-plan', '--max-turns', '2', '--json'];
  const { flags: raised } = outcome(await task.cli(['run', '--id', task.id, ...flags], { env: hub.env }));
  expect(raised).toMatchObject([{ path: 'repro.sh' }]);
});
