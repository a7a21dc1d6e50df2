/** Formats a report as one page, which loads nothing and runs no script. */

import { demoted, MAX_MARKDOWN, parseWithin } from '../../text/markdown/index.js';
import { clip } from '../../text/strings.js';
import type { Report } from '../report.js';
import { duration, STATE_COLOUR, withLanding } from '../words/format.js';
import type { Block, Point } from './blocks.js';
import { costChart, metricChart } from './charts.js';
import { escaped, inline } from './escape.js';
import { ITEM_STYLE, itemMap, itemStrip } from './item-map.js';
import { boxOf, nodesHtml } from './nodes-html.js';
import { headlineOf, sectionsOf } from './sections.js';

const PATCH = { each: 200_000, all: 5_000_000, opened: 20_000 };

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --dim: #777; --green: #23863c; --red: #d1343f; --yellow: #b07a00; --cyan: #2a7fd4 }
@media (prefers-color-scheme: dark) { :root { --dim: #999; --green: #3fb950; --red: #f8625a; --yellow: #d9a521; --cyan: #58a6ff } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1.5em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin: 0 }
h2 { font-size: .8em; letter-spacing: .06em; text-transform: uppercase; color: var(--dim); margin: 1.8em 0 .5em }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); gap: 0 3em } main > div { min-width: 0 }
p, ul, blockquote { margin: .4em 0 } ul { padding-left: 1.2em }
ul div { border-left: 3px solid var(--line); padding-left: .8em } ul div:last-child { margin-bottom: .5em }
blockquote { border-left: 3px solid var(--line); padding-left: .8em; white-space: pre-wrap }
code, pre { font: 13px/1.45 ui-monospace, monospace } pre { margin: 0; padding: .5em; overflow-x: auto }
details { border: 1px solid var(--line); border-radius: 6px; margin: .6em 0 } summary { padding: .3em .6em; cursor: pointer }
.more { border: 0; margin: 0 } .more summary { padding: 0; color: var(--dim) }
ins, del { display: block; text-decoration: none; background: #2ea04326 } del { background: #f8514926 }
td { padding: 0 1em 0 0; vertical-align: top } td:not(:last-child) { color: var(--dim); white-space: nowrap }
.told { border: 1px solid var(--line); border-radius: 6px; margin: .5em 0; padding: .2em .8em; overflow-x: auto }
.told :is(h3, h4, h5, h6) { font-size: 1em; margin: .8em 0 .2em } .told ol { margin: .4em 0; padding-left: 1.6em } .told pre { background: #8881; margin: .4em 0 }
.told table { border-collapse: collapse; margin: .4em 0 } .told :is(th, td, td:not(:last-child)) { border: 1px solid var(--line); padding: .1em .6em; color: inherit; white-space: normal }
.warning { border-left: 4px solid var(--yellow); background: #d9a52122; padding: .4em .8em } a { color: var(--cyan) }
.timeline { max-height: 26em; overflow-y: auto } .doubt { color: var(--yellow) }
svg { width: 100%; font-size: 11px; fill: var(--dim) }`;

const doubt = (isDoubt: boolean | undefined): string => (isDoubt ? ' class="doubt"' : '');

/** The frame sets the model's words apart from dogged's. */
const toldHtml = (markdown: string | undefined): string =>
  markdown ? `<section class="told">${nodesHtml(demoted(parseWithin(markdown, MAX_MARKDOWN)))}</section>` : '';

function listHtml(points: Point[]): string {
  const items = points.map(({ text, notes = [], told, isDone, isDoubt }) => {
    const below = notes.map((note) => `<div>${inline(note)}</div>`).join('') + toldHtml(told);
    return `<li${doubt(isDoubt)}>${boxOf(isDone)}${inline(text)}${below}</li>`;
  });
  return items.length > 0 ? `<ul>${items.join('')}</ul>` : '';
}

function blockHtml(block: Block): string {
  if (block.kind === 'output') return `<pre>${escaped(block.text)}</pre>`;
  if (block.kind === 'told') return toldHtml(block.text);
  if (block.kind !== 'list')
    return block.kind === 'quote' ? `<blockquote>${inline(block.text)}</blockquote>` : `<p>${inline(block.text)}</p>`;
  const shown = block.items.slice(0, block.limit).filter(({ isDrawn }) => !isDrawn);
  const folded = block.items.filter((point) => !shown.includes(point));
  const summary = shown.length > 0 ? `and ${folded.length} more` : 'The list';
  return (
    listHtml(shown) +
    (folded.length > 0 ? `<details class="more"><summary>${summary}</summary>${listHtml(folded)}</details>` : '')
  );
}

function timeline({ timeline: moments, createdAt, items }: Report): string {
  const rows = moments.map(
    ({ at, turn, text, isBad }) =>
      `<tr><td title="${at}">${duration(Date.parse(at) - Date.parse(createdAt))}</td>${items ? '' : `<td>turn ${turn}</td>`}<td${doubt(isBad)}>${escaped(text)}</td></tr>`,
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
  const { state, rest, isDoubt } = headlineOf(report);
  const { items } = report;
  const title = escaped(report.title);
  const usual = STATE_COLOUR[withLanding(report).state];
  const colour = isDoubt && usual === 'green' ? 'yellow' : usual;
  const sections = sectionsOf(report).map((each) => `<h2>${each.title}</h2>${each.blocks.map(blockHtml).join('\n')}`);
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${STYLE}${items ? ITEM_STYLE : ''}</style>
<h1>${title}</h1><p${isDoubt ? ' class="warning"' : ''}><b style="color: var(--${colour})">${isDoubt ? '⚠ ' : ''}${state}</b> ${inline(rest)}</p>${items ? itemStrip(items) : ''}
<main><div>${sections.join('\n')}</div><div>${items ? itemMap(items) : metricChart(report) + costChart(report)}${timeline(report)}</div></main>
${diff(report)}</html>`;
}
