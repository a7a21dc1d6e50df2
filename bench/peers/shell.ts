/** The one tool of the peers that bring none. */
import { execFile } from 'node:child_process';

export const SHELL = {
  name: 'bash',
  description: 'Run a shell command.',
  parameters: {
    type: 'object' as const,
    properties: { command: { type: 'string' } },
    required: ['command' as const],
    additionalProperties: false as const,
  },
};

export function bash({ command }: { command: string }): Promise<string> {
  return new Promise((resolve) => execFile('bash', ['-c', command], (_error, out, err) => resolve(out + err)));
}
