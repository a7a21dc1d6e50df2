/**
 * Takes out of Markdown what GitHub does not show, so that the model reads nothing that a person could not have seen.
 * As on GitHub, the Markdown is read first, and the HTML that is left in it afterwards.
 */
import type { MarkedToken, Token, Tokens } from 'marked';
import { BoundedLexer } from '../text/markdown/tree.js';
import { printable } from '../text/strings.js';

/** These take no room on a page. The joiners and selectors that emoji and some scripts need are kept, but not in runs. */
const INVISIBLE = /(?!\u200c|\u200d|\ufe0f)\p{Default_Ignorable_Code_Point}|(?:\u200c|\u200d|\ufe0f){3,}/gu;
/** A comment or a tag that is never closed hides all the rest. */
const HTML =
  /<!--.*?(?:-->|$)|<(?:[?!]|\/[^a-z])[^>]*>?|<(\/?[a-z][^\s/>]*)((?:[^>=]+|=\s*(?:"[^"]*"?|'[^']*'?)?)*)>?/gis;
const ADDRESS = /\s(?:href|src)\s*=\s*(?:"[^"\s]*"|'[^'\s]*')/i;

/** A bracket that GitHub shows stands aside as a control character, which the text no longer has, while HTML is removed. */
const shown = (text: string): string => text.replaceAll('<', '\0').replaceAll('>', '\x01');
const restored = (text: string): string => text.replaceAll('\0', '<').replaceAll('\x01', '>');

/** Text that is too tangled to parse loses all that might be hidden, even in its code. */
const unparsed = (text: string): string =>
  text
    .replace(/!\[[^\]]*/g, '![image')
    .replace(/(\]\(\s*[^\s)]*)[^)]*/g, '$1')
    .replace(/\]:.*/g, ']:');

const addressOf = ({ href }: { href: string }): string => shown(href.replace(/\s.*/s, ''));

const indented = (text: string, first: string, rest: string): string =>
  first + text.trimEnd().replaceAll('\n', `\n${rest}`);

function table({ header, rows }: Tokens.Table): string {
  const lines = [header, ...rows].map((cells) => cells.map(({ tokens }) => written(tokens)));
  return lines
    .toSpliced(1, 0, Array(header.length).fill('-'))
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

function item({ raw, task, checked, tokens }: Tokens.ListItem): string {
  const bullet = `${/\S+/.exec(raw)?.[0]} `;
  const box = task ? `[${checked ? 'x' : ' '}] ` : '';
  return indented(written(tokens), bullet + box, ' '.repeat(bullet.length));
}

/** This leaves out an image's words, a link's title and definition, a table's spare cells, and all but a code block's language. */
function withoutEnding(token: MarkedToken): string {
  switch (token.type) {
    case 'code':
      return shown(token.lang ? token.raw.replace(/^(\s*[`~]+ *\S{0,20}).*/, '$1') : token.raw);
    case 'html':
      return token.raw;
    case 'text':
      if (token.tokens) return written(token.tokens);
      // The lexer says whether a text is escaped only if it has parsed it.
      return token.escaped === undefined ? unparsed(token.raw) : shown(token.raw);
    case 'image':
      return `![image](${addressOf(token)})`;
    case 'link':
      return token.raw.startsWith('[') ? `[${written(token.tokens)}](${addressOf(token)})` : shown(token.raw);
    case 'strong':
    case 'em':
    case 'del': {
      const mark = token.raw.charAt(0).repeat(token.type === 'em' ? 1 : 2);
      return mark + written(token.tokens) + mark;
    }
    case 'paragraph':
      return written(token.tokens);
    case 'heading':
      return `${'#'.repeat(token.depth)} ${written(token.tokens)}`;
    case 'blockquote':
      return indented(written(token.tokens), shown('> '), shown('> '));
    case 'list':
      return token.items.map(item).join('\n');
    case 'table':
      return table(token);
    default:
      return shown(token.raw);
  }
}

/** Each token keeps the line breaks that ended it. */
function written(tokens: Token[]): string {
  const withEnding = (token: MarkedToken): string => {
    const text = withoutEnding(token);
    const ending = token.raw.slice(token.raw.trimEnd().length);
    return ending.includes('\n') ? text.trimEnd() + ending : text;
  };
  return (tokens as MarkedToken[]).map(withEnding).join('');
}

function rewritten(text: string): string {
  try {
    return written(new BoundedLexer().lex(text));
  } catch (error) {
    if (error instanceof RangeError) return unparsed(text);
    throw error;
  }
}

export function visibleText(markdown: string): string {
  const text = printable(markdown.replace(/\r\n?/g, '\n')).replace(INVISIBLE, '');
  const tag = (_: string, name = '', attributes = ''): string =>
    name && `<${name}${ADDRESS.exec(attributes)?.[0] ?? ''}>`;
  return restored(rewritten(text).replace(HTML, tag)).trim();
}
