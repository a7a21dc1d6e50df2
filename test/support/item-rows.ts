/** Made-up backlogs of several shapes, for the views that show one. */
import type { Report } from '../../src/client.js';
import type { ItemRow } from '../../src/protocol/items.js';

export const costing = (cost: number) => ({ inputTokens: 9000, outputTokens: 1000, cachedTokens: 0, cost });

export function row(id: string, state: ItemRow['state'] = 'landed', more: Partial<ItemRow> = {}): ItemRow {
  const started = state !== 'waiting' && state !== 'skipped' && { task: `night.${id}`, usage: costing(0.25) };
  const landed = state === 'landed' && { proof: 'tested' as const, commit: 'abcdef0123' };
  return { id, goal: `Do ${id}`, after: [], state, returns: 0, ...started, ...landed, ...more };
}

const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);

/** Each gives the earlier items that the item `at` comes after. */
export const SHAPES: Record<string, (at: number, count: number) => number[]> = {
  flat: () => [],
  chain: (at) => (at > 0 ? [at - 1] : []),
  fan: (at, count) => (at === count - 1 ? upTo(at).slice(1) : at > 0 ? [0] : []),
  braid: (at) => (at >= 10 ? [at - 10] : []),
  tangle: (at) =>
    at % 4 > 0 ? [...new Set([(at * 7919) % 13, (at * 31) % 7].map((back) => Math.max(0, at - 1 - back)))] : [],
};

/** One item in eleven gives up, and holds up those after it. One in seven lands with a flag. */
export function shaped(shape: string, count: number): ItemRow[] {
  const rows: ItemRow[] = [];
  for (const at of upTo(count)) {
    const before = SHAPES[shape](at, count).map((each) => rows[each]);
    const own = { after: before.map(({ id }) => id), goal: `Move the handlers of module ${at} to the new router` };
    const usage = costing(0.1 + ((at * 37) % 90) / 100);
    const flags = at % 7 === 1 ? [{ kind: 'test_changed' as const, path: `test/m${at}.js`, detail: 'changed' }] : [];
    if (before.some(({ state }) => state !== 'landed')) rows.push(row(`m${at}`, 'skipped', own));
    else if (at % 11 === 9)
      rows.push(row(`m${at}`, 'blocked', { ...own, usage, reason: 'blocked', message: 'Which store?' }));
    else rows.push(row(`m${at}`, 'landed', { ...own, usage, flags }));
  }
  return rows;
}

export const reportWith = (items: ItemRow[], more: Partial<Report> = {}): Report => ({
  ...{
    id: 'night',
    state: 'guardrail',
    reason: 'items_left',
    goal: 'Work through tickets.md',
    model: 'scripted',
    parent: null,
  },
  ...{
    usage: { ...costing(3), totalTokens: 10_000 },
    turns: 40,
    workedSeconds: 600,
    createdAt: '2027-01-01T00:00:00Z',
  },
  ...{ plan: [], flags: [], doing: [], messages: [], attempts: [], failing: [], files: [], warnings: [], answer: '' },
  ...{ title: 'Work through tickets.md', description: '', followUps: [], subTasks: { count: 0, turns: 0 } },
  ...{ timeline: [], rounds: [], spending: [], hosts: { reached: [], refused: [] } },
  evidence: { checks: [{ command: 'npm test', before: { passed: false }, after: { passed: true } }], steps: [] },
  commit: { id: 'abcdef0123', branch: 'dogged/night', command: 'git merge dogged/night' },
  items,
  ...more,
});
