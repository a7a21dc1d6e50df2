/** Draws the report's charts as SVG. They hold only numbers and our own words, so nothing needs escaping. */

import { figure } from '../../protocol/rounds.js';
import type { Report } from '../report.js';
import { amount } from '../words/format.js';

const BOX = { width: 480, height: 150, top: 12, floor: 128 };
/** A label's characters are at most this wide. */
const CHARACTER = 7;
/** Values that lie far from the line get a band of this height, so that one outlier does not flatten the rest. */
const BAND = 18;

type Point = [x: number, y: number];

interface Chart {
  title: string;
  /** What the x axis counts. */
  unit: string;
  line: Point[];
  dots?: { at: Point; colour: string }[];
  label(value: number): string;
}

/** Gives the values that have a label, from the lowest up, each with its height. The scale is linear between them. */
function scaleOf({ line, dots = [] }: Chart): Point[] {
  const { top, floor } = BOX;
  const values = line.map(([, y]) => y);
  const spread = Math.max(...values) - Math.min(...values);
  const all = [...values, ...dots.map(({ at: [, y] }) => y)];
  const near = all.filter((y) => !spread || values.some((each) => Math.abs(each - y) <= spread / 2));
  const lowest = Math.min(...all);
  const highest = Math.max(...all);
  const low = Math.min(...near);
  const high = Math.max(...near);
  const marks: (Point | false)[] = [
    lowest < low && [lowest, floor],
    [low, lowest < low ? floor - BAND : floor],
    high > low && [high, highest > high ? top + BAND : top],
    highest > high && [highest, top],
  ];
  return marks.filter((mark) => mark !== false);
}

function heightOn(scale: Point[], value: number): number {
  const at = scale.findIndex(([marked]) => marked >= value);
  const [to, upper] = scale[at] ?? [value, BOX.floor];
  const [from, lower] = scale[at - 1] ?? [to, upper];
  return to === from ? upper : lower + ((value - from) / (to - from)) * (upper - lower);
}

function chartSvg(chart: Chart): string {
  const { title, unit, line, dots = [], label } = chart;
  const { width, height, top, floor } = BOX;
  const scale = scaleOf(chart);
  const left = 10 + CHARACTER * Math.max(...scale.map(([value]) => label(value).length));
  const last = Math.max(1, line.at(-1)?.[0] ?? 1);
  const placed = ([x, y]: Point): string[] =>
    [left + (x / last) * (width - left - 4), heightOn(scale, y)].map((each) => each.toFixed(1));
  const circles = dots.map(
    ({ at, colour }) =>
      `<circle cx="${placed(at)[0]}" cy="${placed(at)[1]}" r="2.2" fill="var(--${colour})"><title>${unit} ${at[0]}: ${label(at[1])}</title></circle>`,
  );
  const marks = scale.map(
    ([value, y]) =>
      `<path d="M${left},${y}H${width}" stroke="var(--line)" stroke-dasharray="2 4"/><text x="${left - 6}" y="${y + 4}" text-anchor="end">${label(value)}</text>`,
  );
  return `<h2>${title}</h2><svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${title}">
<path d="M${left},${top}V${floor}H${width}" fill="none" stroke="var(--line)"/>${marks.join('')}
<polyline points="${line.map(placed).join(' ')}" fill="none" stroke="var(--cyan)" stroke-width="2"/>${circles.join('')}
<text x="${width - 2}" y="${height - 6}" text-anchor="end">${unit} ${last}</text></svg>`;
}

export function costChart({ spending, usage }: Report): string {
  if (spending.length === 0) return '';
  const isPriced = usage.cost !== undefined;
  return chartSvg({
    title: isPriced ? 'Cost so far' : 'Tokens so far',
    unit: 'turn',
    line: [[0, 0], ...spending.map(({ turn, tokens, cost = 0 }): Point => [turn, isPriced ? cost : tokens])],
    label: (value) => (isPriced && value > 0 ? `$${value.toFixed(value < 1 ? 3 : 2)}` : amount(value)),
  });
}

/** The line is the best value so far, and each dot is a round that was measured. */
export function metricChart({ metric, rounds }: Report): string {
  if (!metric || rounds.length === 0) return '';
  const line: Point[] = [[0, metric.start]];
  const dots: NonNullable<Chart['dots']> = [];
  for (const { round, outcome, value } of rounds) {
    const best = line.at(-1)?.[1] ?? metric.start;
    if (outcome === 'kept' && value !== undefined) line.push([round, best], [round, value]);
    if (value !== undefined)
      dots.push({ at: [round, value], colour: outcome === 'kept' ? 'green' : outcome === 'unproven' ? 'red' : 'dim' });
  }
  line.push([metric.rounds, line.at(-1)?.[1] ?? metric.start]);
  return chartSvg({ title: 'The metric', unit: 'round', line, dots, label: figure });
}
