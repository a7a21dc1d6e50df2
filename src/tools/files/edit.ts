/** The `edit` tool: replaces a piece of text, and changes nothing else about the file. */
import * as z from 'zod';
import { ToolError } from '../../protocol/errors.js';
import type { Mask } from '../../text/mask.js';
import { defineTool } from '../tool.js';
import { changeFile, type Decide, DIFF_CHARACTERS, MAX_FILE_BYTES, MAX_FILE_SIZE, previewOf } from './change.js';
import { changedLines, diffOf } from './difference.js';
import { shown } from './errors.js';
import { replace } from './replace.js';
import { binaryRefusal, sniff } from './text.js';
import { unmasked } from './unmask.js';

const Arguments = z.object({
  path: z.string(),
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});

const replacing =
  ({ path, old_string, new_string, replace_all = false }: z.infer<typeof Arguments>, mask: Mask): Decide =>
  (before, news) => {
    if (!before) throw new ToolError(`${shown(path)} does not exist. Check the name, or create it with write.`);
    if (before.size > MAX_FILE_BYTES) {
      throw new ToolError(`${shown(path)} has ${before.size} bytes, over edit's limit of ${MAX_FILE_SIZE}. Use sed.`);
    }
    const format = sniff(before.bytes);
    if (!format) throw binaryRefusal(path, before.size);
    const from = unmasked(old_string, path, before.bytes, mask, false);
    const to = unmasked(new_string, path, before.bytes, mask, true);
    const request = { from, to, all: replace_all, maxBytes: MAX_FILE_BYTES };
    const outcome = replace(before.bytes, format, request);
    const withNews = (text: string): string => (news ? `${text}\n${news}` : text);
    if ('problem' in outcome) throw new ToolError(withNews(`${shown(path)} was not changed: ${outcome.problem}`));
    if (news && replace_all) throw new ToolError(`Not changed. ${news}\nRead the file before you use replace_all.`);
    const output = `Edited ${shown(path)}: ${outcome.account}${changedLines(before.bytes, outcome.bytes)}`;
    return { after: outcome.bytes, output: withNews(output), knowing: true };
  };

/**
 * Diffs `old_string` against `new_string`.
 * It is the preview when there is none against the file, as when the edit would be refused.
 */
function diffOfArguments({ old_string, new_string, replace_all }: z.infer<typeof Arguments>): string | undefined {
  const from = Buffer.from(`${old_string}\n`);
  const to = Buffer.from(`${new_string}\n`);
  const diff = diffOf(from, to, DIFF_CHARACTERS.proposed);
  return (
    diff &&
    `${diff}\n\\ Of ${replace_all ? 'every match' : 'the text that it names'}: it cannot be shown against the file`
  );
}

export const edit = defineTool({
  name: 'edit',
  description: 'Replace text in a file. old_string must match exactly once, unless replace_all. Omit line numbers.',
  schema: Arguments,
  kind: 'change',
  subject: ({ path }) => path,
  target: ({ path }) => path,
  preview: async (args, workspace, mask) =>
    (await previewOf(args.path, workspace, replacing(args, mask))) ?? diffOfArguments(args),
  run: (args, context) => changeFile(args.path, context, replacing(args, context.mask)),
});
