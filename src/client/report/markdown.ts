/** Formats a report as GitHub's Markdown. What the model wrote is rendered through an allow-list, and the rest is escaped. */
import { demoted, escaped, fenced, MAX_BODY, parseWithin, safeMarkdown } from '../../text/markdown/index.js';
import { safelyJoined } from '../../text/markdown/inert.js';
import { write } from '../../text/markdown/write.js';
import type { Report } from '../report.js';
import type { Block, Point, Section } from './blocks.js';
import { headlineOf, sectionsOf } from './sections.js';
import { inTemplate } from './template.js';

/** No block is cut to less than this, so a text of a few dozen blocks can always be made to fit. */
const LEAST_ROOM = 200;

const asLine = (text: string): string => escaped(text.replaceAll('\n', ' '));

function pointMarkdown({ text, notes = [], told, isDone, isDoubt }: Point): string {
  const box = isDone === undefined ? '' : isDone ? '[x] ' : '[ ] ';
  const line = `- ${box}${isDoubt ? '⚠ ' : ''}${[text, ...notes].map(asLine).join('\n  - ')}`;
  // As a quotation, the model's own list cannot run into ours.
  const quotation = safeMarkdown(told ?? '').replace(/^(?=(.?))/gm, (_start, next) => (next ? '  > ' : '  >'));
  return told ? `${line}\n${quotation}` : line;
}

function listMarkdown(items: Point[], limit: number, room: number): string {
  const lines: string[] = [];
  let left = room;
  for (const item of items.slice(0, limit)) {
    const line = pointMarkdown(item);
    left -= line.length;
    if (left < 0) break;
    lines.push(line);
  }
  const more = items.length > lines.length ? [`- and ${items.length - lines.length} more`] : [];
  return [...lines, ...more].join('\n');
}

function blockMarkdown(block: Block, room: number): string {
  switch (block.kind) {
    case 'text':
      return escaped(block.text.slice(0, room));
    case 'quote':
      return escaped(block.text.slice(0, room)).replace(/^/gm, '> ');
    case 'output':
      return fenced(block.text.slice(-room));
    case 'list':
      return listMarkdown(block.items, block.limit, room);
    case 'told': {
      const described = parseWithin(block.text, room);
      if (!block.form) return write(demoted(described));
      const template = parseWithin(block.form.template, room, { dropsTags: true });
      const tested = parseWithin(listMarkdown(block.form.tested, Infinity, room), room);
      return write(inTemplate(template, described, tested));
    }
  }
}

/** A template brings its own headings, and what follows it gets the section's. */
function sectionMarkdown({ title, blocks }: Section, room: number): string {
  const texts = blocks.map((block) => blockMarkdown(block, room)).filter(Boolean);
  const [first = '', ...rest] = texts;
  const isHeaded = blocks[0]?.kind === 'told' && blocks[0].form && /^##+ /.test(first);
  if (!isHeaded) return `## ${title}\n${texts.join('\n\n')}`;
  return rest.length > 0 ? `${first}\n\n## ${title}\n${rest.join('\n\n')}` : first;
}

/** Puts the sections below `top`. If that is longer than `limit`, the longest blocks are cut until it is not. */
export function markdownWithin(top: string, sections: Section[], limit: number): string {
  for (let room = limit; ; room = Math.floor(room * 0.7)) {
    const text = safelyJoined([top, ...sections.map((section) => sectionMarkdown(section, room))].join('\n\n'));
    if (text.length <= limit || room < LEAST_ROOM) return text;
  }
}

export function headlineMarkdown(report: Report): string {
  const { state, rest, isDoubt } = headlineOf(report);
  return `${isDoubt ? '⚠ ' : ''}**${state}** ${escaped(rest)}`.trim();
}

export function asMarkdown(report: Report): string {
  // Work that changed no file will not be a pull request.
  const sections = sectionsOf(report.files?.length === 0 ? { ...report, template: undefined } : report);
  return markdownWithin(`# ${asLine(report.title)}\n${headlineMarkdown(report)}`, sections, MAX_BODY);
}
