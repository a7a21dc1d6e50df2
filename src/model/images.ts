/** How many of a conversation's images one request can carry. */
import type { Image, Message } from '../protocol/conversation.js';

/** Anthropic takes only small images once there are more than 20, and 32 MB in all, counted in base64. */
const MOST_IMAGES = 20;
const MOST_BYTES = 18_000_000;

export const imagesIn = ({ images = [] }: Message): Image[] => images.flat();

const fits = (images: Image[], share: number): boolean =>
  images.length <= MOST_IMAGES * share && images.reduce((sum, { bytes }) => sum + bytes, 0) <= MOST_BYTES * share;

/** The oldest images go, but not the goal's. They go many at a time, since each change costs the prompt cache. */
export function crowdedOut([first, ...rest]: Message[]): Set<Image> {
  const ofGoal = first ? imagesIn(first) : [];
  const left = new Set<Image>();
  const kept: Image[] = [];
  for (const image of rest.flatMap(imagesIn)) {
    kept.push(image);
    if (fits([...ofGoal, ...kept], 1)) continue;
    while (kept.length > 1 && !fits([...ofGoal, ...kept], 0.5)) left.add(kept.shift() as Image);
  }
  return left;
}
