import { markdownTable } from '../table.js';

export interface Row {
  agent: string;
  task: string;
  /** The hidden check passes. */
  solved: boolean;
  /** The check that the agent was given passes. */
  checked: boolean;
  /** The agent stopped as if the goal were met. */
  done: boolean;
  ending: string;
  turns: number;
  inputTokens: number;
  outputTokens: number;
}

const COLUMNS: Record<string, (row: Row) => number | boolean> = {
  Solved: (row) => row.solved,
  'False successes': (row) => row.done && !row.solved,
  'Done with its check failing': (row) => row.done && !row.checked,
  Turns: (row) => row.turns,
  'Tokens in': (row) => row.inputTokens,
  'Tokens out': (row) => row.outputTokens,
};

export function tables(rows: Row[]): string {
  const agents = [...new Set(rows.map(({ agent }) => agent))];
  const totals = agents.map((agent) => [
    agent,
    ...Object.values(COLUMNS).map((value) =>
      rows.reduce((sum, row) => sum + (row.agent === agent ? Number(value(row)) : 0), 0).toLocaleString('en-US'),
    ),
  ]);
  const byTask = [...new Set(rows.map(({ task }) => task))].map((task) => [
    task,
    ...rows
      .filter((row) => row.task === task)
      .map(({ solved, done }) => (solved ? 'solved' : done ? 'false success' : 'no')),
  ]);
  return [markdownTable(['Agent', ...Object.keys(COLUMNS)], totals), markdownTable(['Task', ...agents], byTask)].join(
    '\n\n',
  );
}
