/**
 * A backlog on a pool. One worker owns it, and lands its items. `places.ts` finds each item a worker with room. If that is
 * another, the item has a stand-in here (`crew.ts`), which `owner.ts` and `guest.ts` keep in step with the real one.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { parseOptions } from '../../../config/task-options.js';
import type { Member } from '../../../pools/member.js';
import { ask, ownersOn } from '../../../pools/queries.js';
import { messageOf, UsageError } from '../../../protocol/errors.js';
import type { Temporal } from '../../../temporal/connection.js';
import type { Family } from '../../../tools/tool.js';
import { packOf } from './commits.js';
import { receive } from './guest.js';
import { type Stay, staysIn, visitGuest } from './owner.js';
import { Places } from './places.js';
import { type Ask, Question } from './protocol.js';

const LOOK_MS = 500;
/** Items that all wait for a person are visited this often, unless there is an order for one. */
const RESTING_MS = 5000;

export class PoolItems {
  readonly places: Places;
  private readonly ask: Ask;
  /** A backlog's visits are received one at a time, since one that the owner gave up on may still be at work. */
  private readonly receiving = new Map<string, Promise<unknown>>();

  constructor(
    private readonly here: string,
    private readonly member: Member | undefined,
    temporal: Temporal,
    private readonly signal: AbortSignal,
  ) {
    this.ask = (worker, question) => ask(temporal, worker, question, signal);
    this.places = new Places(here, member, this.ask, () => ownersOn(temporal));
  }

  /** Answers another worker of the pool. */
  async answer(member: Member, given: unknown): Promise<unknown> {
    const question = parseOptions(Question, given);
    const { id } = question;
    if (question.about === 'room') return member.reserve(id);
    if (question.about === 'commits') {
      const folder = member.settings.store.folder(id);
      const settings = folder.exists() ? folder.settings() : undefined;
      if (!settings?.pool || !settings.isBacklog) throw new UsageError(`There is no backlog "${id}".`);
      return packOf(settings, question.want, question.have);
    }
    const received = Promise.resolve(this.receiving.get(id)).then(() =>
      receive(member, this.ask, question, this.signal),
    );
    const settled = received.catch(() => {});
    this.receiving.set(id, settled);
    void settled.then(() => this.receiving.get(id) === settled && this.receiving.delete(id));
    return received;
  }

  /** Visits each guest on its own, so that one that is down delays no other. */
  async run(family: Family, warn: (message: string) => void): Promise<void> {
    const visits = new Map<string, { endedAt?: number; fault?: string }>();
    const isResting = ({ tasks }: Stay): boolean =>
      tasks.every((task) => family.stateOf(task.id).hold && task.inbox.isEmpty() && !task.stop());
    const visit = async (key: string, stay: Stay): Promise<void> => {
      const { endedAt, fault: before } = visits.get(key) ?? { endedAt: 0 };
      if (endedAt === undefined || ((before || isResting(stay)) && Date.now() - endedAt < RESTING_MS)) return;
      visits.set(key, { fault: before });
      const fault = await visitGuest(family, this.ask, this.here, stay).then(() => undefined, messageOf);
      if (fault && fault !== before) warn(`The items of ${stay.backlog.id} on ${stay.worker} wait: ${fault}`);
      visits.set(key, { endedAt: Date.now(), fault });
    };
    while (this.member && !this.signal.aborted) {
      const stays = new Map(staysIn(family).map((stay) => [`${stay.backlog.id} ${stay.worker}`, stay]));
      for (const [key, { endedAt }] of visits) if (endedAt && !stays.has(key)) visits.delete(key);
      // A backlog may be removed at any moment.
      for (const [key, stay] of stays) visit(key, stay).catch(() => {});
      await sleep(LOOK_MS, undefined, { signal: this.signal }).catch(() => {});
    }
  }
}
