/** The cost of a turn against its number, as SVG. The scale is logarithmic, since the agents lie far apart. */
import { mean } from './measure.js';

const PLOT = { left: 50, right: 560, top: 30, bottom: 370 };
const MARKS_MS = [5, 10, 20, 50, 100, 200, 500, 1000];
const COLOURS = ['#c1121f', '#f77f00', '#8d99ae', '#2a9d8f', '#1b6b3a', '#1d4ed8', '#7b2cbf', '#222222', '#8a5a2b'];
/** Turns are averaged in groups of this many. */
const GROUP = 25;

const text = (x: number, y: number, anchor: string, words: unknown, fill = '#444'): string =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${fill}">${words}</text>`;

export function chart(lines: [name: string, gaps: number[]][], turns: number): string {
  const { left, right, top, bottom } = PLOT;
  const least = Math.min(...MARKS_MS);
  const most = Math.max(...MARKS_MS);
  const x = (turn: number): number => Math.round(left + ((right - left) * turn) / turns);
  const y = (ms: number): number =>
    Math.round(bottom - ((bottom - top) * Math.log(ms / least)) / Math.log(most / least));
  const grid = MARKS_MS.flatMap((ms) => [
    `<path d="M${left} ${y(ms)}H${right}" stroke="#e5e5e5"/>`,
    text(left - 8, y(ms) + 4, 'end', ms),
  ]);
  const ticks = [0, 1, 2, 3, 4, 5]
    .map((fifth) => (turns * fifth) / 5)
    .map((turn) => text(x(turn), bottom + 18, 'middle', turn));
  const drawn = lines.flatMap(([name, gaps], index) => {
    const colour = COLOURS[index % COLOURS.length];
    const ends = Array.from({ length: Math.floor(gaps.length / GROUP) }, (_, group) => (group + 1) * GROUP);
    const points = ends.map((end) => `${x(end - GROUP / 2)},${y(mean(gaps.slice(end - GROUP, end)))}`);
    return [
      `<polyline points="${points.join(' ')}" fill="none" stroke="${colour}" stroke-width="2"/>`,
      text(right + 16, top + 12 + index * 22, 'start', name, colour),
    ];
  });
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 790 415" font-family="sans-serif" font-size="13">',
    '<title>The cost of a turn against its number</title>',
    '<rect width="790" height="415" fill="white"/>',
    text(12, 16, 'start', 'ms a turn'),
    text((left + right) / 2, bottom + 38, 'middle', 'turn'),
    ...grid,
    ...ticks,
    ...drawn,
    '</svg>\n',
  ].join('\n');
}
