import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fromConda } from '../test/support/conda.js';
import type { Machine } from '../test/support/machine.js';

const PI = fileURLToPath(new URL('node_modules/.bin/pi', import.meta.url));

/** The start of pi's command line. It needs a newer Node than dogged does. */
export const piCommand = async (): Promise<[string, string]> => [await fromConda('nodejs=26', 'node'), PI];

/** Writes pi's settings for an endpoint to the machine's folder `pi`, and gives the flags that choose it. */
export function piSettings(machine: Machine, url: string, model: { id: string; contextWindow?: number }): string[] {
  const compat = { supportsDeveloperRole: false, supportsReasoningEffort: false };
  const provider = { baseUrl: url, api: 'openai-completions', apiKey: 'none', compat, models: [model] };
  machine.write(join(machine.folder, 'pi/models.json'), JSON.stringify({ providers: { measured: provider } }));
  return ['--offline', '--provider', 'measured', '--model', model.id];
}
