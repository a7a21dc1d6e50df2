/** Finds the simple commands in a shell script, so that running a command can be told from mentioning it. */
import { basename } from 'node:path';
import { forEachChild, parse, type SyntaxNode } from 'unbash';

export interface SimpleCommand {
  /** The program's name and its arguments, without any wrappers or assignments before them. */
  words: string[];
  /** All its words as they were written, with the wrappers and assignments. */
  written?: string[];
  /** The program, as it was written. */
  path: string;
  /** The files that its output is redirected to. */
  writes: string[];
  /** Its output is piped or substituted into another command. */
  isRead: boolean;
}

/** These programs run the command that follows them. Each has the letters of its options that take a value. */
const WRAPPERS = new Map(
  Object.entries({
    time: 'fo',
    nohup: '',
    exec: 'a',
    env: 'uC',
    nice: 'n',
    xargs: 'aEILnPsd',
    timeout: 'sk',
    setsid: '',
    stdbuf: 'ioe',
    builtin: '',
    command: '',
  }),
);
const SHELLS = new Set(['sh', 'bash', 'zsh', 'dash']);
const MAX_NESTING = 5;
const MAX_DEPTH = 16;

function withoutWrappers(words: string[]): string[] {
  let valued: string | undefined;
  const start = words.findIndex((word, index) => {
    if (word === 'command' && /^-[vV]/.test(words[index + 1] ?? '')) return true;
    const letter = /^-(\w)$/.exec(words[index - 1] ?? '')?.[1];
    if (valued !== undefined && (/^(-|\d)/.test(word) || (letter && valued.includes(letter)))) return false;
    valued = WRAPPERS.get(basename(word)) ?? valued;
    return !/^\w+=/.test(word) && !WRAPPERS.has(basename(word));
  });
  return start < 0 ? [] : words.slice(start);
}

/**
 * Blanks out substitutions that are nested too deeply. The parser reads each one again for every one around it, so a
 * model that is stuck repeating `$(` would stall the worker.
 */
function flattened(script: string): string {
  let depth = 0;
  const isTooDeep = (mark: string): boolean => (mark === ')' ? depth > 0 && depth-- > MAX_DEPTH : ++depth > MAX_DEPTH);
  return script.replace(/[$<>]\(|\)/g, (mark) => (isTooDeep(mark) ? ' ' : mark));
}

const isSubstitution = ({ type }: SyntaxNode): boolean => type === 'CommandExpansion' || type === 'ProcessSubstitution';

function writtenOf(node: SyntaxNode): string[] {
  if (node.type !== 'Command' || !node.name) return [];
  const given = [...node.prefix.filter((each) => each.type === 'Assignment'), node.name, ...node.args];
  return given.map((word) => (word.type === 'Word' ? word.value : word.text)).filter(Boolean);
}

export function simpleCommands(script: string, nesting = 0): SimpleCommand[] {
  const found: SimpleCommand[] = [];
  for (const nodes: [SyntaxNode, boolean][] = [[parse(flattened(script)), false]]; nodes.length > 0; ) {
    const [node, isRead] = nodes.pop() as [SyntaxNode, boolean];
    const isPiped = (child: SyntaxNode): boolean => node.type === 'Pipeline' && child !== node.commands.at(-1);
    forEachChild(node, (child) => nodes.push([child, isRead || isSubstitution(node) || isPiped(child)]));
    if (node.type !== 'Command' && node.type !== 'Redirected') continue;
    const writes = node.redirects.flatMap((each) =>
      each.type === 'Redirect' && each.operator.includes('>') ? (each.target?.value ?? []) : [],
    );
    const written = writtenOf(node);
    const [path = '', ...args] = withoutWrappers(written);
    const program = basename(path);
    const words = path ? [program, ...args] : [];
    const scriptOption = SHELLS.has(program) ? args.findIndex((arg) => /^-\w*c$/.test(arg)) : -1;
    const inner = program === 'eval' ? args.join(' ') : scriptOption >= 0 && args[scriptOption + 1];
    if (written.length + writes.length > 0) found.push({ words, written, path, writes, isRead });
    if (inner && nesting < MAX_NESTING) found.push(...simpleCommands(inner, nesting + 1));
  }
  return found;
}

/** In a pattern, `*` matches any text. A pattern also matches a command that goes on with more words. */
export function matches(pattern: string, text: string): boolean {
  const parts = pattern
    .trim()
    .split('*')
    .map((part) => part.replace(/[^\w\s]/g, '\\$&').replace(/\s+/g, ' '));
  return new RegExp(`^${parts.join('.*')}( |$)`, 's').test(text.slice(0, 4000));
}

/** Lists the words of each command that reads from a pipe. `isNested` is true inside a substitution. */
export function pipeReaders(script: string): { words: string[]; isNested: boolean }[] {
  const found: { words: string[]; isNested: boolean }[] = [];
  for (const nodes: [SyntaxNode, boolean][] = [[parse(flattened(script)), false]]; nodes.length > 0; ) {
    const [node, isNested] = nodes.pop() as [SyntaxNode, boolean];
    forEachChild(node, (child) => nodes.push([child, isNested || isSubstitution(node)]));
    for (const reader of node.type === 'Pipeline' ? node.commands.slice(1) : [])
      found.push({ words: withoutWrappers(writtenOf(reader)), isNested });
  }
  return found;
}
