/** The lines that a terminal shows above and below a task's work. */
import type { Row } from '../client/words/evidence.js';
import type { Task } from '../client.js';
import type { Paint } from './output.js';

/** Gives a task's id and its link. The link gets a line of its own if it would otherwise wrap. */
export function heading({ id, uiUrl }: Pick<Task, 'id' | 'uiUrl'>): string {
  const parts = [`Task ${id}`, uiUrl].filter(Boolean);
  return parts.join(parts.join('  ').length > (process.stderr.columns || Infinity) ? '\n' : '  ');
}

export const evidenceLines = (rows: Row[], paint: Paint): string[] =>
  rows.map(([name, text, doubt]) => paint(doubt ? 'yellow' : 'dim', `  ${name.padEnd(12)}${text}`));
