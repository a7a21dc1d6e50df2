/** Reads pytest-benchmark's table, whose columns can be chosen and whose unit is in its header. */
import { quantityAt } from '../../protocol/units.js';
import { type Candidate, literally } from './candidate.js';

const TABLE = /^Name \(time in (\S+)\)(.*)(?:\n.+)+/gm;
/** The first of these columns that the table has is the metric. */
const PREFERRED = ['Mean', 'Median', 'Min'];
const TIMES = new Set([...PREFERRED, 'Max', 'StdDev', 'IQR']);
/** Where benchmarks are compared, a ratio in brackets follows each figure. */
const CELL = /(?<!\S)\d\S*/g;

export interface Cell extends Candidate {
  column: string;
}

/** Gives every figure of every table, with the unit of its column. */
export function benchmarkCells(text: string): Cell[] {
  return [...text.matchAll(TABLE)].flatMap((table) => {
    const [, timeUnit, header = ''] = table;
    const columns = header.trim().split(/ {2,}/);
    return [...table[0].matchAll(/^(\S.*?) {2,}\d.*/gm)].flatMap((row) => {
      const [line, label = ''] = row;
      const cells = [...line.slice(label.length).matchAll(CELL)];
      if (cells.length !== columns.length) return [];
      return cells.map((cell, index): Cell => {
        const column = columns[index] ?? '';
        const rate = column.startsWith('OPS') ? (/\((.+)\)/.exec(column)?.[1] ?? 'ops/s') : undefined;
        const value = quantityAt(cell[0], 0)?.value ?? Number.NaN;
        const earlier = index > 0 ? `(?: +\\d\\S*(?: \\(\\S+\\))?){${index}}` : '';
        return {
          column,
          label,
          quantity: { value, unit: TIMES.has(column) ? timeUnit : rate },
          at: table.index + row.index + label.length + cell.index,
          patterns: () => [`^${literally(label)}${earlier} +(\\d\\S*)`],
        };
      });
    });
  });
}

export function benchmarkTimes(text: string): Candidate[] {
  const cells = benchmarkCells(text);
  const chosen = PREFERRED.find((name) => cells.some(({ column }) => column === name));
  return cells.filter(({ column }) => column === chosen);
}
