/** Makes text that nobody vouches for safe to show as GitHub's Markdown. */
import { visible } from './inert.js';
import { closingNothing, type Node, parse, parsePlain } from './tree.js';
import { inlineMarkdown, write } from './write.js';

/** GitHub takes this many characters for a pull request's text or a comment. */
export const MAX_BODY = 65_536;
export const MAX_MARKDOWN = 20_000;

/** The two levels above this one are for dogged's own headings. */
const TOP_HEADING = 3;

/** Gives plain text, in which only `code` in backticks stays markup. */
export const escaped = (text: string): string => inlineMarkdown(parsePlain(text));

export const fenced = (text: string): string =>
  write(closingNothing([{ type: 'fence', language: 'text', text: visible(text) }]));

/** Puts every heading below dogged's own, and keeps their order of rank. */
export function demoted(nodes: Node[], by = TOP_HEADING - topOf(nodes)): Node[] {
  return nodes.map((node) => {
    if (node.type === 'heading') return { ...node, depth: Math.min(6, Math.max(TOP_HEADING, node.depth + by)) };
    if (node.type === 'quote') return { ...node, blocks: demoted(node.blocks, by) };
    if (node.type !== 'list') return node;
    return { ...node, items: node.items.map((item) => ({ ...item, blocks: demoted(item.blocks, by) })) };
  });
}

const topOf = (nodes: Node[]): number =>
  Math.min(TOP_HEADING, ...nodes.flatMap((node) => (node.type === 'heading' ? node.depth : [])));

/** Parses as much of the text as takes at most `limit` characters to write, and says so if that is not all. */
export function parseWithin(markdown: string, limit: number, options?: Parameters<typeof parse>[1]): Node[] {
  const notice: Node = { type: 'paragraph', content: [{ type: 'text', text: '(The rest is left out.)' }] };
  for (let length = Math.min(limit, MAX_MARKDOWN); length >= 1; length *= 0.7) {
    const isWhole = markdown.length <= length;
    const head = isWhole ? markdown : markdown.slice(0, length).replace(/\s\S{0,80}$/, '');
    const nodes = [...parse(head, options), ...(isWhole ? [] : [notice])];
    if (write(demoted(nodes)).length <= limit) return nodes;
  }
  return [];
}

/**
 * Keeps the text's paragraphs, lists, quotes, tables, code, emphasis and links to the web.
 * The result has no image, HTML, mention or closing keyword, and nothing in it reaches past its end.
 */
export const safeMarkdown = (markdown: string, limit = MAX_MARKDOWN): string =>
  write(demoted(parseWithin(markdown, limit)));
