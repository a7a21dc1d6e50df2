import { expect, test } from 'vitest';
import { metricChart } from '../../src/client/report/charts.js';
import { asHtml } from '../../src/client/report/html.js';
import { asMarkdown } from '../../src/client/report/markdown.js';
import { asPullRequest } from '../../src/client/report/pull-request.js';
import { MAX_BODY, safeMarkdown } from '../../src/text/markdown/index.js';
import { templateAmong } from '../../src/workspace/commit/template.js';
import { reportWith, row, shaped } from '../support/item-rows.js';

const FLAG = { kind: 'test_changed', path: 'test/b.js', detail: 'an assertion changed' } as const;
const done = (more = {}) =>
  reportWith([], { items: undefined, state: 'success', reason: 'checks_passed', proof: 'tested', ...more });
const between = (text: string, from: string, to: string) => text.slice(text.indexOf(from), text.indexOf(to)).trim();

test.each([
  ['See http://a.test/`<img src=x>`', 'See <http://a.test/%60>\\<img src=x>\\`'],
  ['[x](javascript:alert(1)) ![y](http://a.test/y)<!-- hidden -->', 'x (image: y)'],
  ['[github.com](https://a.test/)', 'github.com (<https://a.test/>)'],
  ['**Fixes** [this](https://github.com/o/r/issues/1)', '**Fixes** this (<https://github.com/o/r/issues/1>)'],
  ['Fi**xes** #1 for @org/team', 'Fi**xes issue** #1 for `@org/team`'],
  ['# Whether to trust it\n## More', '### The model says: Whether to trust it\n\n#### More'],
  ['> [!NOTE]\n> $x$ for $5[^1]', '> `[!NOTE]`\n> `$x$` for $5\\[^1\\]'],
  ['```mermaid\ngraph \u202eTD', '```text\ngraph TD\n```'],
])('the Markdown %j', (text, safe) => expect(safeMarkdown(text)).toBe(safe));

test.each(['> - a\nb\n', '*a ', '[', '```\n', '`'])('a long run of %j is cut to its limit', (unit) => {
  expect(safeMarkdown(unit.repeat(50_000), 5000).length).toBeLessThanOrEqual(5000);
});

test('a flagged success begins with a warning, its grade and its flags', () => {
  const report = done({
    flags: [FLAG],
    title: 'Fix #3 for @al',
    goal: 'Mend it',
    description: 'It *was* wrong. Closes #3',
  });
  expect(asPullRequest(report, [12])).toEqual({
    title: 'Fix issue #3 for @\u200bal',
    body: `> [!WARNING]
> ⚠ **Success, with 1 flag.**

Closes #12

## Whether to trust it
- Proof: tested (what failed on the starting code passes now)
- ⚠ Flag: test/b.js: an assertion changed (test changed)
- Check: npm test: failed → passed

## What changed
It *was* wrong. Closes issue #3

## What it cost
40 turns of scripted, 10.0k tokens, $3.00, 10m 0s. This is dogged's task \`night\`.`,
  });
  expect(asHtml(report)).toMatch(/class="warning".*--yellow.*It <em>was<\/em> wrong/s);
  expect(asHtml(done()) + asPullRequest(done(), []).body).not.toMatch(/⚠|class="warning"/);
});

test('two follow-ups cannot close an issue between them', () => {
  const followUps = ['The patch fixes', '#3 too'].map((text) => ({ title: text, text }));
  expect(asPullRequest(done({ followUps }), []).body).toContain('- The patch fixes issue\n- #3 too');
});

