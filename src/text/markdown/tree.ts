/** Parses Markdown that nobody vouches for. The tree's types are the allow-list: all else becomes text, or is dropped. */
import { getDefaults, Lexer, type MarkedToken, type Token, Tokenizer, type Tokens, type TokensList } from 'marked';
import { visible, withoutClosing } from './inert.js';

export type Style = 'strong' | 'em' | 'del';

type Leaf = { type: 'text' | 'code'; text: string } | { type: 'link'; text: string; url: string };
export type Inline = Leaf | { type: Style; content: Inline[] };

export interface Item {
  isTicked?: boolean;
  blocks: Node[];
}

export type Node =
  | { type: 'paragraph'; content: Inline[] }
  | { type: 'heading'; depth: number; content: Inline[] }
  | { type: 'fence'; language: string; text: string }
  | { type: 'quote'; blocks: Node[] }
  | { type: 'list'; start?: number; items: Item[] }
  | { type: 'table'; rows: Inline[][][] };

/** GitHub draws or applies a block in some other languages, such as mermaid, math and suggestion. */
const LANGUAGES = new Set(
  `bash c c# c++ console cpp csharp css dart diff dockerfile elixir go graphql haskell html ini java javascript js json jsx
  kotlin lua makefile markdown md php powershell py python r rb ruby rust scala sh shell sql swift toml ts tsx typescript
  xml yaml yml zig`.split(/\s+/),
);

/** The parser's time can grow much faster than its input, so text past these limits is shown as it was typed. */
const MOST_MARKS = 400;
const MOST_REREAD = 200_000;
const MOST_NESTED = 8;

/** No escape keeps GitHub from acting on a mention, math, an alert or an emoji that is an image. Only code does. */
const ACTIVE =
  /((?:(?<![\w.+$-])[\w.+-]{1,64})?@[\w@./-]*[a-z\d]|\$(?!\d)[\w${}]*|\[![a-z]+\]|(?<![\w:]):[a-z][\w+-]*:(?![\w:]))/i;

const COMMENT = /^ {0,3}<!--.*?-->/s;
const TAG = /^<\/?[a-z][a-z\d]*(?:\s[^<>]*)?\/?>/i;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', nbsp: ' ' };

/** A tag is text, so that `List<T>` can be read. Only comments and line breaks are taken for HTML. */
class WithoutHtml extends Tokenizer {
  constructor(private readonly dropsTags: boolean) {
    super();
  }

  override html(source: string): Tokens.HTML | undefined {
    const [raw] = COMMENT.exec(source) ?? [];
    return raw ? { type: 'html', block: true, pre: false, raw, text: '' } : undefined;
  }

  override tag(source: string): Tokens.Tag | undefined {
    const [tag] = TAG.exec(source) ?? [];
    const isBreak = /^<br\b/i.test(tag ?? '');
    const raw = COMMENT.exec(source)?.[0] ?? ((isBreak || this.dropsTags) && tag);
    const text = isBreak ? '\n' : '';
    return raw ? { type: 'html', block: false, inLink: false, inRawBlock: false, raw, text } : undefined;
  }
}

export class BoundedLexer extends Lexer {
  private charactersRead = 0;

