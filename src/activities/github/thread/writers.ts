/** Says who is obeyed. If GitHub cannot say, this throws, and the comment is read again at the next look. */
import type { GitHub } from '../../../github/index.js';
import type { StoredTask } from '../../../journal/task.js';
import { type Account, isInsider, unless } from '../../../protocol/github.js';

/** A task asks about this many strangers in an hour, one by one. After that it asks only about likely people. */
const STRANGERS = 10;
const HOUR_MS = 3_600_000;

interface Seen {
  since: number;
  strangers: Set<string>;
  writers: Set<string>;
}

const seen = new WeakMap<StoredTask, Seen>();

export class Writers {
  private listed: Promise<string[] | undefined> | undefined;

  constructor(
    private readonly task: StoredTask,
    private readonly github: GitHub,
  ) {}

  async has({ login, isBot }: Account, association?: string): Promise<boolean> {
    if (isBot) return false;
    const known = this.known();
    const isFlooded = known.strangers.size >= STRANGERS;
    if (isFlooded && !known.writers.has(login) && !(await this.isLikely(login, association))) return false;
    const canWrite = await this.github.canWrite(login);
    (canWrite ? known.writers : known.strangers).add(login);
    return canWrite;
  }

  private known(): Seen {
    const before = seen.get(this.task);
    if (before && Date.now() - before.since < HOUR_MS) return before;
    const fresh = { since: Date.now(), strangers: new Set<string>(), writers: new Set(before?.writers) };
    seen.set(this.task, fresh);
    return fresh;
  }

  /** Not every token may list the writers, so a member or a collaborator counts as likely too. */
  private async isLikely(login: string, association?: string): Promise<boolean> {
    this.listed ??= this.github.writers().catch(unless('forbidden', 'missing'));
    const listed = await this.listed;
    return listed ? listed.includes(login) : isInsider(association);
  }
}
