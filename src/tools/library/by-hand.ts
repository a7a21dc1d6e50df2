/** Checks and converts the inputs of an action that a person runs by hand. */
import type { TaskSettings } from '../../config/task-settings.js';
import { UsageError } from '../../protocol/errors.js';
import { type Personal, readActions } from './actions.js';
import { inputsFor } from './inputs.js';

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

  const inputs = inputsFor(action, given.inputs ?? {});
  const missing = action.parameters.required.filter((name) => !Object.hasOwn(inputs, name));
  return { action: action.name, inputs, missing };
}
