/** Draws the report's charts as SVG. They hold only numbers and our own words, so nothing needs escaping. */

import { figure } from '../../protocol/rounds.js';
import type { Report } from '../report.js';
import { amount } from '../words/format.js';

const BOX = { width: 480, height: 150, left: 56, top: 8, floor: 128 };

type Point = [x: number, y: number];

interface Chart {
  title: string;
  /** What the x axis counts. */
  unit: string;
  line: Point[];
  dots?: { at: Point; colour: string }[];
  label(value: number): string;
}

function chartSvg({ title, unit, line, dots = [], label }: Chart): string {
  const { width, height, left, top, floor } = BOX;
  const values = line.map(([, y]) => y);
  const spread = Math.max(...values) - Math.min(...values);
  // A dot that is far from the line is drawn at the edge, so that one outlier does not flatten the rest.
  const near = dots
    .map(({ at: [, y] }) => y)
    .filter((y) => !spread || values.some((each) => Math.abs(each - y) <= spread / 2));
  const low = Math.min(...values, ...near);
  const high = Math.max(...values, ...near);
  const last = Math.max(1, line.at(-1)?.[0] ?? 1);
  const placed = ([x, y]: Point): string[] =>
    [
      left + (x / last) * (width - left - 4),
      floor - Math.max(0, Math.min(1, (y - low) / (high - low || 1))) * (floor - top),
    ].map((each) => each.toFixed(1));
  const circles = dots.map(
    ({ at, colour }) => `<circle cx="${placed(at)[0]}" cy="${placed(at)[1]}" r="2.2" fill="var(--${colour})"/>`,
  );
  return `<h2>${title}</h2><svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${title}">
<path d="M${left},${top}V${floor}H${width}" fill="none" stroke="var(--line)"/>
<polyline points="${line.map(placed).join(' ')}" fill="none" stroke="var(--cyan)" stroke-width="2"/>${circles.join('')}
<text x="${left - 6}" y="${top + 4}" text-anchor="end">${label(high)}</text><text x="${left - 6}" y="${floor}" text-anchor="end">${label(low)}</text>
<text x="${width}" y="${height - 6}" text-anchor="end">${unit} ${last}</text></svg>`;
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
