/**
 * Rewrites a tool's schema for a provider that takes only part of JSON Schema. The rest moves into the descriptions.
 */
import { type Fields, isFields } from '../text/json.js';

const KEPT = ['type', 'required', 'minimum', 'maximum', 'minItems', 'maxItems'];
/** This matches, in a schema's JSON text, the keywords that such providers are known to refuse. */
export const WIDE = /"additionalProperties":[t{]|"type":"null"|"enum":\[[^"]|"(exclusiveM..imum|multipleOf|default)":/;

export function narrowSchema(given: unknown): Fields {
  const { description, properties, items, anyOf, enum: values, ...rest } = isFields(given) ? given : ({} as Fields);
  const choices = (Array.isArray(anyOf) ? anyOf : []).filter((choice) => !isFields(choice) || choice.type !== 'null');
  const isNullable = Array.isArray(anyOf) && choices.length < anyOf.length;
  const areStrings = Array.isArray(values) && values.every((value) => typeof value === 'string');
  const others = Object.entries({ ...rest, ...(!areStrings && { enum: values }) }).filter(
    ([key, value]) =>
      !KEPT.includes(key) && value !== undefined && !(key === 'additionalProperties' && value === false),
  );
  const only = choices.length === 1 ? narrowSchema(choices[0]) : {};
  const words = [
    description,
    only.description,
    isNullable && 'May be null.',
    others.length > 0 && `JSON Schema: ${JSON.stringify(Object.fromEntries(others))}`,
  ].filter(Boolean);
  return {
    ...only,
    ...Object.fromEntries(Object.entries(rest).filter(([key]) => KEPT.includes(key))),
    ...(choices.length > 1 && { anyOf: choices.map(narrowSchema) }),
    ...(areStrings && { enum: values }),
    ...(items !== undefined && { items: narrowSchema(items) }),
    ...(isFields(properties) && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, schema]) => [name, narrowSchema(schema)])),
    }),
    ...(words.length > 0 && { description: words.join(' ') }),
  };
}
