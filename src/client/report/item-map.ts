/** Draws a backlog's items and their order. The words are HTML, so that they wrap, and only the rails are SVG. */
import type { ItemRow } from '../../protocol/items.js';
import { hasLanded } from '../../protocol/tally.js';
import { oneLine } from '../../text/strings.js';
import { costInWords, costOf, ITEM_MARKS, isDoubtful, itemStateName, proofInWords, someIds } from '../words/items.js';
import { escaped, inline } from './escape.js';
import { type RailRow, railRows } from './rails.js';

/** A row's dot is `dot` pixels below its top. A rail's line runs on to `floor`, and the row cuts it off. */
const RAIL = { most: 8, gap: 9, margin: 7, dot: 14, floor: 2000 };
const RAIL_HUES = [240, 200, 290, 170, 325];
const GOAL_CHARS = 160;
/** More items than this get smaller squares. */
const MANY = 100;

export const ITEM_STYLE = `
.strip { display: flex; flex-wrap: wrap; gap: 3px; margin: .8em 0 0; --side: 16px } .strip.many { gap: 2px; --side: 8px }
.strip a { width: var(--side); height: var(--side); border-radius: 2px; background: currentColor }
.strip .skipped, .strip .waiting { background: none; box-shadow: inset 0 0 0 1px } .strip .flagged { background: linear-gradient(135deg, currentColor 55%, var(--yellow) 0) }
.map { list-style: none; margin: 0; padding: 0; max-height: 64em; overflow-y: auto }
.map li { position: relative; display: flex; gap: .8em; padding: 3px 0 3px var(--rails); line-height: 22px } .map li:target { background: var(--line) }
.map svg { position: absolute; top: 0; left: 0; width: var(--rails); height: 100% } .map path { fill: none; stroke-width: 1.5 }
.map circle { fill: currentColor; stroke: currentColor; stroke-width: 1.5 } .map .skipped circle, .map .waiting circle { fill: Canvas }
.map p { flex: 1; margin: 0; color: CanvasText } .map p > code:first-child { font-weight: bold; margin-right: .3em } .map small { color: var(--dim) } .map .skipped p, .map .waiting p { color: var(--dim) }
.map div { display: flex; gap: 0 .8em; align-items: start; font-size: 13px; white-space: nowrap }
.map .cost { min-width: var(--cost); text-align: right; color: var(--dim); background: linear-gradient(var(--cyan) 0 0) right bottom / var(--share) 2px no-repeat }
@media (max-width: 560px) { .map li { flex-direction: column; gap: 0 } .map div { justify-content: space-between } }`;

const anchorOf = ({ id }: ItemRow): string => `item-${escaped(id)}`;
const colourOf = ({ state }: ItemRow): string => `color:var(--${ITEM_MARKS[state][0]})`;
const outcomeOf = (item: ItemRow): string => (hasLanded(item) ? proofInWords(item) : itemStateName(item));

/** Gives a square for each item, which leads to its row. */
export function itemStrip(items: ItemRow[]): string {
  const squares = items.map(
    (item) =>
      `<a href="#${anchorOf(item)}" class="${isDoubtful(item) ? 'flagged' : item.state}" style="${colourOf(item)}" title="${escaped(item.id)}: ${outcomeOf(item)}" tabindex="-1"></a>`,
  );
  return `<div class="strip${items.length > MANY ? ' many' : ''}" aria-hidden="true">${squares.join('')}</div>`;
}

function railsSvg({ arriving, passing, leaving }: RailRow<ItemRow>, centre: number): string {
  const { gap, dot, floor } = RAIL;
  const x = (rail: number): number => centre - (rail && rail * gap + 3);
  // Each rail has a hue of its own, so that it can be followed across others. None is the hue of a state.
  const line = (rail: number, path: string): string =>
    `<path d="${path}" stroke="hsl(${RAIL_HUES[rail % RAIL_HUES.length]} 45% 58%)"/>`;
  const lines = [
    ...passing.map((rail) => line(rail, `M${x(rail)},0V${floor}`)),
    ...arriving.map((rail) => line(rail, `M${x(rail)},0Q${x(rail)},${dot - 2} ${centre},${dot}`)),
    leaving === undefined
      ? ''
      : line(leaving, `M${centre},${dot}Q${x(leaving)},${dot + 2} ${x(leaving)},${2 * dot}V${floor}`),
  ];
  return `<svg aria-hidden="true">${lines.join('')}<circle cx="${centre}" cy="${dot}" r="4"/></svg>`;
}

export function itemMap(items: ItemRow[]): string {
  const rows = railRows(items, RAIL.most);
  const rails = Math.max(0, ...rows.map(({ leaving = 0 }) => leaving));
  const centre = RAIL.margin + rails * RAIL.gap;
  const dearest = Math.max(...items.map(costOf)) || 1;
  const costWidth = Math.max(0, ...items.map(({ usage }) => costInWords(usage).length));
  const drawn = rows.map((row) => {
    const { item } = row;
    const after = item.after.length > 0 ? ` <small>after ${escaped(someIds(item.after))}</small>` : '';
    const share = Math.round((100 * costOf(item)) / dearest);
    return `<li id="${anchorOf(item)}" class="${item.state}" style="${colourOf(item)}">${railsSvg(row, centre)}
<p><code>${escaped(item.id)}</code> ${inline(oneLine(item.goal, GOAL_CHARS))}${after}</p>
<div><span${isDoubtful(item) ? ' class="doubt"' : ''}>${outcomeOf(item)}</span><span class="cost" style="--share:${share}%">${escaped(costInWords(item.usage))}</span></div></li>`;
  });
  return `<h2>The items and their order</h2><ol class="map" style="--rails:${centre + 2 * RAIL.margin}px;--cost:${costWidth}ch">${drawn.join('\n')}</ol>`;
}
