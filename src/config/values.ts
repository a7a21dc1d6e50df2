/** Single values as people write them. */
import * as z from 'zod';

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
export const count = numeric(z.number().int().positive());
export const amount = numeric(z.number().positive());
export const price = numeric(z.number().nonnegative());

export const flag = z.union([z.boolean(), z.stringbool()], 'expected true or false');

export const version = z.literal([1, '1'], 'this dogged reads only version 1');
