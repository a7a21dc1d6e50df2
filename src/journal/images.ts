/**
 * This module stores a task's images.
 * Each is stored once, in a file that is named after its content, and the journal only refers to it.
 */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { imageMeta } from 'image-meta';
import { replaceFile, syncFolder, unlessMissing } from '../os/files.js';
import { type Image, MAX_IMAGE_BYTES, MAX_IMAGE_SIDE } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import { counted, oneLine } from '../text/strings.js';

const TYPES: Record<string, string> = { png: 'image/png', jpg: 'image/jpeg', gif: 'image/gif', webp: 'image/webp' };

/** An image that is not stored yet. */
export interface Attachment {
  image: Image;
  bytes: Buffer;
}

function metaOf(bytes: Buffer): ReturnType<typeof imageMeta> | undefined {
  try {
    return imageMeta(bytes);
  } catch {
    return undefined;
  }
}

/**
 * Throws unless every API accepts the image.
 * If the file is too large, the caller need pass only its `size` and not all its bytes.
 */
export function attachment(bytes: Buffer, label: string, size = bytes.length): Attachment {
  const name = oneLine(label, 200);
  if (size > MAX_IMAGE_BYTES) {
    throw new UsageError(
      `${name} has ${counted(size, 'byte')}, and an image may have ${counted(MAX_IMAGE_BYTES, 'byte')}. Scale it down, or save it as JPEG.`,
    );
  }
  const { type: ending = '', width = 0, height = 0 } = metaOf(bytes) ?? {};
  const type = TYPES[ending];
  if (!type || !width || !height) throw new UsageError(`${name} is no PNG, JPEG, GIF or WebP image, or is damaged.`);
  if (Math.max(width, height) > MAX_IMAGE_SIDE)
    throw new UsageError(
      `${name} is ${width}×${height}, and a side may have ${MAX_IMAGE_SIDE} pixels. Scale it down, or cut it up.`,
    );
  const file = `${createHash('sha256').update(bytes).digest('hex').slice(0, 32)}.${ending}`;
  return { image: { file, name, type, bytes: size, width, height }, bytes };
}

/** Writes the image to disk, which must happen before anything refers to it. */
export function storeImage(taskFolder: string, { image, bytes }: Attachment): Image {
  const path = join(taskFolder, 'images', image.file);
  if (existsSync(path)) return image;
  if (mkdirSync(join(taskFolder, 'images'), { recursive: true })) syncFolder(taskFolder);
  replaceFile(path, bytes);
  return image;
}

export function imageInBase64(taskFolder: string, { file }: Image): string | undefined {
  return unlessMissing(() => readFileSync(join(taskFolder, 'images', file), 'base64'));
}
