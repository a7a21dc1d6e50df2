/** Makes text that nobody vouches for safe to show as GitHub's Markdown. */
import { visible, withoutClosing } from './inert.js';
import { type Inline, type Node, parse, parsePlain, wordsOf } from './tree.js';
import { inlineMarkdown, write } from './write.js';

/** GitHub takes this many characters for a pull request's text or a comment. */
export const MAX_BODY = 65_536;
export const MAX_MARKDOWN = 20_000;

/** The two levels above this one are for dogged's own headings. */
const TOP_HEADING = 3;

/** A heading with such words could be taken for dogged's verdict. */
const POSES =
  /\b(trust|proof|proved|verdict)\b|^\W*(success|flags|what (it cost|was asked|is left|landed|needs you))\W*$/i;

/** Gives plain text, in which only `code` in backticks stays markup. */
export const escaped = (text: string): string => inlineMarkdown(parsePlain(text));

/** Gives a block of code that has the text unchanged. It is for an editor, since GitHub may still act on it. */
export const verbatim = (text: string): string => write([{ type: 'fence', language: 'text', text }]);

export const fenced = (text: string): string => verbatim(withoutClosing([visible(text)]).join(''));

/** Puts every heading below dogged's own, in their order of rank, and says whose it is if that could be in doubt. */
export function demoted(nodes: Node[], by = TOP_HEADING - topOf(nodes)): Node[] {
  return nodes.map((node) => {
    if (node.type === 'heading') {
      const whose: Inline[] = POSES.test(wordsOf(node.content).normalize('NFKC'))
        ? [{ type: 'text', text: 'The model says: ' }]
        : [];
      return {
        ...node,
        depth: Math.min(6, Math.max(TOP_HEADING, node.depth + by)),
        content: [...whose, ...node.content],
      };
    }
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
