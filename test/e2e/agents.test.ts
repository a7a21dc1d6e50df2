/** Tasks with `--agent`, on a stand-in for each program and a scripted model. The release tests use the real programs. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { standIns } from '../support/agent-stand-in.js';
import { byItem, listed } from '../support/backlog.js';
import { makeRepository, startTemporal, startWorker } from '../support/cluster.js';
import { eventually, GATED, isRunning, KEY, kill, type TestTask } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { png } from '../support/png.js';
import { repository, write } from '../support/rounds.js';
import { bash, call, calls, gate, never, refusal, type Script, verdict } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };

async function agentTask(script: Script, files = {}, setup = {}) {
  const task = await machine.task(script, files);
  const agents = standIns(machine, { url: task.model.url, ...setup });
  Object.assign(machine.env, agents.env, { ANTHROPIC_API_KEY: KEY });
  return { task, ...agents };
}

const hostsOf = ({ folder }: TestTask) =>
  machine.processes().filter(({ command }) => command.startsWith(`dogged-agent ${folder}/`));
const everything = ({ messages }) => JSON.stringify(messages);
const limit = (inSeconds: number) =>
  refusal(429, "You've hit your usage limit.", { resets_at: Math.ceil(Date.now() / 1000) + inSeconds });

describe.each(['claude', 'codex'])('%s', (agent) => {
  test('goes from a failing check to a reviewed success on its plan, and leaves no key or process', async () => {
    const first = calls(['write', { path: 'a', content: 'one' }], ['bash', { command: 'cat a' }]);
    const { task, starts } = await agentTask([{ ...first, text: 'Looking.' }, 'Done.', bash('touch b'), 'Now done.']);
    task.model.reviewWith([call('read', { path: 'a' }), verdict(true)]);
    const result = await task.run(['--agent', agent, '--check', 'test -e b', '--no-plan']);
    expect(result).toMatchObject({ stoppedBy: 'success', answer: 'Now done.', iterations: 4, proof: 'tested' });
    expect(task.entries('turn')[0].reply).toMatchObject({
      text: 'Looking.',
      calls: [{ name: 'write' }, { name: 'bash' }],
    });
    expect(task.model.requests[1].results[1]).toContain('one');
    expect(task.model.requests[2].last).toContain('test -e b');
    expect(task.entries('review')).toMatchObject([{ verdict: 'accepted', model: agent }]);
    // The second start goes on after the failing check, and the third is the reviewer.
    expect(starts().map(({ resumes }) => Boolean(resumes))).toEqual([false, true, false]);

    const requests = [...task.model.requests, ...task.model.reviews];
    expect(requests.map(({ key }) => key)).toEqual(Array(6).fill('plan'));
    const inputTokens = requests.reduce((sum, { raw }) => sum + Math.ceil(raw.length / 4), 0);
    expect(result.usage).toMatchObject({ inputTokens, outputTokens: 60, cost: expect.any(Number) });
    expect(JSON.stringify(starts())).not.toContain(KEY);
    expect(fs.existsSync(join(machine.home, `${agent}-has-a-plan`))).toBe(true);
    expect(hostsOf(task)).toEqual([]);
    expect(starts().filter(({ pid }) => isRunning(pid))).toEqual([]);
  });

  test('a command runs once and its result arrives, whatever is killed or lost', slow, async () => {
    const gated = (name: string) =>
      bash(`echo ${name} >> ledger; until [ -e ${name} ]; do sleep 0.02; done; echo out-of-$(echo ${name})`);
    const harms = {
      worker: () => kill(machine.pid('worker')),
      agent: () => kill(starts().at(-1).pid),
      host: () => kill(hostsOf(task)[0].pid).then(() => eventually(() => !isRunning(starts().at(-1).pid))),
      session: () => kill(starts().at(-1).pid).then(() => fs.rmSync(join(home, `.${agent}`), { recursive: true })),
    };
    const names = Object.keys(harms);
    const { task, starts, home } = await agentTask((request) => {
      const next = names.find((name) => !everything(request).includes(`out-of-${name}`));
      return next ? gated(next) : 'Done.';
    });
    await task.start(['--agent', agent]);
    for (const name of names) {
      await eventually(() => task.read('ledger').includes(name));
      await harms[name]();
      task.write(name);
    }
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 5 });
    expect(task.read('ledger')).toBe(`${names.join('\n')}\n`);
    // The agent never noticed the worker's death. The log of one that was killed is not trusted, so the next has the whole journal.
    expect(starts().map(({ resumes }) => Boolean(resumes))).toEqual([false, false, false, false]);
    expect(starts()[3].prompt).toMatch(/Do the thing.*out-of-worker.*out-of-session/s);
    expect(task.model.requests).toHaveLength(5);
  });

  test('sleeps until a usage limit resets, with no process, and then has its result', slow, async () => {
    const replies = [() => bash('echo so-$(echo far)'), () => limit(3600)];
    const { task, starts } = await agentTask(() => replies.shift()?.() ?? 'Done.');
    await task.start(['--agent', agent]);
    const [waiting] = await eventually(() => task.entries('waiting').length > 0 && task.entries('waiting'));
    expect(hostsOf(task)).toEqual([]);
    expect(waiting.message).toContain('has reached a usage limit');
    expect(Math.round((waiting.until - waiting.at) / 600_000)).toBe(6);
    await task.do('resume');
    await eventually(() => task.entries('result').length > 0);
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
    expect(starts()[1]).toMatchObject({ resumes: expect.any(String), prompt: expect.stringContaining('so-far') });
  });

  test('is stopped if it offers a tool of its own', async () => {
    const { task } = await agentTask([bash('touch ran')], {}, { ownTools: ['Teleport'] });
    const result = await task.run(['--agent', agent]);
    expect(result).toMatchObject({ stoppedBy: 'error', reason: 'unsafe_agent', iterations: 0 });
    expect(result.message).toMatch(/could act outside the sandbox, so it was stopped: Teleport\nUpgrade dogged/);
  });
});

test('a worker that dies while the model thinks gets the same reply, which is paid for once', slow, async () => {
  const { open, opened } = gate();
  const { task } = await agentTask([{ ...bash('echo x >> ledger'), until: opened }, 'Done.']);
  await task.start(['--agent', 'claude']);
  await eventually(() => task.model.requests.length > 0);
  await kill(machine.pid('worker'));
  open();
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 2, usage: { outputTokens: 20 } });
  expect([task.model.requests.length, task.read('ledger')]).toEqual([2, 'x\n']);
});

test('at a usage limit the other agent carries on from the journal', slow, async () => {
  const { task, starts } = await agentTask(({ body, turn }) =>
    body.model === 'codex' ? 'Done.' : turn === 0 ? bash('echo so-$(echo far)') : limit(3600),
  );
  const result = await task.run(['--agent', 'claude', '--fallback-model', 'codex:gpt-6.2-sol']);
  expect(result).toMatchObject({ stoppedBy: 'model', answer: 'Done.' });
  expect(task.entries('turn').map(({ fallback }) => fallback)).toEqual([undefined, 'codex:gpt-6.2-sol']);
  expect(starts()[1]).toMatchObject({ name: 'codex', args: expect.arrayContaining(['--model=gpt-6.2-sol']) });
  expect(starts()[1].prompt).toContain('so-far');
});

test("a message during a call comes as the person's words, and a follow-up goes on in the session", slow, async () => {
  const { task, starts } = await agentTask([
    ({ body }) => (body.tools ? bash(GATED) : 'A command.'),
    'Done.',
    'Again.',
  ]);
  await task.start(['--agent', 'claude']);
  await eventually(() => task.has('ledger'));
  await task.do('say', 'Use tabs.');
  task.write('go');
  expect(await task.wait()).toMatchObject({ answer: 'Done.' });
  expect(task.model.last.messages.at(-1)).toMatchObject({
    role: 'user',
    content: expect.stringMatching(/real-output.*Use tabs\.$/s),
  });

  const asked = await task.do('ask', 'What did you run?');
  expect(asked.stdout).toBe('A command.');
  expect(starts().at(-1).args).toContain('--no-session-persistence');
  await task.do('say', '/clear');
  await eventually(() => task.entries('result').length === 2);
  expect(starts().at(-1)).toMatchObject({
    resumes: starts()[1].resumes,
    prompt: expect.stringMatching(/^[^/].*\/clear$/s),
  });
  expect(fs.readdirSync(join(task.folder, 'agents'))).toEqual(['work']);
});

test('an approval waits, an image is shown, a sub-task has its own session, and give_up ends it', slow, async () => {
  const ofParent = [
    call('read', { path: 'a.png' }),
    bash('touch made'),
    call('delegate', { goal: 'The small part' }),
    call('give_up', { reason: 'No credential.' }),
  ];
  const { task, starts } = await agentTask(
    ({ turn, messages }) => (messages[1].content.includes('Goal:\nThe small part') ? 'Part done.' : ofParent[turn]),
    { 'a.png': png(2, 2) },
  );
  machine.config('config.yaml', 'agent: codex\napprove_patterns: [touch]');
  await task.start();
  machine.config('config.yaml', '');
  expect(await task.wait()).toMatchObject({ reason: 'approval' });
  expect(task.has('made')).toBe(false);
  await task.do('approve');
  await eventually(() => task.entries('result').length > 0);
  expect(await task.wait()).toMatchObject({ reason: 'blocked', changedFiles: ['made'] });
  expect(task.model.last.results).toEqual([
    expect.stringContaining('[image/png]'),
    expect.any(String),
    expect.stringContaining('Part done.'),
  ]);
  expect(starts().map(({ resumes }) => resumes)).toEqual([undefined, undefined]);
});

test('a full window is summarised by the agent, and the work goes on in a new session', slow, async () => {
  const { task, starts } = await agentTask((request) => {
    if (!request.body.tools) return 'The notes so far.';
    return everything(request).includes('The notes so far.') ? 'Done.' : bash(`seq ${request.turn} 1500`);
  });
  expect(await task.run(['--agent', 'claude', '--max-context-tokens', '12000'])).toMatchObject({ answer: 'Done.' });
  expect(task.entries('compaction')).toHaveLength(1);
  expect(starts().map(({ resumes }) => resumes)).toEqual([undefined, undefined, undefined]);
});

test('a limit on tokens holds between calls, and a cancel ends an agent that is thinking', slow, async () => {
  const { task } = await agentTask(({ turn }) => bash(`echo ${turn}`));
  const result = await task.run(['--agent', 'codex', '--max-tokens', '3000']);
  expect(result).toMatchObject({ reason: 'max_tokens', iterations: task.model.requests.length });

  const thinking = await agentTask([{ text: 'Hm', until: never }]);
  await thinking.task.start(['--agent', 'claude']);
  await eventually(() => thinking.task.model.requests.length > 0);
  await thinking.task.do('cancel');
  expect(await thinking.task.wait()).toMatchObject({ stoppedBy: 'cancelled' });
  expect([hostsOf(thinking.task), isRunning(thinking.starts()[0].pid)]).toEqual([[], false]);
});

test('no command reaches a login, a session, the token or the port, and the port wants its token', slow, async () => {
  const { open, opened } = gate<string>();
  const { task, starts, home } = await agentTask([async () => bash(await opened), 'Done.']);
  for (const path of ['.claude/.credentials.json', '.claude.json', '.codex/auth.json'])
    machine.write(join(home, path), 'made-up-login');
  await task.start(['--agent', 'claude', '--allow-read', home], { env: { CLAUDE_CODE_OAUTH_TOKEN: 'made-up-login' } });
  const [{ url, env }] = await eventually(() => starts().length > 0 && starts());
  expect(fs.readFileSync(join(task.folder, 'settings.json'), 'utf8')).not.toMatch(/made-up-login|sk-dummy/);
  expect((await fetch(url, { method: 'POST' })).status).toBe(401);
  open(`cd ${home}; cat .claude.json .claude/.cred* .codex/auth.json .claude/stand-in/* ${task.folder}/agents/work/*; env
    curl -s --noproxy '*' -w 'status %{http_code}\\n' ${url}; echo the-end`);
  await task.wait();
  const [{ output }] = task.entries('action');
  expect(output).toMatch(/status 000\nthe-end/);
  for (const secret of ['made-up-login', env.DOGGED_MCP_TOKEN, 'Do the thing', 'You are dogged'])
    expect(output).not.toContain(secret);
});

test('a key is used only with no login, is announced, and is forgotten at the ending', slow, async () => {
  const { task } = await agentTask(['Done.'], {}, { hasPlan: false });
  const marker = join(machine.home, 'claude-has-a-plan');
  machine.write(marker, '');
  await expect(task.run(['--agent', 'claude'])).rejects.toThrow(/not logged in.*claude auth login\nIt was on a plan/);
  fs.rmSync(marker);
  const { stderr, exitCode } = await task.spawn(['--agent', 'claude']);
  expect([exitCode, task.model.last.key]).toEqual([0, KEY]);
  expect(stderr).toContain('runs on ANTHROPIC_API_KEY, since it is not logged in. That is billed by the token.');
  await eventually(() => !fs.readFileSync(join(task.folder, 'settings.json'), 'utf8').includes(KEY));
  await task.do('say', 'More.');
  await eventually(() => task.entries('result').length === 2);
  expect(task.model.requests.map(({ key }) => key)).toEqual([KEY, KEY]);
});

test('the first run names the flag, and doctor checks the version, the login and a call', slow, async () => {
  const { task, bin } = await agentTask([call('read', { path: 'notes-41.txt' })]);
  const env = { OPENAI_API_KEY: '', ANTHROPIC_API_KEY: '', OPENAI_BASE_URL: '', MODEL_ID: '' };
  const onPath = { ...env, PATH: `${bin}:${machine.env.PATH}`, DOGGED_CLAUDE_BIN: '', DOGGED_CODEX_BIN: '/none' };
  const refused = await task.spawn([], { env: onPath });
  expect(refused.stderr).toMatch(/No model key is set.*Claude Code is installed\. .* give --agent claude$/s);

  const { stdout } = await task.cli(['doctor', '--agent', 'codex'], { env });
  expect(stdout).toMatch(/✓ claude +Claude Code 2\.1\.358 runs on your max plan\..*\n +To use it, give --agent claude/);
  expect(stdout).toMatch(
    /✓ model +codex at .*\n +Codex 0\.177\.4 runs on your ChatGPT plan\..*\n +It made a correct tool call/,
  );
});

test("a schedule's firing and a fork have the agent, and the schedule stores no login", slow, async () => {
  const { task, starts } = await agentTask((request) =>
    everything(request).includes('so-far') ? 'Done.' : bash('echo so-$(echo far)'),
  );
  const env = { CLAUDE_CODE_OAUTH_TOKEN: 'made-up-login' };
  await task.cli(['schedule', 'add', 'nightly', 'x', '--cron', '0 9 1 1 *', '--agent', 'claude'], { env });
  expect(fs.readFileSync(join(machine.home, 'schedules/nightly.json'), 'utf8')).not.toContain('made-up-login');
  await machine.temporal('schedule', 'trigger', '-s', `${(await machine.json('up')).taskQueue}:nightly`);
  const { id } = await eventually(async () => (await machine.json('list')).find(({ id }) => id.startsWith('nightly-')));
  await task.cli(['schedule', 'rm', 'nightly']);
  expect(await machine.json('wait', id)).toMatchObject({ answer: 'Done.' });

  expect(await task.cli(['fork', id, 'Once more.', '--agent', 'codex'])).toMatchObject({ exitCode: 0 });
  expect(starts().map(({ name }) => name)).toEqual(['claude', 'codex']);
  expect(starts()[1].prompt).toMatch(/so-far.*Once more\./s);
});

test("a pool's tasks run on the worker's agent, which no sender can choose", slow, async () => {
  const temporal = await startTemporal();
  onTestFinished(() => temporal.stop());
  const [host, sender] = [0, 1].map(() => ownMachine({ TEMPORAL_ADDRESS: temporal.address }));
  const model = await host.model([bash('cat version'), 'Done.']);
  const worker = await startWorker(
    host,
    ['--pool', 'plans', '--agent', 'codex'],
    standIns(host, { url: model.url }).env,
  );
  onTestFinished(async () => void (await worker.stop()));
  const run = ['run', 'Look', '--pool', 'plans', '--repo', await makeRepository(host)];
  expect(await sender.cli(run)).toMatchObject({ exitCode: 0, stdout: 'Done.' });
  expect(model.last).toMatchObject({ key: 'plan', last: expect.stringContaining('one') });
  expect(await sender.cli([...run, '--agent', 'claude'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--agent'),
  });
});

test("a backlog's items and their reviews are the agent's", slow, async () => {
  const { task } = await agentTask(byItem({ one: [write('one', 1), 'Done.'], two: [write('two', 2), 'Done.'] }));
  repository(task);
  const items = ['one', 'two'].map((id) => ({ id, goal: `Make ${id}`, check: `test -e ${id}` }));
  const done = await task.cli(['run', ...listed(task, items), '--id', task.id, '--jobs', '2', '--agent', 'claude']);
  expect(done.exitCode, done.stderr).toBe(0);
  expect(new Set([...task.model.requests, ...task.model.reviews].map(({ key }) => key))).toEqual(new Set(['plan']));
  expect(task.model.reviews.length).toBeGreaterThanOrEqual(2);
  expect(machine.processes().filter(({ command }) => command.startsWith('dogged-agent'))).toEqual([]);
});
