/** The `read` tool: one page of a text file and where the next one starts, or an image. */

import { isUtf8 } from 'node:buffer';
import type { FileHandle } from 'node:fs/promises';
import * as z from 'zod';
import { MAX_IMAGE_BYTES } from '../../protocol/conversation.js';
import { ToolError } from '../../protocol/errors.js';
import { counted, imageLabel, shellWord } from '../../text/strings.js';
import { defineTool } from '../tool.js';
import { shown, withToolErrors } from './errors.js';
import { paginate, readAt, skipLines } from './lines.js';
import { keyOfPointer, readMasked } from './masked.js';
import { binaryRefusal, type Encoding, SNIFF_BYTES, sniff, type TextFormat, unitOf } from './text.js';
import type { Workspace } from './workspace.js';

const DEFAULT_LINES = 2000;
const MAX_RESULT = 50_000;
/** This much of the result is reserved for the notes under the lines. */
const RESERVED_FOR_NOTES = 600;
/** Lines are counted and sought only this far, since a quick answer is then worth more than an exact one. */
const MAX_COUNT_BYTES = 64 * 2 ** 20;
const MAX_SEEK_BYTES = 2 * 2 ** 30;
/** The magic numbers of PNG, JPEG, GIF and WebP. */
const IMAGE_START = /^(89504e47|ffd8ff|47494638|52494646.{8}57454250)/;

export const read = defineTool({
  name: 'read',
  description: 'Read a text file as numbered lines, or look at an image.',
  schema: z.object({
    path: z.string(),
    // An offset of 0 is taken as 1, since models often count from 0 and can mean nothing else by it.
    offset: z.int().min(0).optional().describe('First line, from 1'),
    limit: z.int().min(1).optional().describe(`Lines, default ${DEFAULT_LINES}`),
  }),
  kind: 'read',
  subject: ({ path }) => path,
  async run({ path, offset, limit }, { task, workspace, files, signal, keepImage }) {
    const key = keyOfPointer(path);
    if (key) return readMasked(task.journal, key, { offset, limit });
    const file = await workspace.openToRead(path);
    try {
      const loggedPath = await workspace.loggedPathOf(path);
      // A failure to log the read is ignored, since reading must work on a full disk.
      if (loggedPath) await files.reading(loggedPath).catch(() => {});
      return await withToolErrors(path, async () => {
        const { size } = await file.stat();
        const head = await readAt(file, 0, SNIFF_BYTES);
        const format = sniff(head);
        if (format)
          return {
            status: 'success',
            output: await readPage(file, path, { ...format, size }, offset || 1, limit ?? DEFAULT_LINES, signal),
          };
        if (!IMAGE_START.test(head.toString('hex', 0, 12))) throw binaryRefusal(path, size);
        const image = keepImage(size > MAX_IMAGE_BYTES ? head : await readAt(file, 0, size), path, size);
        return { status: 'success', output: imageLabel(image), images: [image] };
      });
    } finally {
      await file.close();
    }
  },
});

/** Reads a page without logging the file as seen. It is for a reader that is not the task's model. */
export async function readText(
  workspace: Workspace,
  { path, offset, limit = DEFAULT_LINES }: z.infer<typeof read.schema>,
  signal: AbortSignal,
): Promise<string> {
  const file = await workspace.openToRead(path);
  return withToolErrors(path, async () => {
    const { size } = await file.stat();
    const format = sniff(await readAt(file, 0, SNIFF_BYTES));
    if (!format) throw binaryRefusal(path, size);
    return readPage(file, path, { ...format, size }, offset || 1, limit, signal);
  }).finally(() => file.close());
}

async function readPage(
  file: FileHandle,
  path: string,
  { encoding, bom, size }: TextFormat & { size: number },
  first: number,
  limit: number,
  signal: AbortSignal,
): Promise<string> {
  const start = await skipLines(file, encoding, { from: bom, lines: first - 1, maxBytes: MAX_SEEK_BYTES }, signal);
  if (!start) throw new ToolError(`Line ${first} is not in the first 2 GiB of ${shown(path)}. Use bash: tail or sed.`);
  const maxCharacters = MAX_RESULT - RESERVED_FOR_NOTES - shellWord(path).length;
  const window = await readAt(file, start.position, maxCharacters * unitOf(encoding));
  if (window.length === 0) {
    if (start.lines === 0) return '[The file is empty.]';
    throw new ToolError(`${shown(path)} has only ${counted(start.lines, 'line')}. Use a smaller offset.`);
  }

  const page = paginate(window, encoding, first, limit, maxCharacters);
  const end = start.position + page.bytes;
  const next = first + page.lines.length;
  const notes = encodingNotes(window.subarray(0, page.bytes), encoding);
  if (page.cut === 'within')
    notes.push(`Line ${first} is cut here. For more of it: ${commandForRest(path, end, encoding)}`);
  if (page.cut === 'between') notes.push('Cut here: one result holds 50,000 characters at most.');

  const after =
    size - end > MAX_COUNT_BYTES
      ? undefined
      : await skipLines(file, encoding, { from: end, lines: Infinity, maxBytes: MAX_COUNT_BYTES }, signal);
  const remaining = after && after.lines - (page.cut === 'within' ? 1 : 0);
  if (remaining !== 0) {
    const amount = remaining === undefined ? counted(size - end, 'more byte') : counted(remaining, 'more line');
    notes.push(`${amount}. Continue with offset=${next}.`);
  }
  return [...page.lines, ...notes.map((note) => `[${note}]`)].join('\n');
}

function encodingNotes(bytes: Buffer, encoding: Encoding): string[] {
  if (encoding !== 'utf-8') return [`The file is in ${encoding.toUpperCase()}.`];
  return isUtf8(bytes) ? [] : ['Some bytes are not UTF-8, and are shown as \uFFFD. `edit` leaves them as they are.'];
}

/** Gives the command that prints what follows byte `position`. */
function commandForRest(path: string, position: number, encoding: Encoding): string {
  const convert = encoding === 'utf-8' ? '' : ` | iconv -c -f ${encoding.toUpperCase()} -t UTF-8`;
  return `tail -c +${position + 1} < ${shellWord(path)} | head -c 40000${convert}`;
}
