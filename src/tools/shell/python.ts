import * as z from 'zod';
import { DEFAULT_TIMEOUT_S } from '../../protocol/actions.js';
import { defineTool } from '../tool.js';
import { timeout } from './bash.js';

export const python = defineTool({
  name: 'python',
  description:
    'Run Python 3 code in a fresh interpreter in the workspace (WORKSPACE holds its path). Print what you want to see. Only files last between calls.',
  schema: z.object({ code: z.string().min(1), timeout_s: timeout }),
  kind: 'command',
  subject: ({ code }) => code,
  run: ({ code, timeout_s }, { key, shell }) =>
    shell.run(key, { python: code }, { timeoutS: timeout_s ?? DEFAULT_TIMEOUT_S }),
});
