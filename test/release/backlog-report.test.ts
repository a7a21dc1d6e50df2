/** A backlog's page, in headless Chromium. With SCREENSHOT=docs/backlog.png it also takes the README's picture. */
import { expect, test } from 'vitest';
import { asHtml } from '../../src/client/report/html.js';
import { openBrowser } from '../support/browser.js';
import { reportWith, shaped } from '../support/item-rows.js';
import { ownMachine } from '../support/machines.js';
import { shop } from '../support/shop.js';

test('the page has what needs the person, what landed and the order of the items, and loads nothing', async () => {
  const { task, flags } = await shop(ownMachine(), 'cents');
  await task.run(flags);

  const page = await (await openBrowser()).newPage({ viewport: { width: 1200, height: 780 } });
  const happened: string[] = [];
  page.on('request', (request) => happened.push(request.url())).on('console', (line) => happened.push(line.text()));
  await page.setContent((await task.do('report', '--html')).stdout);
  expect(await page.locator('body').innerText()).toMatch(
    /10 of 12 items landed.*half cents.*dogged say cents\.refunds.*9 tested.*1 reviewed.*test\/export\.test\.js.*git merge dogged\/cents.*held up by refunds.*1 passed → 9 passed/s,
  );
  const drawn = await page.locator('.map p > code:first-child').allInnerTexts();
  expect(drawn.join(' ')).toBe('money cart tax invoice export refunds ledger coupons dates reminders search readme');
  expect(await page.locator('.timeline').innerText()).toMatch(/(dates|search) is sent back.*CHANGES\.md/);
  expect([happened, await page.locator('script').count()]).toEqual([[], 0]);
  if (process.env.SCREENSHOT?.includes('backlog')) await page.screenshot({ path: process.env.SCREENSHOT });
});

test('the drawing fits a phone, whatever the number of items and their order', async () => {
  const page = await (await openBrowser()).newPage({ viewport: { width: 360, height: 800 } });
  for (const [shape, count] of [
    ['flat', 3],
    ['tangle', 30],
    ['chain', 1000],
    ['fan', 1000],
  ] as const) {
    await page.setContent(asHtml(reportWith(shaped(shape, count))));
    expect(await page.locator('.map circle').count()).toBe(count);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    expect((await page.locator('.map p').last().boundingBox())?.width).toBeGreaterThan(200);
  }
});
