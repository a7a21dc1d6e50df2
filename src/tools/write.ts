/** The `write` tool: a file's whole content, exactly as given, in UTF-8. */
import * as z from 'zod';
import { changeFile } from './file-change.js';
import { shown } from './file-errors.js';
import { counted } from './file-text.js';
import { defineTool } from './tool.js';

export const write = defineTool({
  name: 'write',
  description: 'Create a file or replace all of it. Makes folders.',
  schema: z.object({ path: z.string(), content: z.string() }),
  kind: 'change',
  subject: ({ path }) => path,
  target: ({ path }) => path,
  run: ({ path, content }, context) =>
    changeFile(path, context, (before) => {
      const after = Buffer.from(content);
      const replaced = before ? `, replacing ${counted(before.size, 'byte')}` : '';
      return { after, output: `Wrote ${counted(after.length, 'byte')} to ${shown(path)}${replaced}.` };
    }),
});
