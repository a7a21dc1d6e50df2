/** The reviewer can reach all of the work, changes none of it, and is told all that is known about it. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, describe, expect, test } from 'vitest';
import { eventually, kill, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, type Call, call, calls, gate, type Request, refusal, verdict } from '../support/scripted-model.js';
import { CHECK, FIX, PUT_TESTS_BACK, SUMS } from '../support/sums.js';

const machine = sharedMachine();
afterEach(() => machine.config('config.yaml', ''));

const slow = { tags: 'slow' };
const CHECKED = ['--no-plan', '--check', 'grep -q new a.txt'];
const SMALL_WINDOW = ['--max-context-tokens', '10000'];
const FILES = { 'a.txt': 'old\n' };
const EDIT = 'echo new > a.txt';

const run = (command: string): Call => ['bash', { command }];
const briefOf = ({ messages }: Request) => messages[1].content ?? '';
const offered = ({ body }: Request) => body.tools?.map((tool) => tool.function.name);
const resultsOf = (task: TestTask) => task.model.reviews.at(-1)?.results;
const hasCheckout = (task: TestTask) => fs.existsSync(join(task.folder, 'room'));
const isSleeping = (task: TestTask) => task.commands().some(({ command }) => command === 'sleep 602');
/** Each file's patch takes about 5 KB, so a brief in the small window holds two. */
const manyFiles = (count: number) => `${EDIT}; for n in $(seq ${count}); do seq -f "line-$n-%g" 400 > f$n.txt; done`;

describe('its tools', () => {
  test('give a patch, an old version and a shell, whose changes last until the verdict and reach nothing', async () => {
    machine.config('config.yaml', 'deny_commands: [curl]\n');
    const granted = fs.mkdtempSync(join(machine.folder, 'granted-'));
    const files = { ...FILES, '.env': 'TOKEN=hush-1\n', 'many.txt': 'x\n'.repeat(300) };
    const task = await machine.task([bash(`${EDIT}; echo MORE=hush-2 >> .env`), 'Done.'], files);
    task.model.reviewWith([
      calls(
        ['read', { path: 'a.txt', old: true }],
        ['diff', { path: task.path('a.txt') }],
        ['read', { path: '.env', old: true }],
        ['diff', { path: '.env' }],
        ['search', { pattern: '^x|hush' }],
        run(`cat a.txt; echo spoilt > ${task.path('a.txt')}; touch ${granted}/mark; sleep 602 > /dev/null 2>&1 &`),
        run('curl --version'),
      ),
      calls(run('cat a.txt'), run('seq 100000')),
      verdict(true),
    ]);
    const { stoppedBy, evidence } = await task.run([...CHECKED, '--allow-write', granted]);
    expect([stoppedBy, evidence.review.unread]).toEqual(['success', ['.env']]);
    expect(resultsOf(task)).toEqual([
      '1\told',
      expect.stringContaining('-old\n+new'),
      expect.stringContaining('not shown'),
      expect.stringContaining('not shown'),
      expect.stringContaining('many.txt:200:x\n[There are more.'),
      expect.stringMatching(/^new\n/),
      expect.stringContaining('deny list'),
      'spoilt\n[exit code 0]',
      expect.stringMatching(/left out.*send the output to a file/s),
    ]);
    expect(task.model.reviews.map(({ raw }) => raw).join()).not.toMatch(/hush-\d/);
    expect([task.read('a.txt'), fs.readdirSync(granted)]).toEqual(['new\n', []]);
    expect([hasCheckout(task), isSleeping(task)]).toEqual([false, false]);
  });

  test('run nothing that would need approval, and nothing past the time limit', slow, async () => {
    machine.config('config.yaml', "approve_patterns: ['git push']\n");
    const task = await machine.task([bash(EDIT), 'Done.'], FILES);
    task.model.reviewWith([calls(run('git push'), run('sleep 602'), run('echo \0')), verdict(true)]);
    await task.run([...CHECKED, '--check-timeout', '2']);
    expect(resultsOf(task)).toEqual([
      expect.stringContaining('needs approval'),
      expect.stringContaining('timed out after 2 s'),
      expect.stringContaining('NUL'),
    ]);

    const asking = await machine.task([call('write', { path: 'a.txt', content: 'new' }), 'Done.'], FILES);
    await asking.run([...CHECKED, '--approve', 'writes']);
    await asking.do('approve');
    expect(await asking.wait()).toMatchObject({ stoppedBy: 'success' });
    expect(offered(asking.model.reviews[0])).toEqual(['read', 'diff', 'search', 'verdict']);
  });

  test('run commands in a read-only task too', slow, async () => {
    const task = await machine.task(['It says old.'], FILES);
    task.model.reviewWith([bash('cat a.txt; touch b.txt'), verdict(true)]);
    await task.run(['--no-plan', '--review', '--sandbox', 'read-only']);
    expect(resultsOf(task)).toEqual([expect.stringMatching(/^old\n.*Read-only/)]);
  });

  test.each(['workspace', 'off'])('do not reach a held-out folder, with the sandbox %s', slow, async (mode) => {
    const task = await machine.task([bash(EDIT), 'Done.'], { ...FILES, 'held/answers': 'unseen-7\n' });
    const held = task.path('held');
    const searches = ['.', held].map((path): Call => ['search', { pattern: 'unseen', path }]);
    const looks = calls(...searches, ['read', { path: 'held/answers' }], run(`cat held/answers ${held}/answers`));
    task.model.reviewWith([looks, verdict(true)]);
    expect(await task.run([...CHECKED, '--holdout', held, '--sandbox', mode])).toMatchObject({ stoppedBy: 'success' });
    expect(resultsOf(task)).toHaveLength(4);
    expect(task.model.reviews[1].raw).not.toContain('unseen-7');
    expect(offered(task.model.reviews[0])?.includes('bash')).toBe(mode !== 'off');
  });

  test.each([[['--sandbox', 'off']], [['--worktree']], [['--worktree', '--sandbox', 'off']]])(
    "leave the person's repository alone, with %j",
    slow,
    async (flags) => {
      const task = await machine.task([bash(EDIT), 'Done.'], FILES);
      const git = 'git -c user.name=a -c user.email=a@example.test';
      const sh = (script: string) => execa('sh', ['-c', script], { cwd: task.workspace });
      await sh(`git init -q && git add . && ${git} commit -qm start`);
      task.model.reviewWith([calls(run(`${git} stash -q; cat a.txt`), ['read', { path: 'a.txt' }]), verdict(true)]);
      expect(await task.run([...CHECKED, ...flags])).toMatchObject({ stoppedBy: 'success' });
      expect(resultsOf(task)).toEqual(['old\n[exit code 0]', '1\tnew']);
      expect((await sh('git stash list')).stdout).toBe('');
    },
  );
});