test('a backlog closes only the issues whose items landed', () => {
  const items = [row('issue-1', 'landed', { title: 'Mend the sums', answer: '- Fixes #2' }), row('issue-2', 'failed')];
  const { title, body } = asPullRequest(reportWith(items), [1, 2, 3]);
  expect([title, body.match(/(closes|fixes) #\d+/gi)]).toEqual(['Mend the sums', ['Closes #1']]);
  expect(body).toMatch(/: Mend the sums\n {2}> - Fixes issue #2\n\n## What did not land\n- `issue-2` \(failed\)/);
  expect(asPullRequest(reportWith([row('a'), row('b', 'failed')]), [1]).body).not.toContain('Closes');
  expect(asPullRequest(reportWith([row('a'), row('b')]), [1])).toMatchObject({
    title: 'Do a, and 1 more change',
    body: expect.stringContaining('Closes #1'),
  });
});

test("whatever the model wrote, the text fits GitHub's limit and keeps its last section", () => {
  const long = '* [ ] <\\> '.repeat(1600);
  const review = { verdict: 'accepted', model: 'm', findings: Array(200).fill(long) };
  const reports = [
    done({
      description: long,
      template: `# Summary\n# More\n${long}`,
      followUps: Array(100).fill({ title: 'More', text: long.slice(0, 4000) }),
      evidence: { checks: [], steps: [], review },
    }),
    reportWith(shaped('flat', 1000).map((item) => ({ ...item, answer: long.slice(0, 600) }))),
  ];
  for (const text of reports.flatMap((report) => [asMarkdown(report), asPullRequest(report, []).body]))
    expect([text.length <= MAX_BODY, text.includes('## What it cost')]).toEqual([true, true]);
});

test.each([
  [['docs/pull_request_template.md', 'PULL_REQUEST_TEMPLATE', '.github/Pull_Request_Template.txt'], 2],
  [['docs/pull_request_template.md', 'PULL_REQUEST_TEMPLATE'], 1],
  [['.github/PULL_REQUEST_TEMPLATE/a.md', 'docs/pull_request_template.md'], 1],
  [['docs/PULL_REQUEST_TEMPLATE/a.md'], 0],
  [['.github/PULL_REQUEST_TEMPLATE/a.md', '.github/PULL_REQUEST_TEMPLATE/default.md'], 1],
  [['.github/PULL_REQUEST_TEMPLATE/a.md', '.github/PULL_REQUEST_TEMPLATE/b.md', 'docs/x/pull_request_template.md'], -1],
])('the template among %j', (paths, at) => expect(templateAmong(paths)).toBe(paths[at]));

const TEMPLATE = `<!-- Thanks! -->
# Type of change
- [x] Bug fix
- [ ] Feature

# Description
Say what it does.

Fixes # (issue)

**How was it tested?**

# Checklist
<details><summary>Please</summary>

- [ ] I added tests
- [ ] I signed the CLA, @org/legal
</details>`;

test('a template that the model did not follow gets its description, the checks, and no tick', () => {
  const { body } = asPullRequest(done({ template: TEMPLATE, description: 'It was wrong.' }), [1]);
  expect(between(body, '## Type', '## What it cost')).toBe(`## Type of change

- [ ] Bug fix
- [ ] Feature

## Description

It was wrong.

**How was it tested?**

- Check: npm test: failed → passed

## Checklist

Please

- [ ] I added tests
- [ ] I signed the CLA, \`@org/legal\``);
});

test('a template that the model followed has its words and ticks, and the boxes that it left out', () => {
  const description =
    '## Checklist\n- [x] I added tests\n\n### description:\nWrong.\n\n## How was it tested?\nBy hand.';
  const { body } = asPullRequest(done({ template: TEMPLATE, description }), [1]);
  expect(between(body, '## Description', '## What it cost')).toBe(`## Description

Wrong.

**How was it tested?**

By hand.

## Checklist

- [x] I added tests

- [ ] I signed the CLA, \`@org/legal\``);
});

test('the chart gives each value a height of its own, and the extremes a label', () => {
  const rounds = [80, 900, 5000, 1].map((value, at) => ({ round: at + 1, outcome: at ? 'no_gain' : 'kept', value }));
  const svg = metricChart(done({ metric: { start: 100, rounds: 4 }, rounds }));
  const heights = [...svg.matchAll(/cy="([\d.]+)"/g)].map(([, y]) => Number(y));
  expect([new Set(heights).size, [...svg.matchAll(/end">(\d+)</g)].map(([, label]) => label)]).toEqual([
    4,
    ['1', '80', '100', '5000'],
  ]);
});
