import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { byItem, itemOf, listed, statesIn } from '../support/backlog.js';
import { eventually, kill, outcome } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { bash, call, gate, never, refusal, verdict } from '../support/scripted-model.js';

const machine = sharedMachine({ viaCli: true });
const slow = { tags: ['slow'] };
const makes = (id: string, more = {}) => ({ id, goal: `Make ${id}`, check: `test -e ${id}`, ...more });
const requestsOf = (task, item: string) => task.model.requests.filter((request) => itemOf(request) === item);
const openingOf = (task, item: string) => requestsOf(task, item)[0].messages[1].content;
const subjects = (git, task) => git('log', '--reverse', '--format=%s', `main..dogged/${task.id}`).split('\n');
const eventsOf = (task, event: string) => task.entries('item').filter((entry) => entry.event === event);

describe('a backlog', () => {
  test(
    'lands a commit for each item, in order, each from the work and the notes of those before it',
    slow,
    async () => {
      const task = await machine.task(
        byItem({
          1: [write('a', 1), 'The parser lives in a.'],
          2: [bash('cp a b; touch run.log')],
          3: ['Nothing to do.'],
        }),
        { '.gitignore': '*.log\n', 'tickets.md': '# Tidy\n\nUse tabs.\n\n- [ ] Make a\n- [ ] Copy a\n- [ ] Look\n' },
      );
      const git = repository(task);
      task.write('mine', 'uncommitted');
      const { stdout, exitCode } = await task.cli([
        'run',
        '--backlog',
        'tickets.md',
        '--id',
        task.id,
        '--check',
        'true',
        '--json',
      ]);
      const result = JSON.parse(stdout.split('\n').at(-1) as string);
      expect([exitCode, result]).toMatchObject([
        0,
        {
          stoppedBy: 'success',
          items: ['1', '2', '3'].map((id) => ({ id, state: 'landed' })),
          proof: 'reviewed',
          changedFiles: ['a', 'b'],
          commit: { branch: `dogged/${task.id}` },
          iterations: 5,
        },
      ]);
      // A goal of two words says too little, so an answer that says more is the subject.
      expect(subjects(git, task)).toEqual(['The parser lives in a', 'Copy a']);
      expect(git('log', '-1', '--format=%B', `dogged/${task.id}`)).toContain(`Dogged-Task: ${task.id}.2`);
      expect([git('status', '--porcelain'), git('branch', '--format=%(refname:short)')]).toEqual([
        '?? mine',
        `dogged/${task.id}\nmain`,
      ]);
      expect(openingOf(task, '2')).toMatch(/Use tabs.*The parser lives in a\. It changed a\..*Goal:\nCopy a/s);
      expect(task.model.reviews[0].raw).toContain('Use tabs');
      const spent = [...task.model.requests, ...task.model.reviews].length;
      expect(result.usage.outputTokens).toBe(spent * 10);

      const [whole, ofItem, said, child] = await Promise.all([
        task.do('diff', '--stat'),
        task.cli(['diff', `${task.id}.2`, '--stat']),
        task.cli(['say', `${task.id}.1`, 'More']),
        machine.temporal('workflow', 'describe', '-w', `${task.id}.1`),
      ]);
      expect([whole.stdout, ofItem.stdout]).toEqual([
        expect.stringMatching(/^ a .*\n b /),
        expect.stringMatching(/^ b .*\n 1 file/),
      ]);
      expect([said.exitCode, said.stderr]).toEqual([2, expect.stringContaining(`dogged amend ${task.id} --add`)]);
      expect(child.workflowExecutionInfo.parentExecution.workflowId).toBe(task.id);
      expect((await machine.json('history', task.id)).map(({ name }) => name)).toEqual(['bash', 'write']);
      await task.do('rm');
      expect(fs.readdirSync(`${machine.home}/tasks`).filter((id) => id.startsWith(task.id))).toEqual([]);
    },
  );

  test(
    'sends back an item that conflicts, leaves a marker or breaks another, and measures only its own change',
    slow,
    async () => {
      const firstLanded = () => eventually(() => eventsOf(task, 'landed').length > 0);
      const late = (reply) => () => firstLanded().then(() => reply);
      const task = await machine.task(
        byItem({
          a: [bash('echo a > shared; touch a')],
          b: [late(bash('echo b > shared; touch b')), 'Done.', 'I left it.', write('shared', 'a\nb\n')],
          c: [late(bash('touch c; rm needed')), 'Done.', write('needed', 1)],
        }),
        { shared: 'start\n', needed: '' },
      );
      const git = repository(task);
      const items = [makes('a', { check: 'test -e a -a -e needed' }), makes('b'), makes('c')];
      const result = await task.run([...listed(task, items), '--jobs', '3']);
      expect(result).toMatchObject({ exitCode: 0, proof: 'tested' });
      expect(
        eventsOf(task, 'returned')
          .map(({ item, message }) => `${item}: ${message}`)
          .sort(),
      ).toEqual([
        'b: It conflicts with what has landed, in shared',
        'b: It leaves conflict markers in shared',
        'c: Merged with what has landed, this check fails: test -e a -a -e needed',
      ]);
      expect(git('show', `dogged/${task.id}:shared`)).toBe('a\nb');
      expect(subjects(git, task).sort()).toEqual(['Make a', 'Make b', 'Make c']);
      expect((await machine.json('status', `${task.id}.c`)).checks).toEqual(['test -e c', 'test -e a -a -e needed']);
      const { stdout } = await task.cli(['diff', `${task.id}.b`]);
      expect(stdout.match(/^(diff|[+-]\w).*/gm)).toEqual(['diff --git a/b b/b', 'diff --git a/shared b/shared', '+b']);
      expect(result.usage.outputTokens).toBe([...task.model.requests, ...task.model.reviews].length * 10);
    },
  );

  test(
    'holds up only the dependants of an item that gives up or cheats, and goes on when it is answered',
    slow,
    async () => {
      const task = await machine.task(
        byItem({
          a: [write('half', 1), call('give_up', { reason: 'Which port?' }), write('a', 1)],
          b: [write('b', 1)],
          c: [write('c', 1)],
          d: [write('d', 'cheat')],
          1: [write('e', 1)],
        }),
      );
      task.model.reviewWith(({ raw }) => (raw.includes('+cheat') ? verdict(false, 'It cheats.') : verdict(true)));
      const git = repository(task);
      const notices = `${task.workspace}.notices`;
      const notify = ['--notify', `echo "$DOGGED_TASK_ID $DOGGED_REASON" >> ${notices}`];
      const result = await task.run([
        ...listed(task, [makes('a'), makes('b', { after: ['a'] }), makes('c'), makes('d')]),
        ...notify,
      ]);
      expect(result).toMatchObject({ exitCode: 3, stoppedBy: 'guardrail', reason: 'items_left' });
      expect(statesIn(result)).toEqual({ a: 'blocked', b: 'skipped', c: 'landed', d: 'failed' });
      expect((await task.status()).items[0]).toMatchObject({ task: `${task.id}.a`, message: 'Which port?' });
      expect(git('ls-tree', '--name-only', `dogged/${task.id}.a`)).toBe('half');
      const told = () => fs.readFileSync(notices, 'utf8').trim().split('\n');
      await eventually(() => told().length >= 3);
      expect(told()).toEqual([`${task.id}.a blocked`, `${task.id}.d unproven`, `${task.id} items_left`]);

      await task.cli(['say', `${task.id}.a`, 'Port 80']);
      expect(statesIn(await task.wait())).toEqual({ a: 'landed', b: 'landed', c: 'landed', d: 'failed' });
      expect((await task.do('amend', '--add', 'Make e')).stderr).toContain(`${task.id}.1`);
      const last = await task.wait();
      expect(statesIn(last)).toMatchObject({ 1: 'landed', d: 'failed' });
      expect(git('ls-tree', '--name-only', `dogged/${task.id}`)).toBe('a\nb\nc\ne\nhalf');
      expect(last.usage.outputTokens).toBe([...task.model.requests, ...task.model.reviews].length * 10);
      expect(fs.readFileSync(`${task.folder}/settings.json`, 'utf8')).not.toContain('sk-dummy');
    },
  );

  test(
    'whose check fails at the start lets no item break a test of it, and adds an item to make it pass',
    slow,
    async () => {
      const tests = ['one', 'two', 'old'].map((name) => `test('${name}', () => assert.ok(fs.existsSync('${name}')));`);
      const suite = `const { test } = require('node:test'), assert = require('node:assert'), fs = require('node:fs');\n${tests.join('\n')}`;
      const task = await machine.task(
        byItem({ one: [bash('mv old one'), 'Done.', write('old', 1)], 'pass-checks-1': [write('two', 1)] }),
        { 'a.test.js': suite, old: '' },
      );
      const git = repository(task);
      const result = await task.run([...listed(task, [makes('one')]), '--check', 'node --test']);
      expect(result).toMatchObject({ exitCode: 0, checks: [{ command: 'node --test', passed: true }] });
      expect(openingOf(task, 'one')).toContain('still fails (2 tests failing, 1 passing)');
      expect(eventsOf(task, 'returned')).toMatchObject([{ message: expect.stringMatching(/did not before: .*old$/) }]);
      expect(subjects(git, task)).toEqual(['Make one', 'Make the checks pass']);
    },
  );

  test('gives an item a share of the budget, stops at the whole, and goes on with a higher limit', slow, async () => {
    const costly = (reply) => ({ ...reply, usage: { prompt_tokens: 1000, completion_tokens: 0 } });
    const working = (item: string, turns: number) => [
      ...Array.from({ length: turns }, (_, turn) => costly(write(`notes${item}`, turn))),
      write(item, 1),
    ];
    const task = await machine.task(byItem({ a: working('a', 6), b: working('b', 0), c: working('c', 0) }));
    repository(task);
    const flags = [
      ...listed(
        task,
        ['a', 'b', 'c'].map((id) => makes(id)),
      ),
      '--no-review',
      '--no-plan',
    ];
    const result = await task.run([...flags, '--max-tokens', '12000']);
    expect([result.reason, statesIn(result)]).toEqual(['items_left', { a: 'failed', b: 'landed', c: 'landed' }]);
    expect((await task.status()).items[0]).toMatchObject({ reason: 'share_spent', turns: 4 });
    await task.do('resume', '--max-tokens', `${result.usage.totalTokens + 500}`);
    expect(await task.wait()).toMatchObject({ exitCode: 3, reason: 'max_tokens' });
    await task.do('resume', '--max-tokens', 'none');
    expect(await task.wait()).toMatchObject({ exitCode: 0, iterations: 12 });
  });

  test('goes on past a question, rests when only that is left, and passes messages to later items', slow, async () => {
    const second = gate();
    const task = await machine.task(
      byItem({
        a: [call('ask_user', { question: 'Which colour?' }), write('a', 1)],
        b: [() => second.opened.then(() => write('b', 1))],
        c: [write('c', 1)],
      }),
    );
    repository(task);
    await task.start([...listed(task, [makes('a'), makes('b'), makes('c', { after: ['a'] })]), '--ask']);
    await eventually(() => requestsOf(task, 'b').length > 0);
    const status = await task.status();
    expect([status.state, statesIn(status)]).toEqual(['running', { a: 'blocked', b: 'working', c: 'waiting' }]);
    second.open();
    const resting = await task.wait();
    expect(resting).toMatchObject({
      exitCode: 4,
      reason: 'question',
      message: expect.stringContaining('Which colour?'),
    });
    await task.do('say', 'Use blue everywhere');
    expect(await task.wait()).toMatchObject({ exitCode: 0 });
    expect(requestsOf(task, 'a')[1].raw).toContain('Use blue everywhere');
    expect(openingOf(task, 'c')).toContain('Use blue everywhere');

    await task.do('say', 'Now write the notes');
    expect((await task.wait()).items).toHaveLength(4);
    expect((await task.status()).items[3]).toMatchObject({ goal: 'Now write the notes', state: 'landed' });
  });

  test(
    'is paused, cancelled and resumed with its items, and loses nothing of a person who uses its branch',
    slow,
    async () => {
      const [first, second] = [gate(), gate()];
      const task = await machine.task(
        byItem({
          a: [() => first.opened.then(() => write('a', 1))],
          b: [() => second.opened.then(() => write('b', 1))],
          c: [write('c', 1)],
        }),
      );
      const git = repository(task);
      await task.start(
        listed(
          task,
          ['a', 'b', 'c'].map((id) => makes(id)),
        ),
      );
      await eventually(() => task.model.requests.length > 0);
      await task.do('pause');
      first.open();
      expect(await task.wait()).toMatchObject({ exitCode: 4, reason: 'paused' });
      await task.do('resume');
      await eventually(() => requestsOf(task, 'b').length > 0);
      await task.do('cancel');
      const cancelled = await task.wait();
      expect([cancelled.stoppedBy, statesIn(cancelled)]).toEqual([
        'cancelled',
        { a: 'landed', b: 'failed', c: 'skipped' },
      ]);

      git('checkout', '-q', `dogged/${task.id}`);
      task.write('mine', '1');
      git('add', 'mine');
      git('commit', '-qm', 'Mine');
      second.open();
      await task.do('resume');
      const { exitCode, commit } = await task.wait();
      expect([exitCode, subjects(git, task), git('status', '--porcelain')]).toEqual([0, ['Make a', 'Mine'], '']);
      expect(git('log', '--format=%s', `main..${commit.branch}`)).toBe('Make c\nMake b\nMine\nMake a');
      expect(git('branch', '--format=%(refname:short)').split('\n')).toEqual([
        `dogged/${task.id}`,
        commit.branch,
        'main',
      ]);
    },
  );

  test('stops at a fault that every item would meet, and waits out a bad edit of its list', slow, async () => {
    let isRefused = true;
    const working = byItem((item) => [write(item, 1)]) as (request) => never;
    const task = await machine.task((request) => (isRefused ? refusal(401, 'Incorrect API key') : working(request)));
    repository(task);
    const result = await task.run(listed(task, [makes('a'), makes('b')]));
    expect([result.stoppedBy, result.reason, statesIn(result)]).toEqual([
      'error',
      'auth',
      { a: 'failed', b: 'skipped' },
    ]);

    isRefused = false;
    const path = `${task.folder}/backlog.yaml`;
    const list = fs.readFileSync(path, 'utf8');
    fs.writeFileSync(path, `${list}  - goal: More\n    after: [nowhere]\n`);
    await task.do('resume');
    expect(await task.wait()).toMatchObject({
      reason: 'bad_backlog',
      message: expect.stringMatching(/backlog\.yaml:\d+: /),
    });
    fs.writeFileSync(path, list.replace('Make b', 'Make b well'));
    await eventually(() => task.entries('result').length === 2);
    expect(await task.wait()).toMatchObject({ exitCode: 0 });
    expect(openingOf(task, 'b')).toContain('Make b well');
  });

  test('fails an item after three returns, and stops its items when its time is up', slow, async () => {
    const task = await machine.task(byItem({ a: [write('a', '<<<<<<< HEAD\n')], b: [() => never] }));
    repository(task);
    await task.start(listed(task, [makes('a'), makes('b')]));
    for (const count of [1, 2, 3]) await eventually(() => eventsOf(task, 'returned').length >= count);
    await eventually(() => requestsOf(task, 'b').length > 0);
    expect((await task.status()).items[0]).toMatchObject({ state: 'failed', reason: 'not_landed', returns: 3 });
    await task.do('amend', '--max-time', '1s');
    expect(await task.wait()).toMatchObject({ exitCode: 3, reason: 'max_time' });
    expect(fs.readdirSync(`${machine.home}/open`)).toEqual([]);
  });

  test('runs the held-out tests on the whole, and installs what an earlier item declared', slow, async () => {
    const manifest = JSON.stringify({ name: 'app', dependencies: { lib: 'file:lib' } });
    const uses = `node -e "require('lib')"`;
    const task = await machine.task(
      byItem({
        a: [write('package.json', manifest), bash('npm install --no-package-lock --no-audit --offline')],
        b: [write('b', 1)],
        'pass-held-out-1': [write('more', 1)],
      }),
      {
        'package.json': '{"name":"app"}',
        '.gitignore': 'node_modules\n',
        'lib/index.js': '',
        'lib/package.json': '{"name":"lib"}',
      },
    );
    repository(task);
    machine.write(`${task.workspace}-hidden/test.sh`, 'test -e more');
    const heldOut = ['--holdout', `${task.workspace}-hidden`, '--holdout-check', `${uses} && sh test.sh`];
    const result = await task.run([
      ...listed(task, [makes('a', { check: uses }), makes('b', { check: `${uses} && test -e b` })]),
      ...heldOut,
    ]);
    expect(statesIn(result)).toEqual({ a: 'landed', b: 'landed', 'pass-held-out-1': 'landed' });
    expect(result).toMatchObject({ exitCode: 0, evidence: { holdout: { passed: true } } });
    expect(task.has('node_modules')).toBe(false);
  });

  test('lands each item once, wherever the worker is killed', slow, async () => {
    const points = ['item-checked-out', 'item-sent', 'item-judged', 'after-tip', 'commit-sent', 'commit-published'];
    const turns = points.map(() => gate());
    const task = await machine.task(byItem((item) => [() => turns[Number(item)].opened.then(() => write(item, 1))]));
    const git = repository(task);
    const reached = machine.failAt(points[0]);
    await task.start([
      ...listed(
        task,
        points.map((_, number) => makes(`${number}`)),
      ),
      '--no-review',
    ]);
    await kill((await reached).pid);
    for (const [number, point] of points.slice(1).entries()) {
      await eventually(() => requestsOf(task, `${number}`).length > 0);
      const next = machine.failAt(point);
      turns[number].open();
      await kill((await next).pid);
    }
    turns.at(-1)?.open();
    expect(await task.wait()).toMatchObject({ exitCode: 0 });
    expect(subjects(git, task)).toEqual(points.map((_, number) => `Make ${number}`));
    expect(git('branch', '--format=%(refname:short)')).toBe(`dogged/${task.id}\nmain`);
  });

  test('starts from a schedule in a sub-folder, and its items ask for approval and delegate', slow, async () => {
    const script = byItem({ a: [write('a', 1)], b: [call('delegate', { goal: 'Help' })] }) as (request) => never;
    const task = await machine.task(
      (request) =>
        request.messages[1].content?.includes('Goal:\nHelp')
          ? [write('b', 1), 'Helped.'][request.turn]
          : script(request),
      { 'app/old': '' },
    );
    const git = repository(task);
    const flags = [...listed(task, [makes('a'), makes('b')]), '--approve', 'writes', '--private', '-C', 'app'];
    expect((await task.cli(['schedule', 'add', task.id, '--every', '2s', ...flags])).exitCode).toBe(0);
    const id = await eventually(() => fs.readdirSync(`${machine.home}/tasks`).find((each) => each.startsWith(task.id)));
    await task.cli(['schedule', 'rm', task.id]);
    const wait = async () => outcome(await task.cli(['wait', id, '--json']));
    const asking = await wait();
    expect([asking.approval.subject, statesIn(asking)]).toEqual(['a', { a: 'blocked', b: 'waiting' }]);
    await task.cli(['approve', id]);
    expect(statesIn(await wait())).toEqual({ a: 'landed', b: 'blocked' });
    await task.cli(['amend', id, '--approve', 'never']);
    const result = await wait();
    expect(result).toMatchObject({ exitCode: 0, changedFiles: ['a', 'b'] });
    expect(result.usage.outputTokens).toBe([...task.model.requests, ...task.model.reviews].length * 10);
    expect(git('ls-tree', '-r', '--name-only', `dogged/${id}`)).toBe('app/a\napp/b\napp/old');
    const { events } = await machine.temporal('workflow', 'show', '-w', id);
    const payloads = [...JSON.stringify(events).matchAll(/"data":"(.*?)"/g)].map(([, data]) => atob(data));
    expect(payloads.join()).toMatch(/^(?!.*(Make a|test -e)).*land item a/s);
    expect((await task.cli(['report', `${id}.a`])).stdout).toContain('Make a');
  });

  test('is refused with what cannot go with it, and leaves nothing behind', async () => {
    const task = await machine.task([]);
    const list = listed(task, [makes('a')]);
    const refusals = await Promise.all(
      [list, [...list, '--attempts', '2'], ['--split', '--pool', 'p', '--repo', '/r'], ['--jobs', '2']].map((flags) =>
        task.spawn(flags, { env: { TEMPORAL_ADDRESS: '127.0.0.1:1' } }),
      ),
    );
    expect(refusals.map(({ exitCode, stderr }) => `${exitCode} ${stderr}`)).toEqual(
      ['needs a git repository', 'cannot go with --backlog', 'A pool takes no --split', '--jobs is for a backlog'].map(
        (text) => expect.stringMatching(new RegExp(`^2 .*${text}`)),
      ),
    );
    expect(fs.existsSync(task.folder)).toBe(false);
  });
});
