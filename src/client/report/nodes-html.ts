/** Writes a tree of allowed Markdown as HTML. */
import type { Inline, Item, Node } from '../../text/markdown/tree.js';
import { escaped } from './escape.js';

function inlineHtml(inline: Inline): string {
  switch (inline.type) {
    case 'text':
      return escaped(inline.text).replaceAll('\n', '<br>');
    case 'code':
      return `<code>${escaped(inline.text)}</code>`;
    case 'link':
      return `<a href="${escaped(inline.url)}" rel="noreferrer">${escaped(inline.text)}</a>`;
    default:
      return `<${inline.type}>${contentHtml(inline.content)}</${inline.type}>`;
  }
}

const contentHtml = (content: Inline[]): string => content.map(inlineHtml).join('');

export const boxOf = (isTicked: boolean | undefined): string => (isTicked === undefined ? '' : isTicked ? '✓ ' : '○ ');

function itemHtml({ isTicked, blocks }: Item): string {
  const [first, ...rest] = blocks;
  const inner = first?.type === 'paragraph' ? contentHtml(first.content) + nodesHtml(rest) : nodesHtml(blocks);
  return `<li>${boxOf(isTicked)}${inner}</li>`;
}

function nodeHtml(node: Node): string {
  switch (node.type) {
    case 'paragraph':
      return `<p>${contentHtml(node.content)}</p>`;
    case 'heading':
      return `<h${node.depth}>${contentHtml(node.content)}</h${node.depth}>`;
    case 'fence':
      return `<pre>${escaped(node.text)}</pre>`;
    case 'quote':
      return `<blockquote>${nodesHtml(node.blocks)}</blockquote>`;
    case 'list': {
      const items = node.items.map(itemHtml).join('');
      return node.start === undefined ? `<ul>${items}</ul>` : `<ol start="${node.start}">${items}</ol>`;
    }
    case 'table': {
      const cellHtml = (cell: Inline[], tag: string): string => `<${tag}>${contentHtml(cell)}</${tag}>`;
      const rows = node.rows.map(
        (row, at) => `<tr>${row.map((cell) => cellHtml(cell, at ? 'td' : 'th')).join('')}</tr>`,
      );
      return `<table>${rows.join('')}</table>`;
    }
  }
}

export const nodesHtml = (nodes: Node[]): string => nodes.map(nodeHtml).join('');
