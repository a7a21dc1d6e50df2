import { join } from 'node:path';
import { fromConda } from '../test/support/conda.js';
import type { Machine } from '../test/support/machine.js';
import { fromNpm } from '../test/support/real-agents/programs.js';

const PI = { name: '@earendil-works/pi-coding-agent', version: '1.11.0', program: '.bin/pi' };

let installed: Promise<[string, string]> | undefined;

/** The start of pi's command line. It needs a newer Node than dogged does. Jobs that ask at once share one install. */
export function piCommand(): Promise<[string, string]> {
  installed ??= Promise.all([fromConda('nodejs=26', 'node'), fromNpm('pi', PI)]);
  return installed;
}

/** Writes pi's settings for an endpoint to the machine's folder `pi`, and gives the flags that choose it. */
export function piSettings(machine: Machine, url: string, model: { id: string; contextWindow?: number }): string[] {
  const compat = { supportsDeveloperRole: false, supportsReasoningEffort: false };
  const provider = { baseUrl: url, api: 'openai-completions', apiKey: 'none', compat, models: [model] };
  machine.write(join(machine.folder, 'pi/models.json'), JSON.stringify({ providers: { measured: provider } }));
  return ['--offline', '--provider', 'measured', '--model', model.id];
}
