/** A process remembers this for each token, whichever of its tasks uses it, since GitHub's limits are the token's. */
import { createHash } from 'node:crypto';

/** GitHub refuses a hundred requests at once, and asks that writes go one by one. */
const LANES = { read: 8, write: 1 };
const MOST_CHARACTERS = 8_000_000;
const MOST_TOKENS = 32;

interface Kept {
  etag: string;
  json: string;
}

/** Makes a key the newest of its map. */
function touch<Value>(map: Map<string, Value>, key: string, value: Value): Value {
  map.delete(key);
  map.set(key, value);
  return value;
}

export class Memory {
  limitedUntil = 0;
  /** GitHub's clock is this many milliseconds ahead of ours. */
  clockAhead = 0;
  private readonly replies = new Map<string, Kept>();
  private characters = 0;
  private readonly facts = new Map<string, { until: number; value: unknown }>();
  private readonly lanes = { read: [] as Promise<unknown>[], write: [] as Promise<unknown>[] };

  replyTo(url: string): Kept | undefined {
    const kept = this.replies.get(url);
    return kept && touch(this.replies, url, kept);
  }

  keep(url: string, kept: Kept): void {
    this.drop(url);
    this.replies.set(url, kept);
    this.characters += url.length + kept.json.length;
    for (const oldest of this.replies.keys()) {
      if (this.characters <= MOST_CHARACTERS) break;
      this.drop(oldest);
    }
  }

  private drop(url: string): void {
    const kept = this.replies.get(url);
    if (kept) this.characters -= url.length + kept.json.length;
    this.replies.delete(url);
  }

  /** Gives what was found under this key in the last `ms`, or finds it anew. */
  async recent<Value>(key: string, ms: number, find: () => Promise<Value>): Promise<Value> {
    const known = this.facts.get(key);
    if (known && known.until > Date.now()) return known.value as Value;
    const value = await find();
    for (const [other, { until }] of this.facts) if (until <= Date.now()) this.facts.delete(other);
    this.facts.set(key, { until: Date.now() + ms, value });
    return value;
  }

  inTurn<Value>(kind: keyof typeof LANES, work: () => Promise<Value>): Promise<Value> {
    const lanes = this.lanes[kind];
    const before = lanes.length < LANES[kind] ? undefined : lanes.shift();
    const result = Promise.resolve(before).then(work);
    lanes.push(Promise.allSettled([result]).then(() => {}));
    return result;
  }
}

const memories = new Map<string, Memory>();

/** The key is a digest, so that a token which every task has forgotten is not kept here. */
export function memoryOf({ apiUrl, token }: { apiUrl: string; token?: string }): Memory {
  const key = createHash('sha256').update(`${apiUrl} ${token}`).digest('hex');
  const memory = touch(memories, key, memories.get(key) ?? new Memory());
  const [oldest = key] = memories.keys();
  if (memories.size > MOST_TOKENS) memories.delete(oldest);
  return memory;
}
