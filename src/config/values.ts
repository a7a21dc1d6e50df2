/**
 * These are the schemas of single values, both as a program gives them and as people write them in a file or a
 * variable.
 */
import * as z from 'zod';
import { TASK_ID } from '../protocol/task.js';
import { parseQuantity } from '../protocol/units.js';
import { secondsIn } from '../text/duration.js';
import { patternProblem } from '../text/pattern.js';
import type { Kind, Setting, SettingName, Table } from './settings.js';

/** The longest goal or message, in characters. */
export const MAX_TEXT = 200_000;

export const words = z
  .string()
  .max(MAX_TEXT, `is longer than the limit of ${MAX_TEXT} characters; put it in a file and name that instead`)
  .refine((given) => given.trim() !== '', 'is empty')
  .refine((given) => !given.includes('\0'), 'holds a NUL character');

export const text = z
  .union([z.string(), z.number().transform(String)], {
    error: ({ input }) => (input === undefined ? 'it is missing' : 'expected text'),
  })
  .transform((value) => value.trim());

/** A number in quotes, or with `_` between its thousands, is still a number. */
const numeric = (schema: z.ZodNumber): z.ZodType<number> =>
  z.preprocess(
    (value) =>
      typeof value === 'string' && /^\s*[\d_]+(\.\d+)?\s*$/.test(value) ? Number(value.replaceAll('_', '')) : value,
    schema,
  );
const whole = z.number().int().positive();
const positive = z.number().positive();
export const count = numeric(whole);
export const amount = numeric(positive);
export const price = numeric(z.number().nonnegative());

const dollars = z.preprocess((value) => (typeof value === 'string' ? value.replace(/^\s*\$/, '') : value), amount);
const duration = z.preprocess(
  (value) => (typeof value === 'string' ? secondsIn(value.trim().replaceAll('_', '')) : value),
  z.number('expected a duration, like 90s, 30m or 8h').positive('expected a duration, like 90s, 30m or 8h'),
);

const quantity = z.union([
  z.number(),
  z.string().refine((given) => parseQuantity(given) !== undefined, 'expected a number, like 0, 12.5 or 200ms'),
]);

const pattern = words.superRefine((given, context) => {
  const message = patternProblem(given);
  if (message) context.addIssue({ code: 'custom', message });
});

export const yesOrNo = z.union([z.boolean(), z.stringbool()], 'expected true or false');

export const version = z.literal([1, '1'], 'this dogged reads only version 1');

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
  duration: [positive, duration],
  switch: [z.boolean(), yesOrNo],
  texts: [z.array(words), z.array(text)],
  names: [z.array(z.string()), z.array(text)],
  commaList: [z.array(z.string()), z.array(text)],
} as const satisfies Record<Kind, [z.ZodType, z.ZodType]>;

type OfKind<Each> = Each extends Kind
  ? z.infer<(typeof KINDS)[Each][0]>
  : Each extends readonly (infer Choice)[]
    ? Choice
    : never;
export type ValueOf<Name extends SettingName> =
  OfKind<Table[Name]['kind']> | (Table[Name] extends { liftable: true } ? 'none' : never);

export const isNone = (value: unknown): boolean => typeof value === 'string' && value.trim().toLowerCase() === 'none';

/** Also accepts `none`. Unlike a union, this keeps the schema's own error message for any other wrong value. */
const orNone = (schema: z.ZodType): z.ZodType =>
  z.preprocess((value) => (isNone(value) ? null : value), schema.nullable()).transform((value) => value ?? 'none');

export function optionSchema({ kind, least, most, liftable }: Setting): z.ZodType {
  const schema = typeof kind === 'string' ? KINDS[kind][0] : z.enum(kind);
  if (liftable) return orNone(schema);
  if (least && schema instanceof z.ZodNumber) return schema.min(least);
  if (most && schema instanceof z.ZodNumber) return schema.max(most, `must be at most ${most}`);
  return most && schema instanceof z.ZodArray ? schema.max(most) : schema;
}

export function writtenSchema({ kind, liftable }: Setting): z.ZodType {
  if (typeof kind !== 'string') return text.transform((name) => name.toLowerCase()).pipe(z.enum(kind));
  return liftable ? orNone(KINDS[kind][1]) : KINDS[kind][1];
}
