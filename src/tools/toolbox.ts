/** A `Toolbox` holds the tools on offer. It makes their schemas for the model, and parses the model's calls. */

import * as z from 'zod';
import type { ToolCall, ToolSpec } from '../protocol/conversation.js';
import { messageOf } from '../protocol/errors.js';
import { isFields, parseJson } from '../text/json.js';
import { oneLine } from '../text/strings.js';
import type { Call, Tool } from './tool.js';

/** Providers differ on these keywords, and models ignore them. Arguments are validated here in any case. */
const UNSENT = ['$schema', 'minLength', 'maxLength', 'minItems', 'maxItems', 'minimum', 'maximum', 'exclusiveMinimum'];

function specOf({ name, description, schema, parameters: given }: Tool): ToolSpec {
  if (given) return { name, description, parameters: given };
  const parameters = z.toJSONSchema(schema, {
    unrepresentable: 'any',
    io: 'input',
    override: ({ jsonSchema }) => {
      for (const keyword of [...UNSENT, 'additionalProperties']) delete jsonSchema[keyword];
    },
  });
  const { $schema, ...plain } = parameters;
  return { name, description, parameters: plain };
}

/**
 * Repairs models' common mistakes.
 * They write null for "not given", put numbers, booleans and whole lists in quotes, and give a bare item for a list of
 * one.
 */
function coerceArguments(args: unknown, issues: z.core.$ZodIssue[]): unknown {
  const coerced = structuredClone(args);
  for (const issue of issues) {
    const { path } = issue;
    const last = path.at(-1);
    if (issue.code !== 'invalid_type' || last === undefined) continue;
    type Node = Record<PropertyKey, unknown> | undefined;
    const parent = path.slice(0, -1).reduce((node: Node, step) => node?.[step] as Node, coerced as Node);
    const value = parent?.[last];
    if (parent && value === null) delete parent[last];
    else if (parent && issue.expected === 'array' && isFields(value)) parent[last] = [value];
    else if (parent && typeof value === 'string') parent[last] = parseJson(value) ?? value;
    else if (parent && issue.expected === 'string' && typeof value === 'number') parent[last] = `${value}`;
  }
  return coerced;
}

export function refused({ name, arguments: text }: ToolCall, problem: string): Call {
  return { name: oneLine(name, 64), subject: oneLine(text, 200), problem };
}

export function callWith(tool: Tool, args: unknown): Call {
  const { name } = tool;
  let parsed = tool.schema.safeParse(args);
  if (parsed.error) parsed = tool.schema.safeParse(coerceArguments(args, parsed.error.issues));
  if (!parsed.error) return { name, subject: oneLine(tool.subject(parsed.data), 200), tool, args: parsed.data };
  const faults = parsed.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join('.') || 'arguments'}: ${message}`);
  const expected = JSON.stringify(specOf(tool).parameters);
  return {
    name,
    subject: '',
    problem: `Not run: invalid arguments for ${name}. ${faults.join('; ')}. Its schema is ${expected}`,
  };
}

export class Toolbox {
  readonly specs: ToolSpec[];

  constructor(private readonly tools: Tool[]) {
    this.specs = tools.map(specOf);
  }

  has(name: string): boolean {
    return this.tools.some((tool) => tool.name === name);
  }

  /** `cut` says that the reply ended early. A truncated call is refused, never completed and run. */
  read(call: ToolCall, cut: boolean): Call {
    const tool = this.tools.find(({ name }) => name === call.name);
    if (!tool) {
      const known = this.tools.map(({ name }) => name).join(', ');
      return refused(call, `There is no tool "${oneLine(call.name, 80)}". The tools are: ${known}.`);
    }
    let args: unknown;
    try {
      args = JSON.parse(call.arguments);
    } catch (error) {
      const advice = cut ? 'They seem cut off by the output limit: write long content in parts.' : 'Send them again.';
      return refused(call, `Not run: the arguments are not valid JSON (${oneLine(messageOf(error), 120)}). ${advice}`);
    }
    const read = callWith(tool, typeof args === 'string' ? (parseJson(args) ?? args) : args);
    return 'problem' in read ? refused(call, read.problem) : read;
  }
}
