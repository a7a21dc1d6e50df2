/** The simple commands in a line of shell, read well enough to tell a command from a mention of one. */
import { basename } from 'node:path';

export interface SimpleCommand {
  /** From the program's name on. */
  words: string[];
  /** The targets of its redirections. */
  writes: string[];
}

const TOKEN =
  /((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\{[^}]*\}|[^\s;&|<>()`'"\\])+)|(<<-?(?!<)|<<<|&?>[>|]?&?|<|[;&|()`\n])|\S/gs;
/** Words after which the real command is still to come. */
const WRAPPERS = new Set(
  'if then else elif do while until ! { time nohup exec env nice xargs timeout setsid builtin command'.split(' '),
);
const SHELLS = new Set(['sh', 'bash', 'zsh', 'dash']);
const MAX_NESTING = 5;

const unquoted = (word: string): string =>
  word.replace(
    /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? (escaped === '\n' ? '' : (escaped ?? '')),
  );

function withoutWrappers(words: string[]): string[] {
  let wrapped = false;
  const start = words.findIndex((word, index) => {
    if (word === 'command' && /^-[vV]/.test(words[index + 1] ?? '')) return true;
    const skip = /^\w+=/.test(word) || WRAPPERS.has(basename(word)) || (wrapped && /^(-|\d)/.test(word));
    wrapped ||= WRAPPERS.has(basename(word));
    return !skip;
  });
  return start < 0 ? [] : [basename(words[start] ?? ''), ...words.slice(start + 1)];
}

export function simpleCommands(script: string, nesting = 0): SimpleCommand[] {
  const found: SimpleCommand[] = [];
  const nested = (text: string): void =>
    void (nesting < MAX_NESTING && found.push(...simpleCommands(text, nesting + 1)));
  let current: SimpleCommand = { words: [], writes: [] };
  let [operator, documents] = ['', [] as string[]];
  const finish = (): void => {
    const words = withoutWrappers(current.words);
    if (words.length + current.writes.length > 0) found.push({ words, writes: current.writes });
    const flag = words.findIndex((word) => /^-\w*c$/.test(word));
    if (SHELLS.has(words[0] ?? '') && flag > 0) nested(words[flag + 1] ?? '');
    if (words[0] === 'eval') nested(words.slice(1).join(' '));
    current = { words: [], writes: [] };
  };
  const tokens = new RegExp(TOKEN);
  const skipPast = (at: number): void => {
    tokens.lastIndex = at < 0 ? script.length : at;
  };
  for (let token = tokens.exec(script); token; token = tokens.exec(script)) {
    const [, word, symbol] = token;
    if (word?.startsWith('#')) skipPast(script.indexOf('\n', token.index));
    else if (word) {
      for (const [, inner, ticked] of word
        .replace(/'[^']*'|("(?:\\.|[^"\\])*")/gs, '$1')
        .matchAll(/(?<!\\)(?:\$\(([^()]*)\)|`([^`]*)`)/g))
        nested(inner ?? ticked ?? '');
      if (/^<<-?$/.test(operator)) documents.push(unquoted(word));
      else if (operator.includes('>')) current.writes.push(unquoted(word));
      else if (!operator && unquoted(word)) current.words.push(unquoted(word));
      operator = '';
    } else if (symbol && /[<>]/.test(symbol)) operator = symbol;
    else if (symbol) {
      finish();
      // The lines of a here-document are data.
      for (const end of symbol === '\n' ? documents.splice(0) : []) {
        const lines = script.slice(tokens.lastIndex).split('\n');
        const last = lines.findIndex((line) => line.trim() === end);
        skipPast(last < 0 ? -1 : tokens.lastIndex + lines.slice(0, last + 1).join('\n').length);
      }
    }
  }
  finish();
  return found;
}

/** `*` is any text. A pattern also matches a command that goes on with more words. */
export function matches(pattern: string, text: string): boolean {
  const parts = pattern
    .trim()
    .split('*')
    .map((part) => part.replace(/[^\w\s]/g, '\\$&').replace(/\s+/g, ' '));
  return new RegExp(`^${parts.join('.*')}( |$)`, 's').test(text.slice(0, 4000));
}
