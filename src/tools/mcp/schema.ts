/**
 * Puts MCP tools' names and schemas in a form that all providers accept.
 * One odd tool would get the whole request refused.
 */
import { createHash } from 'node:crypto';
import { type Fields, isFields } from '../../text/json.js';
import { oneLine } from '../../text/strings.js';

const MAX_NAME = 64;
const MAX_DEPTH = 24;
const MAX_NODES = 5000;
const SCALARS = ['string', 'number', 'boolean', 'null'];
const TYPES = [...SCALARS, 'integer', 'array', 'object'];
const NOTES = ['description', 'default'];
const NUMERIC = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];
const LIMITS: Record<string, string[]> = {
  string: ['minLength', 'maxLength'],
  number: NUMERIC,
  integer: NUMERIC,
  array: ['minItems', 'maxItems'],
};
/**
 * Each of these keywords is refused by some provider, or by a server that compiles schemas to a grammar.
 * So they are moved into the description.
 */
const UNSUPPORTED_KEYWORDS =
  `format pattern examples uniqueItems contains prefixItems minProperties maxProperties propertyNames
  dependentRequired not if then else`.split(/\s+/);
const MAX_NOTE_LENGTH = 500;

const FREE_OBJECT = { type: 'object', properties: {}, additionalProperties: true };
const FLAT = [...SCALARS.map((type) => ({ type })), FREE_OBJECT];
/** Accepts any value. `{}` means the same, but is refused for having no type. */
const ANYTHING = { anyOf: [...FLAT, { type: 'array', items: { anyOf: FLAT } }] };

const picked = (
  from: Fields,
  keys: string[],
  wanted = (value: unknown): boolean => value !== undefined && value !== null,
): Fields => Object.fromEntries(keys.flatMap((key) => (wanted(from[key]) ? [[key, from[key]]] : [])));

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : Number.isInteger(value) ? 'integer' : typeof value;
}

/** Makes one flat `anyOf` of the choices, without duplicates. */
function eitherOf(choices: Fields[]): Fields {
  const flat = choices.flatMap((choice) =>
    Object.keys(choice).join() === 'anyOf' ? (choice.anyOf as Fields[]) : choice,
  );
  const distinct = [...new Map(flat.map((choice) => [JSON.stringify(choice), choice])).values()];
  return distinct.length === 1 ? (distinct[0] as Fields) : { anyOf: distinct };
}

