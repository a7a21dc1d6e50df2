/** Holds the safe Markdown to GitHub's own parser. MARKDOWN_TEXTS sets how many seeded texts are tried. */
import { expect, test } from 'vitest';
import { asPullRequest } from '../../src/client/report/pull-request.js';
import { escaped, fenced, safeMarkdown } from '../../src/text/markdown/index.js';
import { asGitHubRenders } from '../support/github-markdown.js';
import { reportWith } from '../support/item-rows.js';
import { random } from '../support/random.js';

const TEXTS = Number(process.env.MARKDOWN_TEXTS ?? 3000);

const PIECES = [
  ...[
    '\n',
    '\n',
    '\n',
    '\n\n',
    '\n\n',
    ' ',
    ' ',
    ' ',
    '  ',
    '    ',
    '\t',
    '\r',
    '\u2028',
    '\u00a0',
    '\u202e',
    '\u200b',
    '\0',
  ],
  ...[
    'word',
    'a',
    '1',
    '1.',
    '2) ',
    '- ',
    '* ',
    '+ ',
    '> ',
    '# ',
    '## ',
    '---',
    '===',
    '- [x] ',
    '- [ ] ',
    ':',
    '!',
    '.',
    '"',
  ],
  ...[
    '*',
    '**',
    '_',
    '__',
    '~',
    '~~',
    '`',
    '`',
    '``',
    '```',
    '~~~',
    '`'.repeat(300),
    '\\',
    '\\\\',
    '[',
    ']',
    '(',
    ')',
    ']: ',
  ],
  ...[
    '|',
    '\\|',
    '| a | b |\n|---|---|\n',
    ':-:',
    '```mermaid\n',
    '```math\n',
    '$',
    '$$',
    '$x$',
    '[!NOTE]',
    '[^1]',
    '[^1]: ',
  ],
  ...[
    '<',
    '>',
    '<img src=x>',
    '<img',
    '<!--',
    '-->',
    '<br>',
    '<details>',
    '<script>',
    '<?',
    '<![CDATA[',
    '<h2>',
    '</pre>',
  ],
  ...[
    'http://a.test/',
    'www.a.test',
    'ftp://a.test',
    '<http://a.test/x>',
    '](http://a.test/)',
    '![x](http://a.test/x.png)',
  ],
  ...['[x](javascript:alert(1))', '<javascript:x>', '[x]: http://a.test', '[x]', 'a@b.test', 'mailto:', ':shipit:'],
  ...[
    '@',
    '@octocat',
    '@org/team',
    '&#64;',
    '&amp;',
    '&lt;',
    '&',
    'Fixes',
    'closed ',
    'RESOLVES: ',
    'fi',
    'xes ',
    '#',
    '#12',
  ],
  ...['GH-12', 'o/r#12', 'https://github.com/o/r/issues/12', '[it](https://github.com/o/r/issues/12)'],
];

const TAGS =
  /<\/?(p|em|strong|del|code|pre|ul|ol|li|blockquote|h[3-6]|table|thead|tbody|tr|th|td)>|<br \/>|<ol start="\d+">|<code class="language-text">|<input type="checkbox"[a-z="\s]*\/>|<a href="https?:\/\/[^"]*">|<\/a>/g;

function faultsIn(html: string): string[] {
  const seen = html.replace(TAGS, '');
  const prose = html.replace(/<(code|a)\b.*?<\/\1>/gs, '\n').replace(TAGS, '\n');
  const faults = {
    tag: /</.test(seen),
    mention: /(?<![a-z\d])@[a-z\d]/i.test(prose),
    math: /\$(?!\d)/.test(prose),
    alert: /\[![a-z]+\]/i.test(prose),
    closing: /\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(#\d|GH-\d|o\/r#\d|https:\/\/github.com\/o\/r\/issues)/i.test(
      seen,
    ),
    hiddenIssue: /<a href="[^"]*\/issues\/\d+">(?!http)/.test(html),
    invisible: /[\u202e\u200b]/.test(html),
  };
  return Object.entries(faults).flatMap(([name, isFound]) => (isFound ? name : []));
}

/** Puts the text in each place that a model can reach. Our own headings are lowered, so that any other stands out. */
function inPullRequest(text: string): string {
  const report = reportWith([], {
    ...{ items: undefined, state: 'success', goal: text, description: text, warnings: [text] },
    followUps: [{ title: text, text }],
    template: '## Summary\n\n## List\n- [ ] a',
  });
  const ours = /^## (?=(Whether to trust it|Summary|List|What changed|What was asked|What it cost)$)/gm;
  return asPullRequest(report, []).body.replace(ours, '### ');
}

test.each([
  ['a pull request', inPullRequest],
  ['safeMarkdown', safeMarkdown],
  ['escaped', escaped],
  ['fenced', fenced],
])('nothing that %s writes acts on GitHub, or reaches past its end', (_name, safe) => {
  const { below, pick } = random(34);
  const texts = Array.from({ length: TEXTS }, () => Array.from({ length: 1 + below(30) }, () => pick(PIECES)).join(''));
  const written = texts.map((text) => safe(text));
  const rendered = asGitHubRenders(written.join('\n\n## Ours\n\n')).split(/^<h2>Ours<\/h2>\n/m);
  const wrong = texts
    .map((text, at) => ({ text, written: written[at], html: rendered[at], faults: faultsIn(rendered[at] ?? '') }))
    .filter(({ faults }) => faults.length > 0);
  expect(wrong.slice(0, 3)).toEqual([]);
  expect(rendered.length).toBe(TEXTS);
});

test('ordinary Markdown is rendered as it would have been', () => {
  const text = [
    'The **cause** was a *guard* in `total()`, see [the notes](https://a.test/notes) and https://a.test/x_y.',
    '### Changes\n\n- one\n  - nested `a | b`\n- ~~two~~ snake_case, 2 * 3 < 7 & $5\n\n3. three\n4. four',
    '- [x] done\n- [ ] not done',
    '> quoted\n>\n> ```py\n> print("<a>")\n> ```',
    '| a | b |\n|---|---|\n| `x \\| y` | **z** |',
  ].join('\n\n');
  expect(asGitHubRenders(safeMarkdown(text))).toBe(asGitHubRenders(text));
});
