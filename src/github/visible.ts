/** Takes out of Markdown what GitHub does not show, so that the model reads nothing that a person could not have seen. */
import { Lexer, type Token } from 'marked';
import { printable } from '../text/strings.js';

/** These take no room on a page. The joiners and selectors that emoji and some scripts need are kept, but not in runs. */
const INVISIBLE = /(?!\u200c|\u200d|\ufe0f)\p{Default_Ignorable_Code_Point}|(?:\u200c|\u200d|\ufe0f){3,}/gu;
/** A comment that is never closed hides all the rest. */
const COMMENT = /<!--[\s\S]*?(?:-->|$)|<(?:\?|![A-Za-z[])[^>]*>?/g;
const TAG = /<(\/?[a-z][\w-]*)(\s(?:[^<>"']|"[^"]*"|'[^']*')*)>/gi;
const ADDRESS = /\s(?:href|src)\s*=\s*("[^"\s]*"|'[^'\s]*'|[^\s"'>]+)/i;
const LABEL = String.raw`\[(?:[^\[\]]|\[[^\[\]]*\])*\]`;
const TITLE = String.raw`(?:"[^"]*"|'[^']*'|\([^()]*\))`;
const IMAGE = new RegExp(String.raw`!${LABEL}(?=[(\[])`, 'g');
const LINK_TITLE = new RegExp(String.raw`(\]\(\s*[^\s)]*)\s+${TITLE}\s*\)`, 'g');
/** People write comments as definitions that nothing uses, like `[//]: # (a remark)`. */
const DEFINITION = new RegExp(
  String.raw`^((?:[ >]|[-*+] |\d+[.)] )*)\[([^\[\]]{1,999})\]:\s*(<[^>\n]*>|\S+)(?:\s+${TITLE})?[ \t]*$`,
  'gm',
);

/** Gives each piece of code as it is written, in order. GitHub shows all that is in one. */
function codeIn(tokens: Token[]): string[] {
  return tokens.flatMap((token) => {
    if (token.type === 'code' || token.type === 'codespan') return token.raw.trim();
    if (token.type === 'list') return codeIn(token.items);
    if (token.type === 'table') return [...token.header, ...token.rows.flat()].flatMap(({ tokens }) => codeIn(tokens));
    return 'tokens' in token && token.type !== 'image' ? codeIn(token.tokens ?? []) : [];
  });
}

function shown(prose: string): string {
  const used = prose.toLowerCase().replace(DEFINITION, '');
  return prose
    .replace(COMMENT, '')
    .replace(TAG, (_, name, attributes) => `<${name}${ADDRESS.exec(attributes)?.[0] ?? ''}>`)
    .replace(IMAGE, '![image]')
    .replace(LINK_TITLE, '$1)')
    .replace(DEFINITION, (_, margin, label, address) =>
      used.includes(`[${label.toLowerCase()}]`) ? `${margin}[${label}]: ${address}` : margin,
    );
}

export function visibleText(markdown: string): string {
  const text = printable(markdown.replace(/\r\n?/g, '\n')).replace(INVISIBLE, '');
  // Each line of code stands aside as a number between two NULs, which the text no longer has.
  const lines = codeIn(new Lexer({ gfm: true }).lex(text)).flatMap((code) =>
    code.split('\n').map((line) => line.trim()),
  );
  let prose = '';
  let from = 0;
  for (const [index, line] of lines.entries()) {
    const at = line ? text.indexOf(line, from) : -1;
    if (at < 0) continue;
    prose += `${text.slice(from, at)}\0${index}\0`;
    from = at + line.length;
  }
  return shown(prose + text.slice(from))
    .replace(/\0(\d+)\0/g, (_, index) => lines[index] ?? '')
    .trim();
}
