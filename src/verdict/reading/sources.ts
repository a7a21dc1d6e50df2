/** Finds the sources in a metric's command: the programs whose output goes to another one, and so is never seen. */
import { basename } from 'node:path';
import { type Command, forEachChild, type Pipeline, parse, type SyntaxNode } from 'unbash';
import { simpleCommands } from '../../text/shell.js';

export interface Source {
  /** These are its offsets in the command. */
  start: number;
  end: number;
  text: string;
  /** It writes to a pipe, to a substitution or to `file`. A counter that hides its own errors writes to the output. */
  into: 'pipe' | 'substitution' | 'file' | 'output';
  file?: string;
  /** Its errors go down the pipe too, by `|&`. */
  pipesErrors?: boolean;
  /** A later program counts what it prints. */
  isCounted: boolean;
  /** These are the offsets of the `/dev/null` to which it sends its errors. */
  silencer?: [start: number, end: number];
}

const COUNTS = /^(?:wc|[gm]?awk|jq|uniq)\b|^(?:git )?(?:[ef]?grep|rg|ag) (?:.* )?(?:-[A-Za-z]*c|--count)|^sed .*\$=/;
/** These would lose their effect in a subshell, or have nothing to tell. `date` is often a stopwatch. */
const UNWATCHED =
  /^(?:date|echo|printf|:|true|cd|pushd|popd|read|wait|exec|eval|source|\.|export|set|declare|command)$/;
/** The parser is slow on deep nesting, which no honest metric has. */
const MAX_SUBSTITUTIONS = 16;

const counts = (script: string): boolean => simpleCommands(script).some(({ words }) => COUNTS.test(words.join(' ')));

function silencerOf(node: SyntaxNode): Source['silencer'] {
  for (const each of node.type === 'Command' || node.type === 'Redirected' ? node.redirects : []) {
    if (each.type !== 'Redirect' || each.descriptor?.type !== 'FileDescriptor') continue;
    if (each.descriptor.value === 2 && each.target?.value === '/dev/null') return [each.target.pos, each.target.end];
  }
  return undefined;
}

/** Gives the plainly named file to which a command sends its output. */
function outputFileOf({ redirects }: Command): string | undefined {
  for (const each of redirects) {
    if (each.type !== 'Redirect' || !['>', '>|', '&>'].includes(each.operator)) continue;
    const isOutput = !each.descriptor || (each.descriptor.type === 'FileDescriptor' && each.descriptor.value === 1);
    const file = each.target?.text ?? '';
    if (isOutput && /^(?!\/dev\/)[\w./${}"-]+$/.test(file)) return file;
  }
  return undefined;
}

/**
 * Watching would add to a time that is being measured, and would change a job's `$!`.
 * In a here-document or in escaped backticks, the offsets may not be those of the command.
 */
function isLeftAlone(node: SyntaxNode): boolean {
  if (node.type === 'Pipeline') return node.prefixes.some(({ type }) => type === 'Time');
  if (node.type === 'Statement') return node.background === true;
  return node.type === 'HereDoc' || (node.type === 'Script' && node.source !== undefined);
}

export function sourcesIn(command: string): Source[] {
  if (command.split(/[$<>]\(/).length > MAX_SUBSTITUTIONS) return [];
  const script = parse(command);
  if (script.errors?.length) return [];
  const hasCounter = counts(command);
  const sources = new Map<SyntaxNode, Source>();
  const functions = new Set<string>();
  const add = (node: SyntaxNode, more: Pick<Source, 'into' | 'isCounted'> & Partial<Source>): void => {
    const source = { start: node.pos, end: node.end, text: command.slice(node.pos, node.end) };
    if (!sources.has(node)) sources.set(node, { ...source, silencer: silencerOf(node), ...more });
  };
  const isProgram = (node: SyntaxNode | undefined): node is Command => {
    const name = node?.type === 'Command' ? node.name?.value : undefined;
    return name !== undefined && !UNWATCHED.test(basename(name)) && !functions.has(name);
  };
  const addStages = ({ commands, operators }: Pipeline): void => {
    const lastCounter = commands.findLastIndex(({ pos, end }) => counts(command.slice(pos, end)));
    for (const [index, stage] of commands.slice(0, -1).entries())
      add(stage, { into: 'pipe', isCounted: index < lastCounter, pipesErrors: operators[index] === '|&' });
  };
  const visit = (node: SyntaxNode): void => {
    if (isLeftAlone(node)) return;
    if (node.type === 'Function') functions.add(node.name.value);
    if (node.type === 'Pipeline') addStages(node);
    if (hasCounter && (node.type === 'CommandExpansion' || node.type === 'ProcessSubstitution')) {
      const [only, ...more] = node.script?.source ? [] : (node.script?.commands ?? []);
      if (more.length === 0 && isProgram(only?.command)) add(only.command, { into: 'substitution', isCounted: true });
    }
    const file = hasCounter && isProgram(node) && outputFileOf(node);
    if (file) add(node, { into: 'file', file, isCounted: true });
    const isSilentCounter = isProgram(node) && silencerOf(node) && counts(command.slice(node.pos, node.end));
    if (isSilentCounter) add(node, { into: 'output', isCounted: true });
    forEachChild(node, visit);
  };
  visit(script);
  return [...sources.values()];
}
