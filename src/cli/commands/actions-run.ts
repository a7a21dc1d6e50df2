import { UsageError } from '../../protocol/errors.js';
import { connect } from '../connect.js';
import { type TaskFlags, taskOptions, type ViewFlags } from '../flags.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

function inputsFrom(words: string[]): Record<string, unknown> {
  const inputs: Record<string, unknown> = {};
  for (const word of words) {
    const [, name, value] = /^(\w+)=(.*)$/s.exec(word) ?? [];
    try {
      Object.assign(
        inputs,
        name ? { [name]: value } : word.trimStart().startsWith('{') ? JSON.parse(word) : JSON.parse(''),
      );
    } catch {
      throw new UsageError(`Give each input as NAME=VALUE, or all as a JSON object. This is neither: ${word}`);
    }
  }
  return inputs;
}

export async function actionsRun(
  name: string,
  words: string[],
  flags: TaskFlags & ViewFlags & { input?: string[]; about?: string },
): Promise<number> {
  const action = { name, inputs: inputsFrom([...words, ...(flags.input ?? [])]) };
  const goal = flags.about ?? `Run the action ${name}`;
  const interrupt = interruption();
  const task = await connect().start({ ...(await taskOptions(flags)), goal, action }, interrupt);
  return watch(task, { ...flags, owned: true, interrupt, after: 1, quiet: true });
}
