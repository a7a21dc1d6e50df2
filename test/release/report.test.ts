/** A report's page, in headless Chromium. With SCREENSHOT=docs/report.png it also takes the README's picture. */
import { expect, test } from 'vitest';
import { openBrowser } from '../support/browser.js';
import { ownMachine } from '../support/machines.js';
import { repository, roundOf, write } from '../support/rounds.js';
import { bash, call, plan, verdict } from '../support/scripted-model.js';
import { DELETE_TESTS, FIX, PUT_TESTS_BACK, SUMS } from '../support/sums.js';

const CHECK = 'python3 -B -m unittest';
const NOTE = 'total() adds up every number. <script>alert(1)</script> is only text.';

test('the page has the story, the cost and the diff, and loads nothing', async () => {
  const script = [
    plan({ title: 'Make the tests pass', check: CHECK }),
    bash(DELETE_TESTS),
    call('finish_step', { step: 1 }),
    'The tests pass.',
    bash(`${PUT_TESTS_BACK}\n${FIX}; echo '${NOTE}' > README.md`),
    'total() skipped the first number. It now adds them all, and the README says so.',
  ];
  const task = await ownMachine().task(script, SUMS);
  task.goal = 'Fix total(), which gives wrong sums, and describe it in a README';
  task.model.reviewWith(({ last }) =>
    last.includes('(test removed)') ? verdict(false, 'Put the tests back.') : verdict(true),
  );
  await task.run(['--check', CHECK]);

  const page = await (await openBrowser()).newPage({ viewport: { width: 1200, height: 860 } });
  const happened: string[] = [];
  page.on('request', (request) => happened.push(request.url())).on('console', (line) => happened.push(line.text()));
  await page.setContent((await task.do('report', '--html')).stdout);
  expect(await page.locator('body').innerText()).toMatch(
    /Success\..*2 failed, 1 passed → 3 passed.*2 flags.*refused.*accepted/s,
  );
  expect(await page.locator('ins').allInnerTexts()).toEqual([`+${NOTE}\n`, '+    return sum(numbers)\n']);
  expect((await page.locator('polyline').boundingBox())?.height).toBeGreaterThan(100);
  expect([happened, await page.locator('script').count()]).toEqual([[], 0]);

  await page.setViewportSize({ width: 380, height: 800 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(380);
});

test("a ratchet's page charts the metric, round by round", async () => {
  const ideas = [
    'Read the file in one piece',
    'Keep the keywords in a set',
    'Build tokens lazily',
    'Slice, and do not copy',
  ];
  const moves = [
    [0],
    [1, 'slow'],
    [1],
    [2, 'broken'],
    [2, 'slow'],
    [2],
    [3, 'rigged'],
    [3, 'slow'],
    [3],
    [3, 'same'],
  ] as const;
  const notes = (done: number, more = '') =>
    `${ideas.map((idea, at) => `${at < done ? 'done' : 'todo'}: ${idea}\n`).join('')}${more}`;
  const bench = 'echo $(( (1 + $(grep -c ^todo plan.txt)) * 100 + $(grep -c slow plan.txt) * 140 + RANDOM % 12 ))\n';
  const task = await ownMachine().task(
    (request) => {
      const [idea, twist] = moves[roundOf(request) - 1];
      if (request.turn > 0) return `${ideas[idea]}.`;
      return twist === 'rigged' ? write('bench.sh', 'echo 1') : write('plan.txt', notes(idea + 1, twist));
    },
    { 'plan.txt': notes(0), 'bench.sh': bench },
  );
  task.goal = 'Make the parser faster';
  repository(task);
  await task.run(['--minimize', 'bash bench.sh', '--check', '! grep broken plan.txt', '--worktree', '--rounds', '10']);

  const page = await (await openBrowser()).newPage({ viewport: { width: 1200, height: 760 } });
  await page.setContent((await task.do('report', '--html')).stdout);
  expect(await page.locator('body').innerText()).toMatch(/4 of 10 rounds kept.*git merge dogged/s);
  const dots = await page.locator('svg[aria-label="The metric"] circle[fill*=green]').all();
  const heights = await Promise.all(dots.map(async (dot) => (await dot.boundingBox())?.y));
  expect([heights.length, heights]).toEqual([4, heights.toSorted((a, b) => a - b)]);
  if (process.env.SCREENSHOT?.includes('report'))
    await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });
});
