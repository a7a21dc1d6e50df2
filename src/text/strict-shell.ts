/** Makes a script that a person wrote stop at its first failing line. */
import { forEachChild, parse, type SyntaxNode } from 'unbash';

/** A chain that begins with a test, or that ends by leaving, is a short way to write `if`. */
const TESTS = /^(\[|test|grep|which|type|hash|command|false|\$.*)$/;
const EXITS = /^(exit|return|break|continue)$/;

const IF_FAILED = '; (exit $?)';
/** A command that was only cut off by its reader, as by `head`, ends with 141. `pipefail` would count that too. */
const IF_ANY_FAILED = `; (for s in "\${PIPESTATUS[@]}"; do ((s == 0 || s == 141)) || exit "$s"; done)`;

const nameOf = (node: SyntaxNode | undefined): string => (node?.type === 'Command' && node.name?.value) || '';
const isNegated = (node: SyntaxNode): boolean =>
  node.type === 'Pipeline' && node.prefixes.some(({ type }) => type === 'Negation');

function isTest(node: SyntaxNode | undefined): boolean {
  if (node?.type === 'Pipeline') return isNegated(node) || isTest(node.commands.at(-1));
  return node?.type === 'TestCommand' || node?.type === 'ArithmeticCommand' || TESTS.test(nameOf(node));
}

/** `systemctl status x | grep -q inactive` asks about the output, whatever the command's own exit code. */
function isQuietGrep(node: SyntaxNode | undefined): boolean {
  if (node?.type !== 'Command' || nameOf(node) !== 'grep') return false;
  return node.args.some((word) => word.type === 'Word' && /^(-[a-zA-Z]*q|--quiet$)/.test(word.value));
}

/** Gives what must follow a line whose failure `set -e` overlooks. */
function guardFor(line: SyntaxNode): string | undefined {
  if (isNegated(line)) return IF_FAILED;
  if (line.type === 'Pipeline') return isQuietGrep(line.commands.at(-1)) ? undefined : IF_ANY_FAILED;
  if (line.type !== 'AndOr' || line.operators.at(-1) !== '&&') return undefined;
  return isTest(line.commands[0]) || EXITS.test(nameOf(line.commands.at(-1))) ? undefined : IF_FAILED;
}

/** Every line keeps its number. A script may still say `set +e`, and one that reads `PIPESTATUS` sees to its own pipelines. */
export function stoppingAtFailure(script: string): string {
  const ownsPipelines = /\bPIPESTATUS\b|\bset \+o pipefail/.test(script);
  const guards: { at: number; guard: string }[] = [];
  const visit = (node: SyntaxNode): void => {
    const guard = node.type === 'Statement' && !node.background && guardFor(node.command);
    if (guard && !(ownsPipelines && guard === IF_ANY_FAILED)) guards.push({ at: node.command.end, guard });
    // A condition may fail, and what is inside a word is no line.
    const condition = 'clause' in node ? node.clause : undefined;
    if (node.type !== 'Word' && node.type !== 'Command')
      forEachChild(node, (child) => void (child === condition || visit(child)));
  };
  visit(parse(script));
  const guarded = guards
    .sort((a, b) => b.at - a.at)
    .reduce((text, { at, guard }) => text.slice(0, at) + guard + text.slice(at), script);
  const isOneCommand = guards.length === 0 && !/[;\n]/.test(script.trim());
  return isOneCommand ? script : `set -e; ${guarded}`;
}