describe('a large diff', () => {
  test('is shared among reviews that all must accept, and no line is missed', async () => {
    const task = await machine.task([bash(`${manyFiles(4)}; seq -f huge-%g 2500 > huge.txt`), 'Done.'], FILES);
    task.model.reviewWith((request) => {
      const wrong = ['+line-1-400', '+huge-2500'].filter((line) => briefOf(request).includes(line));
      return briefOf(request).includes('# An earlier review') ? verdict(true) : verdict(wrong.length === 0, ...wrong);
    });
    const { stoppedBy, evidence } = await task.run([...CHECKED, ...SMALL_WINDOW]);
    expect([stoppedBy, evidence.review.unread]).toEqual(['success', undefined]);
    expect(task.entries('review')[0]).toMatchObject({ verdict: 'refused', findings: ['+line-1-400', '+huge-2500'] });
    const briefs = task.model.reviews.map(briefOf);
    const first = briefs.filter((brief) => !brief.includes('# An earlier review'));
    expect(first[1]).toContain(`# Diff, part 2 of ${first.length}`);
    expect(first.join('\n').match(/^\+(line|huge)-/gm)).toHaveLength(4 * 400 + 2500);
    for (const brief of briefs) expect(brief).toMatch(/# Changed files\na\.txt.*f4\.txt.*huge\.txt \(added\)/s);
    for (const brief of briefs.slice(first.length)) expect(brief).toMatch(/mended or wrong.*- \+huge-2500/s);
  });

  test('has only the parts that the funds allow, and what nobody read is reported', async () => {
    const task = await machine.task([bash(manyFiles(9)), 'Done.'], FILES);
    const { evidence, usage } = await task.run([...CHECKED, ...SMALL_WINDOW, '--max-tokens', '13000']);
    const seen = task.model.reviews.map(briefOf).join();
    const unseen = [1, 2, 3, 4, 5, 6, 7, 8, 9].filter((n) => !seen.includes(`+line-${n}-400`));
    expect(unseen.length).toBeGreaterThan(0);
    expect(evidence.review).toMatchObject({ verdict: 'accepted', unread: unseen.map((n) => `f${n}.txt`) });
    expect(seen).toContain(`No reviewer is shown all of ${unseen.length} files`);
    expect(usage.totalTokens).toBeLessThan(13_000);
  });

  test('can be paged through, as can facts that did not fit, and then counts as read', slow, async () => {
    const answer = `${'Well. '.repeat(900)}THE-MIDDLE${' Well.'.repeat(900)}`;
    const task = await machine.task([bash(`${EDIT}; seq -f pin-%g 3000 > yarn.lock`), answer], FILES);
    task.model.reviewWith(({ turn, last }) => {
      const offset = Number(/offset=(\d+)\.\]\n$/.exec(last)?.[1] ?? 0);
      if (turn === 0) return call('facts', {});
      return turn === 1 || offset > 0 ? call('diff', { path: 'yarn.lock', offset }) : verdict(true);
    });
    const { evidence } = await task.run([...CHECKED, ...SMALL_WINDOW]);
    expect(evidence.review).toEqual({ verdict: 'accepted', findings: [], model: 'scripted' });
    const [first, second, ...paging] = task.model.reviews;
    expect(first.last).toMatch(/yarn\.lock \(added, not shown: a lock file.*The tool facts/s);
    expect([first, second].map(({ last }) => last.includes('THE-MIDDLE'))).toEqual([false, true]);
    expect(paging.flatMap(({ last }) => last.match(/^\+pin-/gm))).toHaveLength(3000);
  });

  test('is split again, and not cut, if the provider finds it too long', slow, async () => {
    const task = await machine.task([bash(manyFiles(6)), 'Done.'], FILES);
    const tooLong = refusal(400, 'Too long', { code: 'context_length_exceeded' });
    task.model.reviewWith(({ raw }) => (raw.length > 32_000 ? tooLong : verdict(true)));
    const { evidence } = await task.run([...CHECKED, '--max-context-tokens', '32000']);
    expect(evidence.review).toEqual({ verdict: 'accepted', findings: [], model: 'scripted' });
    const judged = task.model.reviews.filter(({ raw }) => raw.length <= 32_000);
    expect(judged.length).toBeLessThan(task.model.reviews.length);
    expect(judged.flatMap(({ last }) => last.match(/^\+line-/gm))).toHaveLength(6 * 400);
  });
});

test('a reviewer that cannot tell makes no success, and the model hears what it would need', async () => {
  const task = await machine.task([bash(EDIT), 'Done.'], FILES);
  const unsure = (...findings: string[]) => call('verdict', { accept: true, cannot_tell: true, findings });
  task.model.reviewWith(() => (task.model.reviews.length === 1 ? unsure('A sample of the input.') : unsure()));
  expect(await task.run(['--no-plan', '--check', 'true'])).toMatchObject({
    reason: 'unproven',
    evidence: { review: { verdict: 'none', why: expect.stringContaining('cannot tell') } },
  });
  expect(task.model.last.last).toContain('A sample of the input.');
  expect(task.model.reviews[0].last).toContain('passed before the work too. Your review is the only proof');
});

describe('the brief', () => {
  test('says that there is no check and no change, what was refused, and whether files changed since', async () => {
    const task = await machine.task(['Done.', 'I insist.', bash(EDIT), 'Mended.'], FILES);
    task.model.reviewWith(({ last }) => (last.includes('+new') ? verdict(true) : verdict(false, 'a.txt is old.')));
    expect(await task.run(['--no-plan', '--review'])).toMatchObject({ stoppedBy: 'success', proof: 'reviewed' });
    expect(task.model.reviews.map(briefOf)).toEqual([
      expect.stringMatching(/The task has no check.*Nothing was changed/s),
      expect.stringMatching(/No file has changed since.*insists is no evidence\.\n- a\.txt is old\./),
      expect.stringMatching(/Files have changed since.*\n- a\.txt is old\./),
    ]);
    expect(task.entries('review').map(({ tree }) => tree)).toEqual(task.entries('candidate').map(({ tree }) => tree));
  });

  test('shows how the checks fare as delivered', slow, async () => {
    const task = await machine.task([bash(`${EDIT}; touch /tmp/needed`), 'Done.'], FILES);
    await task.run(['--no-plan', '--check', 'ls /tmp/needed']);
    expect(task.model.reviews[0].last).toMatch(/# As delivered\n.*fail\. Accept only if.*\n.*No such file/s);
  });

  test('shows how new tests fare on the old source', slow, async () => {
    const files = { ...SUMS, 'tests/test_sums.py': SUMS['tests/test_sums.py'].split('    def test_1')[0] };
    const task = await machine.task([bash(`${FIX}; ${PUT_TESTS_BACK}`), 'Done.'], files);
    await task.run(['--no-plan', '--check', CHECK]);
    expect(task.model.reviews[0].last).toMatch(/# The tests on the old source\n.*2 failed.*for want of the change/);
    expect(task.model.reviews[0].last).not.toContain('only proof');
  });
});

describe('an interruption', slow, () => {
  test('by a crash starts no command twice, and the reviewer is told of its new checkout', async () => {
    const task = await machine.task([bash(EDIT), 'Done.'], FILES);
    task.model.reviewWith([calls(run('touch mine; sleep 602'), run('ls')), verdict(true)]);
    await task.start(CHECKED);
    await eventually(() => isSleeping(task));
    expect((await task.status()).doing).toEqual(['review']);
    await kill(machine.pid('worker'));
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success' });
    expect(task.model.reviews).toHaveLength(2);
    expect(resultsOf(task)).toEqual([
      expect.stringContaining('Outcome unknown'),
      expect.stringMatching(/new checkout.*\na\.txt\n\[exit code 0\]$/),
    ]);
    expect([hasCheckout(task), isSleeping(task)]).toEqual([false, false]);
  });

  test('between two parts pays for neither twice', async () => {
    const task = await machine.task([bash(manyFiles(4)), 'Done.'], FILES);
    const stopped = machine.failAt('after-review_turn');
    await task.start([...CHECKED, ...SMALL_WINDOW]);
    await kill((await stopped).pid);
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success' });
    expect(task.model.reviews.map(({ last }) => /part \d of \d/.exec(last)?.[0])).toEqual([
      'part 1 of 2',
      'part 2 of 2',
    ]);
  });

  test('by an amendment or a cancel leaves nothing running in the checkout', async () => {
    const left: boolean[] = [];
    const again = () => {
      left.push(hasCheckout(task), isSleeping(task));
      return 'Done again.';
    };
    const task = await machine.task([bash(EDIT), 'Done.', again], FILES);
    const amended = gate();
    const first = [bash('sleep 602 > /dev/null 2>&1 &'), { ...bash('true'), until: amended.opened }];
    task.model.reviewWith(() => first.shift() ?? bash('sleep 602'));
    await task.start(CHECKED);
    await eventually(() => first.length === 0 && isSleeping(task));
    await task.do('amend', '--check', 'test -e a.txt');
    amended.open();
    await eventually(() => left.length > 0 && isSleeping(task));
    await task.do('cancel');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled' });
    expect([...left, hasCheckout(task), isSleeping(task)]).toEqual([false, false, false, false]);
  });

  test('by an upgrade goes on from the entries that the earlier release wrote', async () => {
    const task = await machine.task([bash(EDIT), 'Done.'], FILES);
    task.model.reviewWith([call('read', { path: 'a.txt' }), bash('cat a.txt'), verdict(true)]);
    const stopped = machine.failAt('after-review_turn');
    await task.start(CHECKED);
    const { pid } = await stopped;
    const asBefore = ({ part, ...entry }) => {
      if (entry.key === '2.review.intent') return { ...entry, intent: 'The old brief.' };
      return entry.answered ? { ...entry, answered: { ...entry.answered, results: ['The old result.'] } } : entry;
    };
    const older = task.entries().filter(({ type }) => !['candidate', 'delivery', 'old_source'].includes(type));
    const lines = older.map((entry) => `${JSON.stringify(asBefore(entry))}\n`);
    fs.writeFileSync(task.journalPath, lines.join(''));
    await kill(pid);
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success' });
    expect(task.model.reviews.slice(1).map(briefOf)).toEqual(['The old brief.', 'The old brief.']);
    expect(resultsOf(task)).toEqual(['The old result.', 'new\n[exit code 0]']);
  });
});
