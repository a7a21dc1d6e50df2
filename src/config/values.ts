/**
 * These are the schemas of single values, both as a program gives them and as people write them in a file or a
 * variable.
 */
import * as z from 'zod';
import { TASK_ID } from '../protocol/task.js';
import { parseQuantity } from '../protocol/units.js';
import { secondsIn } from '../text/duration.js';
import { countIn, dollarsIn, numberIn } from '../text/numbers.js';
import { patternProblem } from '../text/pattern.js';
import type { Kind, Setting, SettingName, Table } from './settings.js';

/** The longest goal or message, in characters. */
export const MAX_TEXT = 200_000;

export const words = z
  .string()
  .max(MAX_TEXT, `is longer than the limit of ${MAX_TEXT} characters; put it in a file and name that instead`)
  .refine((given) => given.trim() !== '', 'is empty')
  .refine((given) => !given.includes('\0'), 'holds a NUL character');

/**
 * A number or a boolean in a file, with its spelling. Only a schema knows whether `1.10` is a version or a price, and
 * whether `1.000` is one or a thousand.
 */
export class Spelled {
  private constructor(
    readonly value: number | boolean,
    readonly source: string,
  ) {}

  /** A value that is spelled in the usual way needs no record of that. */
  static of(value: number | boolean, source: string): Spelled | number | boolean {
    return String(value) === source ? value : new Spelled(value, source);
  }
}

/** Gives a number or a boolean as the text that was typed, and leaves any other value as it is. */
export function asTyped(value: unknown): unknown {
  if (value instanceof Spelled) return value.source;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
}

/** Gives the message for a value of the wrong type. Other faults keep their own. */
export const expecting = (what: string): { error: z.core.$ZodErrorMap } => ({
  error: ({ code, input }) => {
    if (code !== 'invalid_type') return undefined;
    return input === undefined ? 'it is missing' : `expected ${what}`;
  },
});

export const text = z.preprocess(asTyped, z.string(expecting('text')).trim());

/** YAML reads `[ -f done ]` as a list, whose one item is `-f done`. */
export const command = z.preprocess(
  asTyped,
  z
    .string('expected text; put a command that starts with [ or {, or has ": " in it, in quotes')
    .regex(/\S/, 'it is empty')
    .regex(/^(?!-)/, 'a command cannot start with "-"; put one that starts with [ in quotes'),
);

/** Takes a single value as a list of one, or of the parts between its `separator`s. */
export function listOf<Item>(item: z.ZodType<Item>, separator?: RegExp): z.ZodType<Item[]> {
  const listed = (value: unknown): unknown =>
    separator && typeof value === 'string' ? value.split(separator).filter(Boolean) : [value].flat();
  return z.preprocess(listed, z.array(item));
}

/** A path or a pattern may hold a comma, so `a, b` could be one item or two. */
export const texts = z
  .unknown()
  .refine(
    (value) => typeof value !== 'string' || !/,\s|\S\n\s*\S|^[^{]*,\S/.test(value),
    'write several values as [a, b], and one that has a comma as ["a, b"]',
  )
  .pipe(listOf(text));
export const names = listOf(text, /[\s,]+/);

function numeric(read: (written: string) => number, schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess((value) => {
    const written = asTyped(value);
    return typeof written === 'string' ? read(written) : written;
  }, schema);
}
const whole = z.number().int().positive();
const positive = z.number().positive();
const DECIMAL = z.number(expecting('number, like 0.5 or 1000, with a point for decimals and no comma'));
export const number = numeric(numberIn, DECIMAL);
export const count = numeric(countIn, z.int(expecting('number, like 200 or 20_000, with no decimals')).positive());
const dollars = numeric(dollarsIn, DECIMAL.positive());

/** No model costs less than this, but a price for one token does. With it, a limit on cost would never be reached. */
const LEAST_PRICE = 0.001;
export const price = numeric(
  dollarsIn,
  DECIMAL.nonnegative().refine(
    (given) => given === 0 || given >= LEAST_PRICE,
    'give the dollars for a million tokens, not for one',
  ),
);

/** Reads a duration as a number of units, which is also what a bare number is. */
function durationIn(unitS: number): z.ZodType<number> {
  const expected = 'expected a duration, like 90s, 30m or 8h';
  const read = (written: string): number => numberIn(written) || secondsIn(written.trim().replaceAll('_', '')) / unitS;
  return numeric(read, z.number(expected).positive(expected));
}
export const seconds = durationIn(1);
export const minutes = durationIn(60);

const quantity = z.union([
  z.number(),
  z.string().refine((given) => parseQuantity(given) !== undefined, 'expected a number, like 0, 12.5 or 200ms'),
]);

const pattern = words.superRefine((given, context) => {
  const message = patternProblem(given);
  if (message) context.addIssue({ code: 'custom', message });
});

export const yesOrNo = z.preprocess(asTyped, z.stringbool({ error: 'expected true or false' }));

export const version = number.refine((given) => given === 1, 'this dogged reads only version 1');

const ID = 'must be up to 100 letters, digits, ".", "_" or "-", and start with a letter or digit';

/** Each kind of setting has two schemas: one for an option, and one for a value that a person wrote. */
const KINDS = {
  text: [words, text],
  string: [z.string().max(MAX_TEXT), text],
  id: [z.string().regex(TASK_ID, ID), text],
  model: [z.union([z.boolean(), words]), z.union([yesOrNo, text])],
  count: [whole, count],
  quantity: [quantity, quantity],
  pattern: [pattern, pattern],
  dollars: [positive, dollars],
  duration: [positive, seconds],
  switch: [z.boolean(), yesOrNo],
  texts: [z.array(words), texts],
  names: [z.array(z.string()), names],
  issues: [z.array(z.union([z.string(), z.number()])), names],
  commaList: [z.array(z.string()), names],
} as const satisfies Record<Kind, [z.ZodType, z.ZodType]>;

type OfKind<Each> = Each extends Kind
  ? z.infer<(typeof KINDS)[Each][0]>
  : Each extends readonly (infer Choice)[]
    ? Choice
    : never;
export type ValueOf<Name extends SettingName> =
  OfKind<Table[Name]['kind']> | (Table[Name] extends { liftable: true } ? 'none' : never);

/** Also accepts one word. Unlike a union, this keeps the schema's own error message for any other wrong value. */
export function orWord<Word extends string, Value>(word: Word, schema: z.ZodType<Value>): z.ZodType<Word | Value> {
  const isWord = (value: unknown): boolean => typeof value === 'string' && value.trim().toLowerCase() === word;
  return z.preprocess((value) => (isWord(value) ? null : value), schema.nullable()).transform((value) => value ?? word);
}

export function optionSchema({ kind, least, most, liftable }: Setting): z.ZodType {
  const schema = typeof kind === 'string' ? KINDS[kind][0] : z.enum(kind);
  if (liftable) return orWord<'none', unknown>('none', schema);
  if (least && schema instanceof z.ZodNumber) return schema.min(least);
  if (most && schema instanceof z.ZodNumber) return schema.max(most, `must be at most ${most}`);
  return most && schema instanceof z.ZodArray ? schema.max(most) : schema;
}

export function writtenSchema({ kind, liftable }: Setting): z.ZodType {
  if (typeof kind !== 'string') return text.transform((name) => name.toLowerCase()).pipe(z.enum(kind));
  return liftable ? orWord<'none', unknown>('none', KINDS[kind][1]) : KINDS[kind][1];
}
