import { z } from 'zod';
import { defineTool } from './tool.js';

export const DEFAULT_TIMEOUT_S = 120;
export const timeout = z.number().positive().optional().describe(`Default ${DEFAULT_TIMEOUT_S}`);

export const bash = defineTool({
  name: 'bash',
  description:
    'Run a command in a fresh bash in the workspace, with no stdin. Returns its output and exit code. Raise timeout_s for long work.',
  schema: z.object({ command: z.string().min(1), timeout_s: timeout }),
  kind: 'command',
  subject: ({ command }) => command,
  run: ({ command, timeout_s }, { key, shell }) => shell.run(key, { bash: command }, timeout_s ?? DEFAULT_TIMEOUT_S),
});