  override blockTokens(source: string, tokens: Token[] = [], isClipped?: boolean): TokensList {
    this.charactersRead += source.length;
    if (this.charactersRead > MOST_REREAD) throw new RangeError('The Markdown is too tangled.');
    return super.blockTokens(source, tokens, isClipped) as TokensList;
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if ((source.match(/[*_~[`]/g) ?? []).length <= MOST_MARKS) return super.inlineTokens(source, tokens);
    tokens.push({ type: 'text', raw: source, text: source });
    return tokens;
  }
}

export const wordsOf = (content: Inline[]): string =>
  content.map((each) => ('content' in each ? wordsOf(each.content) : each.text)).join('');

/** A link leads to the web, and hides neither an issue nor another address than the one that it shows. */
function linkOf(href: string, label: string): Inline[] {
  const url = URL.canParse(href) ? new URL(href) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return [{ type: 'text', text: label }];
  const address = url.href.replace(
    /[^\w:/?#@!$%+,.;=&~-]|&(?=#?\w+;)/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
  // GitHub shows an upload as a picture or a video.
  const isUpload = /\/assets\/[\w/-]{20}|\.(mp4|mov|webm)$/i.test(url.pathname);
  const bare: Leaf = isUpload ? { type: 'code', text: address } : { type: 'link', text: address, url: address };
  if (!label.trim() || [label, `http://${label}`].includes(href)) return [bare];
  const isHonest = !isUpload && !/\/(issues|pull)\/\d/.test(address) && !/\w\.[a-z]{2}|[#@$]|:\S/i.test(label);
  if (isHonest) return [{ type: 'link', text: label.replace(/\s+/g, ' '), url: address }];
  return [{ type: 'text', text: `${label} (` }, bare, { type: 'text', text: ')' }];
}

function inlineOf(token: MarkedToken, styles: Style[]): Inline[] {
  const inner = (tokens: Token[], within: Style[]): Inline[] =>
    (tokens as MarkedToken[]).flatMap((each) => inlineOf(each, within));
  switch (token.type) {
    case 'strong':
    case 'em':
    case 'del':
      if (styles.includes(token.type)) return inner(token.tokens, styles);
      return [{ type: token.type, content: inner(token.tokens, [...styles, token.type]) }];
    case 'codespan':
      return [{ type: 'code', text: token.text }];
    case 'link':
      return linkOf(token.href, token.raw.startsWith('[') ? wordsOf(inner(token.tokens, styles)) : token.text);
    case 'image':
      return [{ type: 'text', text: token.text ? `(image: ${token.text})` : '(image)' }];
    case 'br':
      return [{ type: 'text', text: '\n' }];
    case 'text':
      return [{ type: 'text', text: token.text.replace(/&(\w+);/g, (all, name) => entityOf(name) ?? all) }];
    default:
      return [{ type: 'text', text: 'text' in token ? token.text : token.raw }];
  }
}

const entityOf = (name: string): string | undefined => (Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : undefined);

/** Joins the texts that will be one on the page, and then makes code of whatever GitHub would act on in them. */
function settled(content: Inline[]): Inline[] {
  const joined: Inline[] = [];
  for (const each of content) {
    const last = joined.at(-1);
    const isBlank = each.type !== 'text' && !wordsOf([each]).trim();
    const next: Inline = isBlank ? { type: 'text', text: wordsOf([each]) } : each;
    if (next.type === 'text' && last?.type === 'text') last.text += next.text;
    else joined.push({ ...next });
  }
  return joined.flatMap((each): Inline | Inline[] => {
    if ('content' in each) return { ...each, content: settled(each.content) };
    if (each.type !== 'text') return each;
    return each.text
      .split(ACTIVE)
      .flatMap((text, at): Leaf[] => (text ? [{ type: at % 2 ? 'code' : 'text', text }] : []));
  });
}

const contentOf = (tokens: Token[]): Inline[] =>
  settled((tokens as MarkedToken[]).flatMap((each) => inlineOf(each, [])));

function nodesOf(tokens: Token[], depth: number): Node[] {
  return (tokens as MarkedToken[]).flatMap((token): Node[] => {
    if (depth > MOST_NESTED && token.raw.trim()) return [{ type: 'fence', language: 'text', text: token.raw.trim() }];
    switch (token.type) {
      case 'heading':
      case 'paragraph':
      case 'text': {
        const content = contentOf(token.tokens ?? [token]);
        if (!wordsOf(content).trim()) return [];
        return [
          token.type === 'heading' ? { type: 'heading', depth: token.depth, content } : { type: 'paragraph', content },
        ];
      }
      case 'code': {
        const [language = ''] = (token.lang ?? '').toLowerCase().split(/\s/);
        return [{ type: 'fence', language: LANGUAGES.has(language) ? language : 'text', text: token.text }];
      }
      case 'blockquote': {
        const blocks = nodesOf(token.tokens, depth + 1);
        return blocks.length > 0 ? [{ type: 'quote', blocks }] : [];
      }
      case 'list': {
        const items = token.items
          .map(({ checked, tokens }): Item => ({ isTicked: checked, blocks: nodesOf(tokens, depth + 1) }))
          .filter(({ blocks }) => blocks.length > 0);
        const start = token.ordered ? Number(token.start) % 1e6 : undefined;
        return items.length > 0 ? [{ type: 'list', start, items }] : [];
      }
      case 'table':
        return [
          {
            type: 'table',
            rows: [token.header, ...token.rows].map((row) => row.map(({ tokens }) => contentOf(tokens))),
          },
        ];
      default:
        return [];
    }
  });
}

/** Gives all that holds text, in the order of reading, with a line break after each block. */
function textsOf(parts: (Node | Inline)[]): { text: string }[] {
  return parts.flatMap((part) => {
    const ended = (inner: (Node | Inline)[]) => [...textsOf(inner), { text: '\n' }];
    switch (part.type) {
      case 'paragraph':
      case 'heading':
        return ended(part.content);
      case 'fence':
        return [part, { text: '\n' }];
      case 'quote':
        return textsOf(part.blocks);
      case 'list':
        return textsOf(part.items.flatMap(({ blocks }) => blocks));
      case 'table':
        return part.rows.flat().flatMap(ended);
      default:
        return 'content' in part ? textsOf(part.content) : [part];
    }
  });
}

/** Code is changed too, since a squash merge makes a commit's message of the pull request's text. */
function closingNothing<Part extends Node | Inline>(parts: Part[]): Part[] {
  const holders = textsOf(parts);
  const texts = withoutClosing(holders.map(({ text }) => text));
  for (const [at, holder] of holders.entries()) holder.text = texts[at] ?? '';
  return parts;
}

/** With `dropsTags`, HTML is taken for layout, and only the words in it are kept. */
export function parse(markdown: string, { dropsTags = false } = {}): Node[] {
  const text = visible(markdown);
  const lexer = new BoundedLexer({ ...getDefaults(), tokenizer: new WithoutHtml(dropsTags) });
  try {
    return closingNothing(nodesOf(lexer.lex(text), 0));
  } catch {
    return closingNothing([{ type: 'fence', language: 'text', text }]);
  }
}

/** Reads plain text, in which only addresses and `code` in backticks are markup. */
export function parsePlain(text: string): Inline[] {
  const pieces = visible(text).split(/(`[^`\n]+`|\bhttps?:\/\/[^\s<>`"]*[\w/=])/);
  const content = pieces.flatMap((piece, at): Inline[] => {
    if (at % 2 === 0) return [{ type: 'text', text: piece }];
    return piece.startsWith('`') ? [{ type: 'code', text: piece.slice(1, -1) }] : linkOf(piece, piece);
  });
  return closingNothing(settled(content));
}
