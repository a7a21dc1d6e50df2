/** This module reads the images that a person attaches to a goal or a message. */
import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { type Attachment, attachment } from '../journal/images.js';
import { unlessMissing } from '../os/files.js';
import { MAX_IMAGE_BYTES } from '../protocol/conversation.js';
import { codeOf, UsageError } from '../protocol/errors.js';
import { counted, oneLine } from '../text/strings.js';

/** A goal's images stay in every request, and must leave space for others. */
const MOST_IMAGES = 8;
const MOST_BYTES = 10_000_000;

function read(path: string): Attachment {
  try {
    const stats = unlessMissing(() => statSync(path));
    if (!stats?.isFile())
      throw new UsageError(`The image ${oneLine(path, 200)} ${stats ? 'is not a file' : 'does not exist'}.`);
    return attachment(stats.size > MAX_IMAGE_BYTES ? Buffer.alloc(0) : readFileSync(path), basename(path), stats.size);
  } catch (error) {
    throw codeOf(error) ? new UsageError(`The image ${oneLine(path, 200)} cannot be read (${codeOf(error)}).`) : error;
  }
}

export function attach(paths: string[] = []): Attachment[] {
  if (paths.length > MOST_IMAGES)
    throw new UsageError(`A goal or a message may have ${MOST_IMAGES} images, not ${paths.length}.`);
  const all = paths.map(read);
  if (all.reduce((sum, { bytes }) => sum + bytes.length, 0) <= MOST_BYTES) return all;
  throw new UsageError(
    `The images of a goal or a message may have ${counted(MOST_BYTES, 'byte')} together. Scale them down.`,
  );
}
