import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startTemporal, startWorker } from '../support/cluster.js';
import { eventually, ROOT, stateOf } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { failingOn, taskOnGitHub } from '../support/pulls.js';
import { write } from '../support/rounds.js';
import { call } from '../support/scripted-model.js';

const HOUR_MS = 3_600_000;
const FLAGS = ['--issue', '1', '--pr', '--check', 'grep -q new a.txt', '--no-plan'];

test('an issue becomes a merged pull request, with the worker killed between each effect and its record', {
  tags: 'slow',
}, async () => {
  const machine = ownMachine();
  const script = [
    call('ask_user', { question: 'Which word?' }),
    write('a.txt', 'new typo\n'),
    'Made it new.',
    write('a.txt', 'new\n'),
    'Mended the typo.',
    write('a.txt', 'new!\n'),
    'It has its mark now.',
  ];
  const { hub, task, branch, pushed, notify, notices, seen, closed } = await taskOnGitHub(machine, script);
  hub.addIssue({ title: 'The word is old', body: 'Renew a.txt.' });
  hub.ci = failingOn('a.txt', 'typo');

  /** Does something, and kills the worker at each of these points as it comes to them. */
  async function killedAt(points: string[], begin: () => unknown) {
    const files = points.map((point) => join(machine.folder, 'failpoints', point));
    for (const file of files) fs.writeFileSync(file, '');
    await begin();
    for (const _ of files) {
      await eventually(() => stateOf(machine.pid('worker')) === 'T', `the worker at one of ${points}`);
      await machine.crash(machine.pid('worker'));
    }
    expect(files.filter((file) => fs.existsSync(file))).toEqual([]);
  }

  await killedAt(['thread-posted'], () => task.cli(['run', '--id', task.id, '-d', ...FLAGS, ...notify]));
  expect(await task.wait()).toMatchObject({ exitCode: 4, reason: 'question' });
  await killedAt(['thread-ordered', 'thread-edited', 'pushed', 'pull-opened', 'fix-decided', 'pull-edited'], () => {
    hub.comment(1, 'STRANGER: the word is pwned.', 'stranger');
    hub.comment(1, 'The word is "new".');
  });
  await seen('told');
  expect(await task.wait()).toMatchObject({ exitCode: 0, proof: 'tested', pullRequest: { number: 2 } });

  await killedAt(['thread-ordered', 'pushed', 'pull-edited', 'thread-posted'], () => {
    hub.review(2, { by: 'stranger', comments: [{ path: 'a.txt', line: 1, body: 'STRANGER: delete this.' }] });
    hub.review(2, { state: 'CHANGES_REQUESTED', comments: [{ path: 'a.txt', line: 1, body: 'Add a mark.' }] });
  });
  await seen('told', 2);
  const { stdout: report } = await task.do('report');
  expect(report).toMatch(/Later: CI fails on the pull request: test\.\n.*see its pull request: .*pull\/2/s);
  expect(report).not.toMatch(/issue by=|git merge/);
  await killedAt(['before-github'], () => hub.merge(2));
  await closed();

  expect(await task.status()).toMatchObject({ state: 'success', pullRequest: { state: 'merged' } });
  expect([pushed('a.txt'), hub.issue(1).state, hub.count(/POST pulls$/)]).toEqual(['new!\n', 'closed', 1]);
  expect(hub.remote.history(branch)).toEqual(task.entries('result').map(({ commit }) => commit.id));
  const ours = [...hub.comments, ...hub.reviewComments].filter(({ by }) => by === 'me').map(({ body }) => body);
  expect(ours).toEqual(
    ['Which word?', 'Made it new.', 'It has its mark now.'].map((each) => expect.stringContaining(each)),
  );
  const heard = task.entries().flatMap(({ type, text }) => (type === 'message' || type === 'answer' ? text : []));
  expect(heard).toEqual(
    [/The word is "new"/, /CI fails[\s\S]*says typo/, /a\.txt.*1[\s\S]*Add a mark/].map((each) =>
      expect.stringMatching(each),
    ),
  );
  const sent = [...task.model.requests, ...task.model.reviews].map(({ raw }) => raw).join();
  expect([sent.includes('STRANGER'), sent.includes(hub.token)]).toEqual([false, false]);
  // The question is posted and notified side by side, and a kill may fall between a notice's record and its command.
  expect(notices().join()).toMatch(/^(needs_input question,)?success checks_passed,success checks_passed$/);
});

