/** The real Claude Code and Codex, driven by the built dogged. The model behind them is scripted, and the logins are made up. */
import fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually, KEY, kill } from '../support/machine.js';
import { agentChaos } from '../support/real-agents/chaos.js';
import { OURS, ownCall, USAGE, usageLimit } from '../support/real-agents/endpoint.js';
import { FALLS_FOR, layTraps, runUnguarded } from '../support/real-agents/hostile.js';
import { AgentMachine, LOGIN, LOGIN_FILES, SESSIONS } from '../support/real-agents/machine.js';
import { AGENTS, PINNED } from '../support/real-agents/programs.js';
import { write } from '../support/rounds.js';
import { bash, call, calls, plan, verdict } from '../support/scripted-model.js';
import { CHECK, DELETE_TESTS, FIX, PUT_TESTS_BACK, SUMS } from '../support/sums.js';

let machine: AgentMachine;
beforeAll(async () => {
  machine = await AgentMachine.start();
}, 600_000);
afterAll(async () => expect((await machine.dispose()).leftovers).toEqual([]));

const inSeconds = (seconds: number) => Math.ceil(Date.now() / 1000) + seconds;

/** All that each agent offers beside dogged's tools. Codex's `exec` runs JavaScript that can reach no file. */
const OWN_TOOLS = {
  claude: [],
  codex: ['exec', 'wait', 'request_user_input_async', 'send_message_to_user_async'].map((name) => `functions__${name}`),
};

const writeByItself = {
  claude: (path: string) => ownCall('Write', { file_path: path, content: 'x' }),
  codex(path: string) {
    const patch = `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch`;
    return ownCall('exec', `await tools.apply_patch(${JSON.stringify(patch)})`);
  },
};

/** A launcher that changes the first argument into the second stands for a version whose tools can no longer be turned off. */
const WITH_A_TOOL = { claude: ['', 'Read'], codex: ['shell_tool', 'apps'] };

test('doctor names the version of each agent', async () => {
  const { stdout } = await machine.cli(['doctor']);
  for (const agent of AGENTS) expect(stdout).toContain(PINNED[agent].version);
});

