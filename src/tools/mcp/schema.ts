/**
 * One tool with an odd name or schema gets a whole request refused, so each is put in the form that
 * all providers take.
 */
import { createHash } from 'node:crypto';
import { type Fields, isFields } from '../../text/json.js';

const MAX_NAME = 64;
const MAX_DEPTH = 12;
const MAX_NODES = 2000;
const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object'];
const KEPT = ['description', 'default', 'minimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems'];

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A name that had to be changed, or is taken, ends in a hash of the real one, so no two are alike. */
export function safeName(server: string, tool: string, taken: ReadonlySet<string>): string {
  const wanted = `${server}__${tool}`;
  const safe = wanted.replace(/[^\w-]/g, '_').replace(/^(?![A-Za-z_])/, '_');
  if (safe === wanted && safe.length <= MAX_NAME && !taken.has(safe)) return safe;
  const hash = createHash('sha256').update(`${server}\0${tool}`).digest('hex').slice(0, 8);
  return `${safe.slice(0, MAX_NAME - 9)}_${hash}`;
}

/** The server validates the arguments, so a looser schema loses nothing. Throws if this is no schema of arguments. */
export function plainSchema(root: unknown): Fields {
  if (root !== undefined && !isFields(root)) throw new Error('its input schema is not an object');
  let nodes = 0;

  const lookUp = (ref: string): unknown =>
    ref
      .split('/')
      .slice(1)
      .reduce(
        (node: unknown, step) => (isFields(node) ? node[step.replaceAll('~1', '/').replaceAll('~0', '~')] : undefined),
        root,
      );

  const merge = (parts: Fields[], allApply: boolean): Fields => ({
    ...Object.assign({}, ...parts),
    properties: Object.assign({}, ...parts.map(({ properties }) => properties)),
    required: allApply ? parts.flatMap(({ required }) => listOf(required)) : [],
  });

  function plain(given: unknown, trail: string[]): Fields {
    if (++nodes > MAX_NODES) throw new Error('its input schema is too large');
    const { $ref, allOf, anyOf, oneOf, ...own } = isFields(given) ? given : ({} as Fields);
    const inner = (schema: unknown, step = ''): Fields => plain(schema, [...trail, step]);
    if (trail.length > MAX_DEPTH || (typeof $ref === 'string' && trail.includes($ref)))
      return { type: 'object', properties: {} };
    if (typeof $ref === 'string') return inner({ ...(lookUp($ref) as object), ...own }, $ref);
    if (listOf(allOf).length > 0) return inner(merge([...listOf(allOf).map((part) => inner(part)), own], true));

    const notes = Object.fromEntries(
      KEPT.flatMap((key) => (own[key] === undefined || own[key] === null ? [] : [[key, own[key]]])),
    );
    const choices = listOf(anyOf ?? oneOf).filter((choice) => !isFields(choice) || choice.type !== 'null');
    if (choices.length > 0 && !own.properties) {
      const all = choices.map((choice) => inner(choice));
      // The top of a tool's schema must be one object.
      return all.length === 1
        ? { ...all[0], ...notes }
        : trail.length === 0
          ? inner(merge(all, false))
          : { anyOf: all, ...notes };
    }

    const values = (own.const === undefined ? listOf(own.enum) : [own.const]).filter((value) => value !== null);
    const implied = own.properties || trail.length === 0 ? 'object' : own.items ? 'array' : typeof values[0];
    const type = [own.type, implied, 'string'].flat().find((each) => TYPES.includes(each as string));
    if (type === 'array') return { type, ...notes, items: inner(Array.isArray(own.items) ? own.items[0] : own.items) };
    if (type !== 'object')
      return { type, ...notes, ...(values.length > 0 && type === 'string' && { enum: values.map(String) }) };
    const properties = Object.entries(isFields(own.properties) ? own.properties : {});
    const required = [...new Set(listOf(own.required))].filter((name) => properties.some(([key]) => key === name));
    return {
      type,
      ...notes,
      properties: Object.fromEntries(properties.map(([key, value]) => [key, inner(value)])),
      ...(required.length > 0 && { required }),
    };
  }

  const schema = plain(root, []);
  if (schema.type !== 'object') throw new Error('its input schema does not describe an object');
  return schema;
}
