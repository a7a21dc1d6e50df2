/** The `write` tool: a file's whole content, exactly as given, in UTF-8. */
import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { isSmallModel } from '../../config/model-size.js';
import { ToolError } from '../../protocol/errors.js';
import { counted } from '../../text/strings.js';
import { defineTool } from '../tool.js';
import { changeFile, previewOf } from './change.js';
import { shown } from './errors.js';
import { unmasked } from './unmask.js';

const SHOWN_BYTES = 1000;

/**
 * Shows the old content if a small file has lost most of it.
 * A small model that meant to change one line may have written only that line, and can then put back the rest.
 */
function lossWarning(before: Buffer | undefined, after: Buffer): string {
  const isLoss = before && before.length <= SHOWN_BYTES && after.length * 2 <= before.length;
  if (!isLoss || !isUtf8(before) || before.includes(0)) return '';
  const old = before.toString().trim();
  if (old.split('\n').length < 3) return '';
  return `\nMost of the file is gone. If the rest was meant to stay, write the whole file again. It held:\n${old}`;
}

export const write = defineTool({
  name: 'write',
  description:
    'Create a file, and its folders. An existing file loses all that it held: to change part of one, use edit.',
  schema: z.object({ path: z.string(), content: z.string() }),
  kind: 'change',
  subject: ({ path }) => path,
  target: ({ path }) => path,
  preview: ({ path, content }, workspace, mask) =>
    previewOf(path, workspace, (before) => ({
      after: Buffer.from(unmasked(content, path, before?.bytes, mask, true)),
      output: '',
    })),
  run: ({ path, content }, context) =>
    changeFile(path, context, (before, news) => {
      const after = Buffer.from(unmasked(content, path, before?.bytes, context.mask, true));
      if (news && !before?.bytes.equals(after))
        throw new ToolError(`Not written. ${news}\nUse edit, or read the file before you write it.`);
      const replaced = before ? `, replacing ${counted(before.size, 'byte')}` : '';
      const warning = isSmallModel(context.task.settings.endpoint) ? lossWarning(before?.bytes, after) : '';
      return {
        after,
        output: `Wrote ${counted(after.length, 'byte')} to ${shown(path)}${replaced}.${warning}`,
      };
    }),
});
