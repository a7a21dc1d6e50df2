/** This module parses YAML that people write, with errors that give the file and the line. */
import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  LineCounter,
  parseDocument,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import type * as z from 'zod';
import { messageOf, UsageError } from '../protocol/errors.js';
import { isFields } from '../text/json.js';
import { Spelled } from './values.js';

/** These keys hold prose or another program's data, so nothing under them is a command, a name or a pattern. */
const FREE_TEXT = ['description', 'with', 'default', 'body'];

type Keys = (string | number)[];
/** Says, from the keys above a value, whether it is prose. */
export type IsProse = (keys: string[]) => boolean;
const isUnderFreeText: IsProse = (keys) => keys.some((key) => FREE_TEXT.includes(key));
/** Gives what a single value is read as. The value's key is dropped if that is undefined. */
export type ReadValue = (value: unknown, keys: Keys) => unknown;

/** Replaces no-break spaces where YAML needs plain ones. Text that is copied from a web page often has them. */
const withPlainSpaces = (text: string): string =>
  text.replace(/^[ \u00a0]*(?:-\u00a0+)?(?:[\w.-]+:\u00a0+)?/gm, (start) => start.replaceAll('\u00a0', ' '));

/** Explains the slips for which the parser's own messages do not name the cause. */
function plainCause(line: string): string | undefined {
  if (line.startsWith('```')) return 'remove the ``` lines around the YAML';
  if (/^[ -]*\w+: +[^\s"'[{|>].*:(\s|$)/.test(line)) return 'put a value that has ": " in it in quotes';
  if (/^[ -]*(\w+: +)?[`@]/.test(line)) return 'put a value that starts with ` or @ in quotes';
  return /^ *\t/.test(line) ? 'Tabs are not allowed as indentation; use spaces' : undefined;
}

/** Says what is wrong with a value that is valid YAML, but that YAML does not read as it looks. */
function trapIn({ type, value, range, comment }: Scalar, text: string, isFreeText: boolean): string | undefined {
  if (type !== 'PLAIN' || !range) return undefined;
  const typed = text.slice(range[0], range[1]);
  const mayGoOn = value === null || /\s/.test(typed);
  if (mayGoOn && /^[^\s#]/.test(comment ?? '') && /^[ \t]*#/.test(text.slice(range[1], range[2])))
    return 'YAML drops what follows " #"; put the value in quotes, or a space after the # of a comment';
  if (isFreeText) return undefined;
  if (typed.includes('\n'))
    return 'YAML would join these lines into one; start each item with "- ", or write | to keep the lines or > to join them';
  const unquoted = typed.replace(/"[^"]*"|'[^']*'/g, '""');
  const isTypeset = /(^|[\s=])([“”„‘’«]|[–—]-?[a-z])/.test(unquoted);
  return isTypeset ? 'use straight quotes and plain hyphens, since curly quotes and dashes are only text' : undefined;
}

/** YAML reads `{ input: 0,5 }` as an input of 0 and a key named 5. This puts such a number together again, as text. */
function rejoinNumbers(map: YAMLMap, text: string): void {
  let last: unknown;
  map.items = map.items.filter(({ key, value }) => {
    const typed = isScalar(last) && isScalar(key) && value === null && text.slice(last.range?.[0], key.range?.[1]);
    const isRest = typed && /^[-$]?\d+(,\d+)+(\.\d+)?$/.test(typed);
    if (isRest) (last as Scalar).value = typed;
    else last = value;
    return !isRest;
  });
}

/** Refuses what YAML would misread, and keeps the spelling of each number. */
function inspect(
  document: Document,
  text: string,
  isProse: IsProse,
  refuse: (offset: number, message: string) => never,
): void {
  const offsetOf = (node: unknown): number => (isNode(node) && node.range?.[0]) || 0;
  visit(document, { Map: (_, map) => rejoinNumbers(map, text) });
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) refuse(offsetOf(alias), 'put a value that starts with * in quotes');
    },
    Pair(_, { key, value }) {
      // Only inside braces can a key have no colon.
      if (value === null)
        refuse(
          offsetOf(key),
          'inside { }, a comma ends a value and each key needs ": "; put text with a comma in quotes',
        );
    },
    Value(role, node, above) {
      if (node.tag?.startsWith('!')) refuse(offsetOf(node), 'put a value that starts with ! in quotes');
      if (!isScalar(node)) return;
      const { value, source = '' } = node;
      if (role === 'key') {
        if (typeof value === 'number') node.value = source;
        return;
      }
      const trap = trapIn(node, text, isProse(above.filter(isPair).map(({ key }) => String(key))));
      if (trap) refuse(offsetOf(node), trap);
      if (typeof value === 'number' || typeof value === 'boolean') node.value = Spelled.of(value, source);
      else if (typeof value === 'string' && node.type === 'PLAIN') node.value = value.replaceAll('\u00a0', ' ');
    },
  });
}

function offsetAt(document: Document, keys: PropertyKey[]): number {
  if (keys.length === 0) return 0;
  const parent = document.getIn(keys.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === String(keys.at(-1)))?.key
    : document.getIn(keys, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetAt(document, keys.slice(0, -1));
}

function withEachValue(value: unknown, keys: Keys, read: ReadValue): unknown {
  if (Array.isArray(value)) return value.map((item, index) => withEachValue(item, [...keys, index], read));
  if (!isFields(value) || value instanceof Spelled) return read(value, keys);
  const entries = Object.entries(value).map(([key, item]) => [key, withEachValue(item, [...keys, key], read)]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

export interface YamlFile {
  document: Document;
  /** Gives the line of a key, or of the nearest one above it that the file has. */
  lineAt(keys: PropertyKey[]): number;
  /** By default, a key with no value counts as absent. */
  read<Value>(schema: z.ZodType<Value>, read?: ReadValue): Value;
}

export function parseYaml<Value>(text: string, path: string, schema: z.ZodType<Value>, read?: ReadValue): Value {
  return openYaml(text, path).read(schema, read);
}

export function openYaml(text: string, path: string, isProse: IsProse = isUnderFreeText): YamlFile {
  const lineCounter = new LineCounter();
  const source = withPlainSpaces(text);
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true });
  const lineOf = (offset: number): number => lineCounter.linePos(offset).line || 1;
  function refuse(offset: number, message: string): never {
    throw new UsageError(`${path}:${lineOf(offset)}: ${message}`);
  }
  function refuseAt(keys: PropertyKey[], message: string): never {
    refuse(offsetAt(document, keys), keys.length > 0 ? `${keys.join('.')}: ${message}` : message);
  }
  const [syntax] = document.errors;
  if (syntax) refuse(syntax.pos[0], plainCause(text.split('\n')[lineOf(syntax.pos[0]) - 1] ?? '') ?? syntax.message);
  inspect(document, source, isProse, refuse);
  return {
    document,
    lineAt: (keys) => lineOf(offsetAt(document, keys)),
    read: (schema, read = (value) => value ?? undefined) => checkedValue(document, schema, read, refuseAt),
  };
}

function checkedValue<Value>(
  document: Document,
  schema: z.ZodType<Value>,
  read: ReadValue,
  refuseAt: (keys: PropertyKey[], message: string) => never,
): Value {
  let value: unknown;
  let reading: Keys = [];
  try {
    value = withEachValue(document.toJS() ?? {}, [], (each, keys) => {
      reading = keys;
      return read(each, keys);
    });
  } catch (error) {
    refuseAt(reading, messageOf(error));
  }
  const parsed = schema.safeParse(value);
  const issue = parsed.error?.issues[0];
  if (!issue) return parsed.data as Value;
  const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
  if (issue.code !== 'unrecognized_keys') refuseAt(issue.path, message.replace(/^Invalid input: /, ''));
  refuseAt(
    [...issue.path, ...issue.keys.slice(0, 1)],
    message.replace(/^Unrecognized key.*/s, 'there is no such setting'),
  );
}