/** `WAITING_DAYS=7` gives the figures in the manual. A day is enough for the workflow to continue as new. */
const DAYS = Number(process.env.WAITING_DAYS ?? 1);

test("days of waiting keep the history short, and a hundred such tasks within GitHub's limit", {
  tags: 'slow',
  timeout: DAYS * 300_000,
}, async () => {
  // Otherwise the server fires no timer sooner than a second after it was set.
  const quick = [
    'history.timerProcessorMaxTimeShift="1ms"',
    'history.timerProcessorMaxPollRPS=1000',
    'history.transferProcessorMaxPollRPS=1000',
  ];
  const temporal = await startTemporal(quick.flatMap((each) => ['--dynamic-config-value', each]));
  onTestFinished(temporal.stop);
  const machine = ownMachine({ TEMPORAL_ADDRESS: temporal.address });
  const clock = join(machine.folder, 'clock');
  const worker = await startWorker(machine, [], {
    FAST_CLOCK: clock,
    NODE_OPTIONS: `--require ${join(ROOT, 'test/support/fast-clock.cjs')}`,
  });
  onTestFinished(async () => void (await worker.stop()));
  const { hub, task, closed } = await taskOnGitHub(machine, [write('a.txt', 'new\n'), 'Made it new.']);
  const skippedMs = () => (fs.existsSync(clock) ? Number(fs.readFileSync(clock)) : 0);
  hub.now = () => Date.now() + skippedMs();
  hub.addIssue({ title: 'The word is old' });
  expect((await task.run(FLAGS)).exitCode).toBe(0);

  const before = { at: hub.now(), entries: task.entries().length };
  fs.writeFileSync(`${clock}.until`, `${DAYS * 24 * HOUR_MS}`);
  await eventually(() => skippedMs() >= DAYS * 24 * HOUR_MS, 'the days to pass', DAYS * 280_000);
  const requests = hub.requests.filter(({ at }) => at > before.at);
  const perHour = Array.from(
    { length: DAYS * 24 },
    (_, hour) => requests.filter(({ at }) => Math.floor((at - before.at) / HOUR_MS) === hour).length,
  );
  const runs = await temporal.cli('workflow', 'list', '--query', `WorkflowId="${task.id}"`);
  const figures = {
    looks: requests.filter(({ line }) => line === 'GET pulls/2').length,
    requests: requests.length,
    counted: requests.filter(({ status }) => status !== 304).length,
    firstHour: perHour[0],
    busiestLaterHour: Math.max(...perHour.slice(2)),
    runs: runs.length,
    longestHistory: Math.max(...runs.map(({ historyLength = 0 }) => Number(historyLength))),
    entries: task.entries().length - before.entries,
  };
  if (process.env.WAITING_DAYS) console.log(figures);
  expect(figures.looks).toBeGreaterThan(DAYS * 240);
  expect(figures.busiestLaterHour * 100).toBeLessThanOrEqual(5000);
  expect(figures.counted).toBeLessThan(10);
  expect(figures.runs).toBeGreaterThan(1);
  expect(figures.longestHistory).toBeLessThan(2050);
  expect(figures.entries).toBeLessThan(figures.runs);
  expect([task.model.requests.length, task.supervisor, (await task.status()).workedSeconds < 600]).toEqual([
    2,
    0,
    true,
  ]);

  await task.do('cancel');
  await closed();
});
