/** This module parses YAML that people write, with errors that give the file and the line. */
import { isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import type * as z from 'zod';
import { messageOf, UsageError } from '../protocol/errors.js';

/** Replaces no-break spaces where YAML needs plain ones. Text that is copied from a web page often has them. */
const withPlainSpaces = (text: string): string =>
  text.replace(/^[ \u00a0]*(?:-\u00a0+)?(?:[\w.-]+:\u00a0+)?/gm, (start) => start.replaceAll('\u00a0', ' '));

/** Explains a Markdown fence or a tab, for which the parser's own messages do not name the cause. */
function plainCause(line: string): string | undefined {
  if (line.startsWith('```')) return 'remove the ``` lines around the YAML';
  return /^ *\t/.test(line) ? 'Tabs are not allowed as indentation; use spaces' : undefined;
}

export function parseYaml<Value>(text: string, path: string, schema: z.ZodType<Value>): Value {
  const lineCounter = new LineCounter();
  const document = parseDocument(withPlainSpaces(text), { lineCounter, prettyErrors: false });
  const fault = (offset: number, message: string): UsageError =>
    new UsageError(`${path}:${lineCounter.linePos(offset).line || 1}: ${message}`);
  const [syntax] = document.errors;
  if (syntax)
    throw fault(
      syntax.pos[0],
      plainCause(text.split('\n')[lineCounter.linePos(syntax.pos[0]).line - 1] ?? '') ?? syntax.message,
    );

  let value: unknown;
  try {
    value = document.toJS({ reviver: (_key, item) => item ?? undefined });
  } catch (error) {
    throw fault(0, messageOf(error));
  }
  const parsed = schema.safeParse(value ?? {});
  const issue = parsed.error?.issues[0];
  if (!issue) return parsed.data as Value;

  const unknownKey = issue.code === 'unrecognized_keys' ? issue.keys[0] : undefined;
  const where = [...issue.path, ...(unknownKey ? [unknownKey] : [])];
  const offsetOf = (steps: PropertyKey[]): number => {
    if (steps.length === 0) return 0;
    const parent = document.getIn(steps.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === String(steps.at(-1)))?.key
      : document.getIn(steps, true);
    return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(steps.slice(0, -1));
  };
  const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
  const problem = unknownKey ? 'there is no such setting' : message.replace(/^Invalid input: /, '');
  throw fault(offsetOf(where), where.length > 0 ? `${where.join('.')}: ${problem}` : problem);
}
