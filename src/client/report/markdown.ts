/**
 * Formats a report as the text of a pull request. What the person or the model wrote is escaped, so that it stays text.
 */
import type { Report } from '../report.js';
import type { Block, Point } from './blocks.js';
import { headlineOf, sectionsOf, titleOf } from './sections.js';

/**
 * A code span is left as it is. Elsewhere only what could be markup is escaped, since the text is also read unrendered.
 */
const MARKUP = /`[^`\n]+`|[\\`*[\]<~|]|&(?=#?\w+;)|(?<![a-z\d])_|_(?![a-z\d])|(?<=^ *)[#>+=-]|(?<=^ *\d+)[.)]/gim;

export const escaped = (text: string): string =>
  text.replace(MARKUP, (found) => (found.length > 1 ? found : `\\${found}`));

export function fenced(text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2) + 1);
  return `${fence}text\n${text}\n${fence}`;
}

function pointMarkdown({ text, notes = [], isDone, isDoubt }: Point): string {
  const box = isDone === undefined ? '' : isDone ? '[x] ' : '[ ] ';
  return `- ${box}${isDoubt ? '⚠ ' : ''}${[text, ...notes].map(escaped).join('\n  - ')}`;
}

function blockMarkdown(block: Block): string {
  switch (block.kind) {
    case 'text':
      return escaped(block.text);
    case 'quote':
      return escaped(block.text).replace(/^/gm, '> ');
    case 'output':
      return fenced(block.text);
    case 'list': {
      const { items, limit } = block;
      const more = items.length > limit ? [{ text: `and ${items.length - limit} more` }] : [];
      return [...items.slice(0, limit), ...more].map(pointMarkdown).join('\n');
    }
  }
}

export function asMarkdown(report: Report): string {
  const { state, rest } = headlineOf(report);
  const sections = sectionsOf(report).map(
    ({ title, blocks }) => `## ${title}\n${blocks.map(blockMarkdown).join('\n\n')}`,
  );
  return [`# ${escaped(titleOf(report))}\n**${state}** ${escaped(rest)}`.trim(), ...sections].join('\n\n');
}
