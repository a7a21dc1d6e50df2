/** Reads the values that people give an action's parameters: in `with`, as a default, or on the command line. */
import * as z from 'zod';
import { asTyped, number, Spelled, yesOrNo } from '../../config/values.js';
import { UsageError } from '../../protocol/errors.js';
import { asFields, isFields, parseJson } from '../../text/json.js';

/** Gives a value the type that its JSON Schema asks for, where it can be read as that. `1.10` stays so as a string. */
export function asDeclared(value: unknown, schema: unknown): unknown {
  const { type, items, properties } = asFields(schema);
  if (type === 'string') return asTyped(value);
  if (type === 'number' || type === 'integer') return number.safeParse(value).data ?? value;
  if (type === 'boolean') return yesOrNo.safeParse(value).data ?? value;
  if (value instanceof Spelled && type !== 'array') return value.value;
  const isJson = (type === 'array' || type === 'object') && typeof value === 'string' && /^\s*[[{]/.test(value);
  const given = isJson ? parseJson(value) : value;
  if (given === undefined) return value;
  if (type === 'array' || Array.isArray(given))
    return (Array.isArray(given) ? given : [given]).map((item) => asDeclared(item, items));
  if (!isFields(given)) return given;
  return Object.fromEntries(
    Object.entries(given).map(([key, item]) => [key, asDeclared(item, asFields(properties)[key])]),
  );
}

export const problemWith = (value: unknown, schema: object): string | undefined =>
  z.fromJSONSchema(schema as never).safeParse(value).error?.issues[0]?.message;

/** Gives the inputs as the action's parameters declare them, or throws for one that does not fit. */
export function inputsFor(
  { name, parameters: { properties } }: { name: string; parameters: { properties: Record<string, object> } },
  given: Record<string, unknown>,
): Record<string, unknown> {
  const inputs = Object.entries(given).map(([key, value]) => {
    const schema = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (!schema)
      throw new UsageError(
        `${name} has no input "${key}". Its inputs are: ${Object.keys(properties).join(', ') || 'none'}.`,
      );
    const input = asDeclared(value, schema);
    const problem = problemWith(input, schema);
    if (problem) throw new UsageError(`The input ${key}: ${problem}.`);
    return [key, input];
  });
  return Object.fromEntries(inputs);
}
