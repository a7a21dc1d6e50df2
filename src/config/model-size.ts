/** Small models need reminders that would only distract a strong one, or cost it a turn. */
import type { Endpoint } from '../protocol/conversation.js';

const MOST_BILLIONS = 14;
/** The count of parameters, as in `qwen3:8b`, `SmolLM2-360M` or `gemma-3n-E4B`. A `1m` is the size of a window. */
const SIZE = /(?<![a-z\d.])e?(?:(\d+(?:\.\d+)?)b|\d{3}m)(?![a-z\d])/i;

/** A name that states no size is taken as small if the model runs on this machine, or has Ollama's default tag. */
export function isSmallModel({ model, local }: Pick<Endpoint, 'model' | 'local'>): boolean {
  const size = SIZE.exec(model);
  return size ? Number(size[1] ?? 0) <= MOST_BILLIONS : local !== undefined || model.endsWith(':latest');
}
