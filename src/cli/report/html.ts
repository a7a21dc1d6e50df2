/** Formats a report as one page, which loads nothing and runs no script. */
import type { Report } from '../../client.js';
import { clip, printable } from '../../text/strings.js';
import { duration, STATE_COLOUR } from '../format.js';
import { costChart, metricChart } from './charts.js';
import { type Block, headlineOf, sectionsOf, titleOf } from './sections.js';

const PATCH = { each: 200_000, all: 5_000_000, opened: 20_000 };

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --dim: #777; --green: #23863c; --red: #d1343f; --yellow: #b07a00; --cyan: #2a7fd4 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1.5em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin: 0 }
h2 { font-size: .8em; letter-spacing: .06em; text-transform: uppercase; color: var(--dim); margin: 1.8em 0 .5em }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); gap: 0 3em }
p, ul, blockquote { margin: .4em 0 } ul { padding-left: 1.2em }
blockquote { border-left: 3px solid var(--line); padding-left: .8em; white-space: pre-wrap }
code, pre { font: 13px/1.45 ui-monospace, monospace } pre { margin: 0; padding: .5em; overflow-x: auto }
details { border: 1px solid var(--line); border-radius: 6px; margin: .6em 0 } summary { padding: .3em .6em; cursor: pointer }
ins, del { display: block; text-decoration: none; background: #2ea04326 } del { background: #f8514926 }
td { padding: 0 1em 0 0; vertical-align: top } td:not(:last-child) { color: var(--dim); white-space: nowrap }
.timeline { max-height: 26em; overflow-y: auto } .doubt { color: var(--yellow) }
svg { width: 100%; font-size: 11px; fill: var(--dim) }`;

const escaped = (text: string): string => printable(text).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
const inline = (text: string): string => escaped(text).replace(/`([^`\n]+)`/g, '<code>$1</code>');
const doubt = (isDoubt: boolean | undefined): string => (isDoubt ? ' class="doubt"' : '');

function blockHtml(block: Block): string {
  if (block.kind === 'output') return `<pre>${escaped(block.text)}</pre>`;
  if (block.kind !== 'list')
    return block.kind === 'quote' ? `<blockquote>${inline(block.text)}</blockquote>` : `<p>${inline(block.text)}</p>`;
  const items = block.items.map(
    ({ text, isDone, isDoubt }) =>
      `<li${doubt(isDoubt)}>${isDone === undefined ? '' : isDone ? '✓ ' : '○ '}${inline(text)}</li>`,
  );
  return `<ul>${items.join('')}</ul>`;
}

function timeline({ timeline: moments, createdAt }: Report): string {
  const rows = moments.map(
    ({ at, turn, text, isBad }) =>
      `<tr><td title="${at}">${duration(Date.parse(at) - Date.parse(createdAt))}</td><td>turn ${turn}</td><td${doubt(isBad)}>${escaped(text)}</td></tr>`,
  );
  return `<h2>Timeline</h2><div class="timeline"><table>${rows.join('\n')}</table></div>`;
}

function diff({ id, files }: Report): string {
  let charactersLeft = PATCH.all;
  const shown = (files ?? []).map(({ path, change, text = '' }) => {
    const hunks =
      charactersLeft > 0
        ? clip(text.replace(/^(?:(?!@@ |\(not shown|Binary).*\n)*/, ''), PATCH.each)
        : `See: dogged diff ${id}`;
    charactersLeft -= hunks.length;
    const lines = escaped(hunks).replace(/^([+-]).*\n/gm, (line, mark) =>
      mark === '+' ? `<ins>${line}</ins>` : `<del>${line}</del>`,
    );
    return `<details${PATCH.all - charactersLeft < PATCH.opened ? ' open' : ''}><summary><code>${escaped(path)}</code> ${change}</summary><pre>${lines}</pre></details>`;
  });
  return shown.length > 0 ? `<h2>The diff</h2>${shown.join('\n')}` : '';
}

export function asHtml(report: Report): string {
  const { state, rest } = headlineOf(report);
  const title = escaped(titleOf(report));
  const sections = sectionsOf(report).map((each) => `<h2>${each.title}</h2>${each.blocks.map(blockHtml).join('\n')}`);
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${STYLE}</style>
<h1>${title}</h1><p><b style="color: var(--${STATE_COLOUR[report.state]})">${state}</b> ${inline(rest)}</p>
<main><div>${sections.join('\n')}</div><div>${metricChart(report)}${costChart(report)}${timeline(report)}</div></main>
${diff(report)}</html>`;
}
