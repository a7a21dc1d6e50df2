/** Reads and writes a backlog as YAML. */
import { Document, isSeq, visit } from 'yaml';
import * as z from 'zod';
import { isFields } from '../../text/json.js';
import { SETTINGS } from '../settings.js';
import { command, listOf, Spelled, text, version, yesOrNo } from '../values.js';
import { type IsProse, openYaml, type YamlFile } from '../yaml.js';
import { type Entry, type Item, paragraphs, refuse } from './items.js';

const only = (message: string): { error: z.core.$ZodErrorMap } => ({
  error: ({ code }) => (code === 'unrecognized_keys' ? message : undefined),
});

const checks = listOf(command)
  .refine((given) => given.length <= SETTINGS.checks.most, `the limit is ${SETTINGS.checks.most} checks`)
  .optional();

const Fields = z.strictObject(
  {
    id: text.optional(),
    goal: text.optional(),
    check: checks,
    checks,
    model_check: checks,
    after: listOf(text, /\s*,\s*/).optional(),
    done: yesOrNo.optional(),
  },
  only('an item takes goal, id, check, after and done. If this line is a goal with ": " in it, put it in quotes'),
);

const isSingle = (value: unknown): boolean => !isFields(value) || value instanceof Spelled;

/** An item that has only a goal may be just that text. */
const Items = listOf(z.preprocess((value) => (isSingle(value) ? { goal: value } : value), Fields));

const Whole = z.strictObject(
  { version: version.optional(), title: text.optional(), goal: text.optional(), items: Items.optional() },
  only('a backlog takes items, title and goal. A check for every item is given with --check'),
);

const isProse: IsProse = (keys) => ['goal', 'title', 'items'].includes(keys.at(-1) ?? 'items');

/** A file may be a bare list, with no `items:` above it. */
const keysOfList = ({ document }: YamlFile): string[] => (isSeq(document.contents) ? [] : ['items']);

export function readYamlList(source: string, name: string): { goal?: string; entries: Entry[] } {
  const file = openYaml(source, name, isProse);
  const keys = keysOfList(file);
  const whole: z.infer<typeof Whole> = keys.length > 0 ? file.read(Whole) : { items: file.read(Items) };
  const entries = (whole.items ?? []).map((fields, index) => ({
    id: fields.id,
    goal: fields.goal ?? '',
    checks: [...(fields.check ?? []), ...(fields.checks ?? [])],
    modelChecks: fields.model_check,
    after: fields.after,
    isDone: fields.done,
    line: file.lineAt([...keys, index]),
    place: `${name}:${file.lineAt([...keys, index])}`,
    afterPlace: `${name}:${file.lineAt([...keys, index, 'after'])}`,
  }));
  return { goal: paragraphs(whole.title, whole.goal) || undefined, entries };
}

/** Writes YAML that is easy to edit, and that holds none of the traps that the reader refuses. */
export function asYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Pair(_, pair) {
      if (String(pair.key) === 'after' && isSeq(pair.value)) pair.value.flow = true;
    },
    Scalar(_, scalar) {
      const written = String(scalar.value);
      if (!written.includes('\n') && /[^ -~]/.test(written)) scalar.type = 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ lineWidth: 0, blockQuote: 'literal', flowCollectionPadding: false });
}

const oneOrMore = (values: string[]): string | string[] | undefined => (values.length > 1 ? values : values[0]);

export const fieldsOf = ({ id, goal, checks, modelChecks, after }: Item): object => ({
  id,
  goal,
  check: oneOrMore(checks),
  model_check: oneOrMore(modelChecks),
  after: after.length > 0 ? after : undefined,
});

/** Adds items to the text itself, since writing the document again would respell what the person typed. */
export function withItemsAdded(source: string, name: string, items: Item[]): string {
  const file = openYaml(source, name, isProse);
  const keys = keysOfList(file);
  const list = file.document.getIn(keys, true);
  if (!isSeq(list) || !list.range) refuse(`${name}:${file.lineAt(keys)}`, 'write the items as a list, to add to it');
  const [start, end] = list.range;
  const added = items.map(fieldsOf);
  if (list.flow) {
    const last = (list.items.at(-1) as { range: number[] } | undefined)?.range[1];
    const at = last ?? start + 1;
    return `${source.slice(0, at)}${last ? ', ' : ''}${JSON.stringify(added).slice(1, -1)}${source.slice(at)}`;
  }
  const indent = source.slice(source.lastIndexOf('\n', start) + 1, start);
  const lines = asYaml(added).replace(/[^\n]+/g, (line) => indent + line);
  const before = source.slice(0, end).replace(/\n? *$/, '\n');
  return before + lines + source.slice(before.length);
}
