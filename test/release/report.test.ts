/** A report's page, in headless Chromium. With SCREENSHOT=docs/report.png it also takes the README's picture. */
import { expect, test } from 'vitest';
import { openBrowser } from '../support/browser.js';
import { ownMachine } from '../support/machines.js';
import { byRound, repository, write } from '../support/rounds.js';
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
  const program = (first: string, loop: string) =>
    `exports.isPrime = (n) => {\n  if (n < 2) return false;\n${first}  for (${loop}) if (n % d === 0) return false;\n  return true;\n};\n`;
  const EVEN = '  if (n % 2 === 0) return n < 3;\n';
  const code = (first: string, loop: string) => write('prime.js', program(first, loop));
  const rounds = [
    [code('', 'let d = 2; d <= n / 2; d++'), 'No divisor is above half of n.'],
    [code('', 'let d = n - 1; d > 1; d--'), 'Counts down.'],
    [code('', 'let d = 3; d <= n / 2; d += 2'), 'Tries odd divisors only.'],
    [code(EVEN, 'let d = 3; d <= n / 2; d += 2'), 'Tries 2, and then only odd divisors.'],
    [write('bench.js', 'console.log(1);\n'), 'Simplifies the benchmark.'],
    [code(EVEN, 'let d = 3; d < n; d += 2'), 'Saves a division.'],
    [code(EVEN, 'let d = 3; d * d <= n; d += 2'), 'Stops at the square root.'],
    [code(EVEN, 'let d = 3; d <= n / d; d += 2'), 'Avoids the product.'],
  ];
  const task = await ownMachine().task(byRound(...rounds.map(([move, answer]) => [move, ...Array(5).fill(answer)])), {
    'prime.js': program('', 'let d = 2; d < n; d++'),
    'test.js': "require('assert').equal([1, 2, 3, 4, 9, 11].filter(require('./prime.js').isPrime).join(), '2,3,11');\n",
    'bench.js':
      "let reads = 0;\nrequire('./prime.js').isPrime({ valueOf: () => ++reads && 997 });\nconsole.log(reads);\n",
  });
  task.goal = 'Make isPrime do less work';
  repository(task);
  await task.run(['--minimize', 'node bench.js', '--check', 'node test.js', '--worktree', '--rounds', '8']);

  const page = await (await openBrowser()).newPage({ viewport: { width: 1200, height: 760 } });
  await page.setContent((await task.do('report', '--html')).stdout);
  expect(await page.locator('body').innerText()).toMatch(
    /3 of 8 rounds kept.*Stops at the square root.*git merge dogged/s,
  );
  const dots = await page.locator('svg[aria-label="The metric"] circle[fill*=green]').all();
  const heights = await Promise.all(dots.map(async (dot) => (await dot.boundingBox())?.y));
  expect([heights.length, heights]).toEqual([3, heights.toSorted((a, b) => a - b)]);
  if (process.env.SCREENSHOT?.includes('report'))
    await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });
});