function withNote(schema: Fields, facts: Fields): Fields {
  if (Object.keys(facts).length === 0) return schema;
  const words = `JSON Schema: ${oneLine(JSON.stringify(facts), MAX_NOTE_LENGTH)}`;
  return { ...schema, description: schema.description ? `${schema.description} ${words}` : words };
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/**
 * Names a tool `SERVER__TOOL`.
 * If that has to be altered or is taken, a hash of the real name is added to keep it unique.
 */
export function safeName(server: string, tool: string, taken: ReadonlySet<string>): string {
  const wanted = `${server}__${tool}`;
  const safe = wanted.replace(/[^\w-]/g, '_').replace(/^(?![A-Za-z_])/, '_');
  if (safe === wanted && safe.length <= MAX_NAME && !taken.has(safe)) return safe;
  const hash = createHash('sha256').update(`${server}\0${tool}`).digest('hex').slice(0, 8);
  return `${safe.slice(0, MAX_NAME - 9)}_${hash}`;
}

/**
 * Rewrites a schema to have no references, and a type everywhere.
 * Every value that the server accepts stays valid. It throws if the schema does not describe an object of arguments.
 */
export function plainSchema(root: unknown): Fields {
  if (root !== undefined && !isFields(root)) throw new Error('its input schema is not an object');
  let nodes = 0;

  const findListing = (ref: string): unknown =>
    ref
      .split('/')
      .slice(1)
      .reduce(
        (node: unknown, step) => (isFields(node) ? node[step.replaceAll('~1', '/').replaceAll('~0', '~')] : undefined),
        root,
      );

  /** Inlines `$ref` and merges `allOf`. Where a schema refers to itself, the inner one accepts any object. */
  function resolved(given: unknown, trail: string[]): [schema: Fields, trail: string[]] {
    if (++nodes > MAX_NODES) throw new Error('its input schema is too large');
    const { $ref, allOf, ...own } = isFields(given) ? given : ({} as Fields);
    if (trail.length > MAX_DEPTH) return [picked(own, NOTES), trail];
    if (typeof $ref === 'string') {
      const target = findListing($ref);
      if (!trail.includes($ref))
        return resolved(
          { ...(target as object), allOf: listOf(allOf).concat(listOf(isFields(target) && target.allOf)), ...own },
          [...trail, $ref],
        );
      return [
        {
          ...picked(own, NOTES),
          ...(isFields(target) && (target.type === 'object' || target.properties) ? { type: 'object' } : {}),
        },
        trail,
      ];
    }
    const parts = listOf(allOf).map((part) => resolved(part, trail));
    const all = [...parts.map(([part]) => part), own];
    const properties = all.flatMap((part) => (isFields(part.properties) ? part.properties : []));
    const merged = properties.length > 0 && {
      properties: Object.assign({}, ...properties),
      required: all.flatMap(({ required }) => listOf(required)),
    };
    return [Object.assign({}, ...all, merged), [...trail, ...parts.flatMap(([, refs]) => refs.slice(trail.length))]];
  }

  function ofType(type: string, own: Fields, trail: string[]): Fields {
    const inner = (schema: unknown): Fields => simplify(schema, [...trail, '']);
    const limits = picked(own, LIMITS[type] ?? [], (value) => typeof value === 'number');
    if (type === 'array') {
      const items = [own.prefixItems, own.items].flat().filter(isFields);
      return { type, ...limits, items: items.length > 0 ? eitherOf(items.map(inner)) : ANYTHING };
    }
    if (type !== 'object') return { type, ...limits };
    const properties = Object.entries(isFields(own.properties) ? own.properties : {}).filter(
      ([, schema]) => schema !== false,
    );
    const required = [...new Set(listOf(own.required))].filter((name) => properties.some(([key]) => key === name));
    const values = [
      ...Object.values(isFields(own.patternProperties) ? own.patternProperties : {}),
      own.additionalProperties,
    ].filter((schema) => isFields(schema) && Object.keys(schema).length > 0);
    const isFree =
      own.additionalProperties || (own.additionalProperties !== false && properties.length === 0 && trail.includes(''));
    return {
      type,
      properties: Object.fromEntries(properties.map(([key, value]) => [key, inner(value)])),
      ...(required.length > 0 && { required }),
      ...(values.length > 0
        ? { additionalProperties: eitherOf(values.map(inner)) }
        : isFree && { additionalProperties: true }),
    };
  }

  function shapeOf({ anyOf, oneOf, nullable, ...own }: Fields, trail: string[]): Fields {
    if (nullable === true) return eitherOf([shapeOf({ ...own, anyOf, oneOf }, trail), { type: 'null' }]);
    const choices = listOf(anyOf ?? oneOf);
    const shared = Object.fromEntries(
      Object.entries(own).filter(([key]) => ![...NOTES, ...UNSUPPORTED_KEYWORDS].includes(key)),
    );
    if (choices.length > 0) return eitherOf(choices.map((choice) => simplify({ allOf: [shared, choice] }, trail)));
    const values = 'const' in own ? [own.const] : listOf(own.enum);
    const kinds = [...new Set(values.map(typeOf))];
    const enumOf = (type: string): Fields =>
      type === 'null'
        ? { type }
        : { ...ofType(type, own, trail), enum: values.filter((value) => typeOf(value) === type) };
    if (values.length > 0) return eitherOf(kinds.map(enumOf));
    const named = [own.type].flat().filter((type) => TYPES.includes(type as string)) as string[];
    const implied = own.properties || own.additionalProperties ? ['object'] : own.items ? ['array'] : [];
    const types = named.length > 0 ? named : implied;
    return types.length > 0 ? eitherOf(types.map((type) => ofType(type, own, trail))) : ANYTHING;
  }

  function simplify(given: unknown, before: string[]): Fields {
    const [own, trail] = resolved(given, before);
    const keys = isFields(own.patternProperties) && { keys: Object.keys(own.patternProperties) };
    return withNote(
      { ...shapeOf(own, trail), ...picked(own, NOTES) },
      { ...picked(own, UNSUPPORTED_KEYWORDS), ...keys },
    );
  }

  const { anyOf, ...schema } = simplify({ type: 'object', ...root }, []);
  const forms = anyOf ? (anyOf as Fields[]).filter(({ type }) => type === 'object') : [schema];
  if (forms[0]?.type !== 'object') throw new Error('its input schema does not describe an object');
  return anyOf ? asOneObject(forms, schema) : schema;
}

/**
 * The top of a tool's schema must be one object.
 * So it gets the arguments of every form, and a description of which go together.
 */
function asOneObject(forms: Fields[], notes: Fields): Fields {
  const all = forms.map(({ properties }) => properties as Record<string, Fields>);
  const names = [...new Set(all.flatMap((each) => Object.keys(each)))];
  const required = names.filter((name) => forms.every((form) => listOf(form.required).includes(name)));
  const properties = Object.fromEntries(
    names.map((name) => [name, eitherOf(all.flatMap((each): Fields[] => (each[name] ? [each[name]] : [])))]),
  );
  const anyOf = forms.map((form) => ({ required: listOf(form.required) }));
  return withNote(
    { ...notes, type: 'object', properties, ...(required.length > 0 && { required }) },
    forms.length > 1 ? { anyOf } : {},
  );
}
