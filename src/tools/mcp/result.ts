/** Turns an MCP tool's answer into what the model reads. */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Image } from '../../protocol/conversation.js';
import { messageOf } from '../../protocol/errors.js';
import { asFields, parseJson } from '../../text/json.js';
import { clip, imageLabel, printable } from '../../text/strings.js';
import type { ToolContext, ToolResult } from '../tool.js';

const MAX_OUTPUT = 50_000;
const MAX_IMAGES = 10;

/** This is looser than the SDK's own schema, under which one bad block would fail the whole answer. */
const Block = z
  .looseObject({
    type: z.string(),
    text: z.string(),
    mimeType: z.string(),
    uri: z.string(),
    data: z.string(),
    blob: z.string(),
  })
  .partial();
export const CallResult = z.looseObject({
  content: z.array(Block.extend({ resource: Block.optional() })).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});

/**
 * Whether the structured content only repeats the text.
 * Servers send the same data as text too, either whole or as a block for each item, and may wrap it in one field.
 */
function repeatsText({ content, structuredContent }: z.infer<typeof CallResult>): boolean {
  const texts = (content ?? []).flatMap(({ text }) => text ?? []);
  const textForms = [
    content,
    texts,
    texts.map(parseJson),
    ...[...texts, texts.join('\n')].flatMap((text) => [text, parseJson(text)]),
  ];
  const fields = Object.values(asFields(structuredContent));
  const forms = fields.length === 1 ? [structuredContent, ...fields] : [structuredContent];
  return Boolean(content?.length) && forms.some((form) => textForms.some((each) => isDeepStrictEqual(each, form)));
}

export function resultOf(
  result: z.infer<typeof CallResult>,
  tool: string,
  keepImage: ToolContext['keepImage'],
): ToolResult {
  const images: Image[] = [];
  const blocks = (result.content ?? []).map(({ resource, ...block }) => {
    const { type, text, mimeType, uri, data, blob = data } = { ...block, ...resource, type: block.type };
    if (text !== undefined) return text;
    const isImage = type === 'image' || mimeType?.startsWith('image/');
    if (!blob || !isImage || images.length === MAX_IMAGES)
      return `[${[type, mimeType, uri].filter(Boolean).join(' ')} not shown]`;
    try {
      const image = keepImage(Buffer.from(blob, 'base64'), uri ?? `${tool} ${images.length + 1}`);
      images.push(image);
      return imageLabel(image);
    } catch (error) {
      // The call has been made, so even a full disk must not lose its result.
      return `[An image is not shown: ${messageOf(error)}]`;
    }
  });
  const data =
    (result.structuredContent ?? null) === null || repeatsText(result) ? '' : JSON.stringify(result.structuredContent);
  const text = [blocks.join('\n'), data].filter(Boolean).join('\n') || '(no output)';
  return {
    status: result.isError ? 'error' : 'success',
    output: printable(clip(text, MAX_OUTPUT)),
    ...(images.length > 0 && { images }),
  };
}
