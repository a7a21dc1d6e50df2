/** Checks and converts the inputs of an action that a person runs by hand. */
import * as z from 'zod';
import type { TaskSettings } from '../../config/task-settings.js';
import { UsageError } from '../../protocol/errors.js';
import { type Personal, readActions } from './actions.js';

function parseAs(value: unknown, type: unknown): unknown {
  try {
    return typeof value === 'string' && type !== 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

export function manualRun(
  given: { name: string; inputs?: Record<string, unknown> },
  workspace: string,
  personal: Personal,
): NonNullable<TaskSettings['manual']> {
  const faults: string[] = [];
  const action = readActions(workspace, personal, (fault) => faults.push(fault)).find(
    ({ name }) => name === given.name,
  );
  const broken = faults.find((fault) => fault.includes(`/${given.name}.y`));
  if (!action) throw new UsageError(broken ?? `There is no action "${given.name}". See: dogged actions`);

  const { properties, required } = action.parameters;
  const inputs = Object.entries(given.inputs ?? {}).map(([name, value]) => {
    const schema = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!schema)
      throw new UsageError(
        `${action.name} has no input "${name}". Its inputs are: ${Object.keys(properties).join(', ') || 'none'}.`,
      );
    const { data, error } = z.fromJSONSchema(schema as never).safeParse(parseAs(value, schema.type));
    if (error) throw new UsageError(`The input ${name}: ${error.issues[0]?.message}.`);
    return [name, data] as const;
  });
  return {
    action: action.name,
    inputs: Object.fromEntries(inputs),
    missing: required.filter((name) => !inputs.some(([key]) => key === name)),
  };
}
