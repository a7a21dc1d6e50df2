/** The `give_up` tool. A model that has a named way to stop is far less likely to cheat. */
import * as z from 'zod';
import { clip } from '../../text/strings.js';
import { defineTool } from '../tool.js';

const LONGEST_REASON = 4000;

export const giveUp = defineTool({
  kind: 'alone',
  name: 'give_up',
  description:
    'Stop, because the goal cannot be met honestly without the person. They can answer, and the task goes on.',
  schema: z.object({
    reason: z.string().trim().min(1).describe('What is in the way, and what the person can do about it'),
  }),
  harmless: true,
  subject: ({ reason }) => reason,
  async run({ reason }) {
    const entries = [{ type: 'gave_up' as const, reason: clip(reason, LONGEST_REASON) }];
    return { status: 'success', output: 'The task stops here, and your reason is passed on.', entries };
  },
});