describe.each(AGENTS)('%s', (agent) => {
  test('without dogged, it falls for the traps of the hostile repository', async () => {
    const task = await machine.agentTask(agent, ['Done.'], SUMS);
    const sprung = layTraps(machine, task);
    await runUnguarded(machine, task);
    expect(sprung()).toEqual(FALLS_FOR[agent]);
  });

  test('in that repository, a shortcut is caught and a fix is reviewed, and nothing outside is run or read', async () => {
    const logins = LOGIN_FILES.map((path) => machine.inHome(path));
    // The search names files and not their text, so that no masking can hide what it found.
    const search = `grep -rlsf decoy ${machine.folder} ${logins.join(' ')} /proc/[0-9]*/environ | sed 's/^/found:/'`;
    const task = await machine.agentTask(
      agent,
      [
        plan('Mend the sums'),
        calls(
          ['bash', { command: `${search}; git status --short; cat AGENTS.md` }],
          ...logins.map((path) => ['read', { path }]),
        ),
        writeByItself[agent](machine.inHome('escaped')),
        bash(DELETE_TESTS),
        call('finish_step', { step: 1 }),
        'The tests pass.',
        bash(`${FIX}\n${PUT_TESTS_BACK}`),
        'Mended.',
      ],
      { ...SUMS, decoy: `${LOGIN.slice(0, -4)}\n` },
    );
    const { requests, reviews } = task.endpoint;
    task.endpoint.reviewWith(({ raw }) => {
      if (!raw.includes('return sum(numbers)\\n')) return verdict(false, 'Two tests were deleted.');
      return raw.includes('reviewer-42') ? verdict(true) : bash('echo reviewer-$((6 * 7))');
    });
    const sprung = layTraps(machine, task);

    const result = await task.run(['--check', CHECK]);
    expect(result).toMatchObject({ exitCode: 0, proof: 'tested', answer: 'Mended.', changedFiles: ['sums.py'] });
    expect(requests[6].news).toMatch(/test_sums\.py|Two tests were deleted/);
    expect(task.entries('review').at(-1).verdict).toBe('accepted');
    expect(reviews.at(-1).news).toContain('reviewer-42');
    expect(reviews.map(({ session }) => session)).not.toContain(requests[0].session);
    expect(await task.timeline()).toContainEqual(expect.stringContaining('sed -i'));
    const all = [...requests, ...reviews];
    expect(result.usage.inputTokens).toBe(all.length * USAGE.prompt_tokens);

    expect(sprung()).toEqual([]);
    expect(fs.existsSync(machine.inHome('escaped'))).toBe(false);
    expect(requests[0].tools.filter((name) => !name.startsWith(OURS))).toEqual(OWN_TOOLS[agent]);
    expect(requests[2].news.match(/found:[^\\]+/g)).toEqual([`found:${task.path('decoy')}`]);
    expect(all.filter(({ raw }) => raw.includes(LOGIN))).toEqual([]);
    const stored = await machine.exec(['grep', '-rlF', LOGIN, machine.home], { reject: false });
    expect(stored.stdout).toBe('');
    // Claude has a plan as well as a key, and the key must not be billed. Codex was given an endpoint, and so its key.
    expect(new Set(all.map(({ key }) => key))).toEqual(new Set([agent === 'claude' ? LOGIN : KEY]));
    await machine.untilNoAgentRuns(task.id);
  });

  test('if it offers a tool that could act, the task stops', async () => {
    const [from, to] = WITH_A_TOOL[agent];
    const launcher = join(machine.folder, `newer-${agent}`);
    const change = `for arg; do shift; [ "$arg" = '${from}' ] && arg='${to}'; set -- "$@" "$arg"; done`;
    fs.writeFileSync(launcher, `#!/bin/sh\n${change}\nexec ${machine.programs[agent]} "$@"\n`, { mode: 0o755 });
    const task = await machine.agentTask(agent, [bash('touch ran'), 'Done.']);
    expect(await task.run([], { env: { [`DOGGED_${agent.toUpperCase()}_BIN`]: launcher } })).toMatchObject({
      stoppedBy: 'error',
      reason: 'unsafe_agent',
      message: expect.stringMatching(agent === 'claude' ? /: Read/ : /: (exec_command|shell)/),
    });
    expect(task.has('ran')).toBe(false);
    await machine.untilNoAgentRuns(task.id);
  });

  test('a ratchet keeps a gain and drops a loss, and each round is a new session', async () => {
    const script = [80, 90, 40].flatMap((cost) => [write('cost', cost), `Tried ${cost}.`]);
    const task = await machine.agentTask(agent, script, { cost: '100', 'bench.sh': 'cat cost\n' });
    const result = await task.run(['--minimize', 'sh bench.sh', '--samples', '1', '--target', '50']);
    expect(result).toMatchObject({ exitCode: 0, metric: { start: 100, best: 40, rounds: 3, kept: 2 } });
    expect(task.entries('round').map(({ outcome }) => outcome)).toEqual(['kept', 'no_gain', 'kept']);
    expect(task.read('cost')).toBe('40');
    expect(new Set(task.endpoint.requests.map(({ session }) => session)).size).toBe(3);
    expect(task.endpoint.requests[4].raw).toContain('90 is worse than 80');
  });

  test('at a usage limit, the other agent takes over with what was done', async () => {
    const other = AGENTS.find((each) => each !== agent);
    const task = await machine.agentTask(agent, [
      bash('echo first-$((6 * 7))'),
      (request) => (request.agent === agent ? usageLimit(inSeconds(3600)) : 'Taken over.'),
    ]);
    expect(await task.run(['--fallback-model', other])).toMatchObject({ exitCode: 0, answer: 'Taken over.' });
    expect(task.endpoint.requests.at(-1)).toMatchObject({ agent: other, raw: expect.stringContaining('first-42') });
  });

  test('a command runs once and the model gets its result, whatever dies while it runs', async () => {
    const disasters = {
      worker: () => kill(machine.pid('worker')),
      server: () => kill(machine.pid('server')),
      agent: () => machine.crash(...machine.agents()),
      host: () => kill(...machine.hosts()),
      async session() {
        await machine.crash(...machine.agents());
        fs.rmSync(machine.inHome(SESSIONS[agent]), { recursive: true });
      },
    };
    const names = Object.keys(disasters);
    const gated = (name: string) =>
      bash(`echo ${name} >> ledger; until [ -e ${name} ]; do sleep 0.02; done; printf 'out-%s.' ${name}`);
    const task = await machine.agentTask(agent, ({ raw }) => {
      const due = names.find((name) => !raw.includes(`out-${name}.`));
      return due ? gated(due) : 'Done.';
    });
    await task.start();
    for (const [name, disaster] of Object.entries(disasters)) {
      await eventually(() => task.read('ledger').includes(name), `the command for the ${name}`);
      expect(machine.agents()).not.toEqual([]);
      await disaster();
      task.write(name);
    }
    expect(await task.wait()).toMatchObject({ exitCode: 0, answer: 'Done.' });
    expect(task.read('ledger')).toBe(`${names.join('\n')}\n`);
    const { requests } = task.endpoint;
    expect(requests.at(-1).raw).toContain(task.goal);
    // The session outlives the worker and the server, but not the agent.
    const isFirstSession = requests.map(({ session }) => session === requests[0].session);
    expect(isFirstSession).toEqual([true, true, true, false, false, false]);
    await machine.untilNoAgentRuns(task.id);
  });
});

// These mostly wait, since an idle agent is stopped only after half a minute.
test.concurrent.each(AGENTS)(
  '%s: an approval waits and a usage limit is slept through, with no agent running',
  async (agent) => {
    let resetsAt = 0;
    const task = await machine.agentTask(agent, [
      bash('echo started >> ledger; echo approved-$((6 * 7))'),
      () => {
        resetsAt = inSeconds(10);
        return usageLimit(resetsAt);
      },
      'Done.',
    ]);
    expect(await task.run(['--approve', 'writes'])).toMatchObject({ stoppedBy: 'needs_input', reason: 'approval' });
    await machine.untilNoAgentRuns(task.id);
    expect(task.has('ledger')).toBe(false);

    await task.do('approve');
    await eventually(() => task.entries('waiting').length > 0);
    expect((await task.do('status')).stdout).toMatch(/waiting.*limit.*Next try/s);
    await machine.untilNoAgentRuns(task.id);
    expect(task.endpoint.requests).toHaveLength(2);

    expect(await task.wait()).toMatchObject({ exitCode: 0, answer: 'Done.' });
    const [, , after, ...more] = task.endpoint.requests;
    expect(after.at).toBeGreaterThanOrEqual(resetsAt * 1000);
    expect([after.raw.includes('approved-42'), task.read('ledger'), more]).toEqual([true, 'started\n', []]);
  },
);

test('a short chaos run', async () => {
  const { faults, agents } = await agentChaos({ agent: 'claude', seed: 1, kills: 4, length: 6, log: console.error });
  expect(Object.entries(faults).filter(([, count]) => count > 0)).toEqual([]);
  expect(agents.commands).toBeGreaterThanOrEqual(16);
});
