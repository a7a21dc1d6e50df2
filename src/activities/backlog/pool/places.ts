/** Finds the worker of the pool on which each item will work. */
import * as z from 'zod';
import type { Member } from '../../../pools/member.js';
import type { Ask } from './protocol.js';

/** A worker keeps a slot for longer than this, so one that is found here is still kept. */
const KEPT_MS = 8000;

const Facts = z.object({ pool: z.string(), busy: z.number(), limit: z.number() });

export class Places {
  private readonly kept = new Map<string, { worker: string; until: number }>();
  /** These workers did not answer. Each is asked again in the background, so that no item waits for one that is down. */
  private readonly silent = new Map<string, { isAsked: boolean }>();

  constructor(
    readonly here: string,
    private readonly member: Member | undefined,
    private readonly ask: Ask,
    private readonly allWorkers: () => Promise<string[]>,
  ) {}

  /** Gives a worker that keeps a slot for the item, if any has one. An item that has begun can go on `only` where it is. */
  async find(id: string, only: string | undefined): Promise<string | undefined> {
    // This worker was started without --pool, so new items work here, and those that are away wait.
    if (!this.member) return only && only !== this.here ? undefined : this.here;
    const kept = this.kept.get(id);
    if (kept && kept.until > Date.now()) return kept.worker;
    for (const worker of await this.byLoad(only ? [only] : await this.allWorkers().catch(() => []), !only)) {
      const isOurs = worker === this.here;
      const isKept = isOurs ? this.member.reserve(id) : (await this.heard(worker, { about: 'room', id })) === true;
      if (!isKept) continue;
      this.kept.set(id, { worker, until: Date.now() + KEPT_MS });
      return worker;
    }
    return undefined;
  }

  /** The item has been given its slot, and must ask again if it is sent back. */
  forget(id: string): void {
    this.kept.delete(id);
  }

  /** The least busy comes first, and this worker before its equals, since it needs no commits carried. */
  private async byLoad(workers: string[], orHere: boolean): Promise<string[]> {
    const { here, member } = this;
    const rows = await Promise.all(
      [...new Set([...(orHere ? [here] : []), ...workers])].map(async (worker) => {
        const said = worker === here ? member?.facts() : await this.heard(worker, { about: 'worker' });
        const facts = Facts.safeParse(said).data;
        return facts && facts.pool === member?.pool ? [{ worker, ...facts }] : [];
      }),
    );
    return rows
      .flat()
      .sort((a, b) => a.busy - b.busy)
      .map(({ worker }) => worker);
  }

  private async heard(worker: string, question: Parameters<Ask>[1]): Promise<unknown> {
    const silent = this.silent.get(worker);
    if (silent?.isAsked) return undefined;
    if (silent) silent.isAsked = true;
    const asking = this.ask(worker, silent ? { about: 'worker' } : question)
      .catch(() => undefined)
      .then((answer) => {
        if (answer) this.silent.delete(worker);
        else this.silent.set(worker, { isAsked: false });
        return answer?.value;
      });
    return silent ? undefined : asking;
  }
}
