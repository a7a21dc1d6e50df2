/**
 * Writes a tree as Markdown. Every mark in the output is ours, so the result holds even where GitHub would have parsed
 * the input in another way. Only what could be markup is escaped, since the text is also read unrendered.
 */
import type { Inline, Item, Node, Style } from './tree.js';

const MARKS: Record<Style, string> = { strong: '**', em: '*', del: '~~' };

/** A bare address is escaped too, since GitHub's link would swallow the backslash or the backtick that follows it. */
const MARKUP = /[\\`*[\]<~|]|&(?=#?\w+;)|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\./gi;
const STARTS_BLOCK = /^(?:[>+=:-]|#(?!\d))|(?<=^\d+)[.)](?!\S)/gm;

/** GitHub's parser miscounts very long runs of backticks. */
const withShortRuns = (text: string): string => text.replace(/(`{20})`+/g, '$1');

const ticksAround = (text: string, least: number): string =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length + 1), least));

function codeSpan(code: string, isInCell: boolean): string {
  const line = withShortRuns(code).replaceAll('\n', ' ');
  const text = isInCell ? line.replace(/(\\?)\|/g, (_all, backslash) => (backslash ? '\\ \\|' : '\\|')) : line;
  const pad = /^[` ]|[` ]$/.test(text) ? ' ' : '';
  const ticks = ticksAround(text, 1);
  return ticks + pad + text + pad + ticks;
}

function pieceOf(inline: Inline, isInCell: boolean): string {
  switch (inline.type) {
    case 'text':
      return inline.text.replace(MARKUP, '\\$&');
    case 'code':
      return codeSpan(inline.text, isInCell);
    case 'link':
      return inline.text === inline.url ? `<${inline.url}>` : `[${inline.text.replace(MARKUP, '\\$&')}](${inline.url})`;
    default: {
      const inner = piecesOf(inline.content, isInCell);
      const mark = MARKS[inline.type];
      return inner.replace(inner.trim(), (words) => mark + words + mark);
    }
  }
}

function piecesOf(content: Inline[], isInCell: boolean): string {
  const pieces = content.map((each) => pieceOf(each, isInCell));
  // Two runs of backticks would become one, and an exclamation mark would make an image of a link.
  const clashes = (piece: string, next = ''): boolean => ['``', '!['].includes(piece.slice(-1) + next.slice(0, 1));
  return pieces.map((piece, at) => (clashes(piece, pieces[at + 1]) ? `${piece} ` : piece)).join('');
}

export const inlineMarkdown = (content: Inline[]): string =>
  piecesOf(content, false)
    .split('\n')
    .map((line) => line.trim())
    .join('\n')
    .trim()
    .replace(STARTS_BLOCK, '\\$&');

const inOneLine = (content: Inline[], isInCell: boolean): string =>
  piecesOf(content, isInCell).replaceAll('\n', ' ').trim();

function itemMarkdown({ isTicked, blocks }: Item, bullet: string): string {
  const hasBox = isTicked !== undefined && blocks[0]?.type === 'paragraph';
  const box = hasBox ? `[${isTicked ? 'x' : ' '}] ` : '';
  // Only a list that starts at one can follow a paragraph with no blank line.
  const parts = blocks.map((block, at) => {
    const isTight = block.type === 'list' && (block.start ?? 1) === 1 && blocks[at - 1]?.type === 'paragraph';
    return (at === 0 ? '' : isTight ? '\n' : '\n\n') + nodeMarkdown(block);
  });
  return bullet + box + parts.join('').replace(/\n(?!\n)/g, `\n${' '.repeat(bullet.length)}`);
}

function nodeMarkdown(node: Node): string {
  switch (node.type) {
    case 'paragraph':
      return inlineMarkdown(node.content);
    case 'heading':
      return `${'#'.repeat(node.depth)} ${inOneLine(node.content, false)}`;
    case 'fence': {
      const text = withShortRuns(node.text);
      const fence = ticksAround(text, 3);
      return `${fence}${node.language}\n${text}\n${fence}`;
    }
    case 'quote':
      return write(node.blocks).replace(/^(?=(.?))/gm, (_start, next) => (next ? '> ' : '>'));
    case 'list': {
      const { start, items } = node;
      return items.map((item, at) => itemMarkdown(item, start === undefined ? '- ' : `${start + at}. `)).join('\n');
    }
    case 'table': {
      const [head = [], ...rows] = node.rows.map((row) => row.map((cell) => inOneLine(cell, true)));
      return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
    }
  }
}

export const write = (nodes: Node[]): string => nodes.map(nodeMarkdown).join('\n\n');
