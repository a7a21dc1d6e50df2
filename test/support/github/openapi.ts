/** Holds requests and replies to GitHub's published OpenAPI description, of which `extract.mjs` keeps the part that we use. */
import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { FIXTURE } from './extract.mjs';

/** OpenAPI 3.0 says `nullable` where JSON Schema wants another type. */
function asJsonSchema(_key: string, value) {
  if (value?.nullable !== true) return value;
  const { nullable, ...schema } = value;
  return { anyOf: [schema, { type: 'null' }] };
}

const PARTS = JSON.parse(readFileSync(FIXTURE, 'utf8'), asJsonSchema);
const resolved = (part) => (part?.$ref ? PARTS[part.$ref] : part);
const schemaNamed = (name: string) => ({ $ref: `#/components/schemas/${name}` });

const ajv = addFormats(new Ajv({ strict: false, logger: false, inlineRefs: false, code: { optimize: false } }));
const linked = (schema) => JSON.parse(JSON.stringify(schema).replaceAll('"#/components/schemas/', '"github:'));
for (const [ref, schema] of Object.entries(PARTS))
  if (ref.startsWith('#/components/schemas/')) ajv.addSchema(linked(schema), linked(ref), undefined, false);

const validators = new Map();

function faultsBy(schema, value, name: string): string[] {
  const key = JSON.stringify(schema);
  if (!validators.has(key)) validators.set(key, ajv.compile(linked(schema)));
  const validate = validators.get(key);
  return validate(value) ? [] : [ajv.errorsText(validate.errors, { dataVar: name })];
}

const OPERATIONS = Object.keys(PARTS)
  .filter((key) => /^[A-Z]+ \//.test(key))
  .map((key) => ({
    ...PARTS[key],
    // A ref is the one parameter that may have slashes in it.
    pattern: new RegExp(`^${key.replace(/\{ref\}$/, '(?<ref>.+)').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`),
    blanks: key.split('{').length,
  }))
  .sort((one, other) => one.blanks - other.blanks);

const jsonOf = (part) => resolved(part)?.content?.['application/json']?.schema;

function typed(text: string, { type }) {
  if (type === 'integer' && /^-?\d+$/.test(text)) return Number(text);
  return type === 'boolean' && /^(true|false)$/.test(text) ? text === 'true' : text;
}

/** Finds a request's operation and its parameters. A name that the description lacks is a fault, though GitHub would ignore it. */
export function readRequest(method: string, url: URL, body: unknown) {
  const line = `${method} ${url.pathname}`;
  const operation = OPERATIONS.find(({ pattern }) => pattern.test(line));
  if (!operation) return { parameters: {}, faults: ['there is no such operation'] };
  const inPath = Object.entries<string>(operation.pattern.exec(line).groups ?? {});
  const given = [...inPath.map(([name, text]) => [name, decodeURIComponent(text)]), ...url.searchParams];
  const parameters = {};
  const faults = given.flatMap(([name, text]) => {
    const known = operation.parameters?.map(resolved).find((each) => each.name === name);
    if (!known) return `there is no parameter ${name}`;
    parameters[name] = typed(text, resolved(known.schema));
    return faultsBy(known.schema, parameters[name], name);
  });
  const schema = jsonOf(operation.requestBody);
  if (schema) faults.push(...faultsBy({ ...schema, additionalProperties: false }, body, 'body'));
  else if (body !== undefined) faults.push('it takes no body');
  return { operation, parameters, faults };
}

/** GitHub's guides give these for every operation, and the description repeats them for only some. */
const isGeneral = (status: number) => [401, 403, 404, 429].includes(status) || status >= 500;

export function faultsOfReply(operation, status: number, body: unknown): string[] {
  const described = operation.responses[status];
  if (!described && !isGeneral(status)) return [`the status ${status} is not described`];
  const schema = described ? jsonOf(described) : schemaNamed('basic-error');
  return schema ? faultsBy(schema, body, 'reply') : [];
}

const BY_FORMAT = { uri: 'https://github.invalid/', 'date-time': '2020-01-01T00:00:00Z', email: 'a@github.invalid' };
const BY_TYPE = { string: '', integer: 1, number: 1, boolean: false, array: [] };

function completed(part, given) {
  const schema = resolved(part);
  const choices = schema.anyOf ?? schema.oneOf;
  if (given === null) return null;
  if (choices?.at(-1).type === 'null') return given === undefined ? null : completed(choices[0], given);
  if (choices) return completed(choices.find((each) => resolved(each).properties) ?? choices[0], given);
  if (Array.isArray(given)) return given.map((item) => completed(schema.items, item));
  if (!schema.properties) return given ?? schema.enum?.[0] ?? BY_FORMAT[schema.format] ?? BY_TYPE[schema.type] ?? {};
  const names = [...Object.keys(given ?? {}).filter((name) => given[name] !== undefined), ...(schema.required ?? [])];
  const field = (name: string) => {
    if (!schema.properties[name]) throw new Error(`GitHub's description has no field "${name}" there`);
    return [name, completed(schema.properties[name], given?.[name])];
  };
  return Object.fromEntries([...new Set(names)].map(field));
}

/** Adds the required fields that mean nothing to us, such as the forty links of a repository. It refuses an unknown field. */
export function wholeReply(operation, status: number, given: unknown) {
  const schema = status < 300 && jsonOf(operation.responses[status]);
  return schema ? completed(schema, given) : given;
}
