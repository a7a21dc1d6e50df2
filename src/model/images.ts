/** Decides which of a conversation's images one request can carry. */
import type { Image, Message } from '../protocol/conversation.js';

/** Anthropic takes only small images once there are more than 20. It takes 32 MB in all, counted in base64. */
const MAX_IMAGES = 20;
const MAX_BYTES = 18_000_000;

export const imagesIn = ({ images = [] }: Message): Image[] => images.flat();

const fits = (images: Image[], share: number): boolean =>
  images.length <= MAX_IMAGES * share && images.reduce((sum, { bytes }) => sum + bytes, 0) <= MAX_BYTES * share;

/**
 * Drops the oldest images, but never the goal's. Many are dropped at once, since each change misses the prompt cache.
 */
export function imagesToDrop([first, ...rest]: Message[]): Set<Image> {
  const goalImages = first ? imagesIn(first) : [];
  const dropped = new Set<Image>();
  const kept: Image[] = [];
  for (const image of rest.flatMap(imagesIn)) {
    kept.push(image);
    if (fits([...goalImages, ...kept], 1)) continue;
    while (kept.length > 1 && !fits([...goalImages, ...kept], 0.5)) dropped.add(kept.shift() as Image);
  }
  return dropped;
}
