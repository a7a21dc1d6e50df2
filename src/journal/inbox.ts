/** Messages wait on disk, a file each, until the worker has journaled them. */
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { listFolder, readRecord, removeFile, replaceFile, syncFolder } from '../os/files.js';
import { randomHex } from '../os/random.js';
import { Image } from '../protocol/conversation.js';
import { Mend } from '../protocol/rounds.js';

/** A relayed message was sent to a task above. It does not restart a sub-task that has already reported. */
const isRelayed = z.boolean().optional();

export const InboxMessage = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('message'),
    text: z.string(),
    images: z.array(Image).optional(),
    isRelayed,
    isReturn: z.boolean().optional(),
    mend: Mend.optional(),
  }),
  z.object({ type: z.literal('resume'), isRelayed }),
  z.object({ type: z.literal('compact') }),
  /** The person has asked for a pull request, or has cancelled the watching. */
  z.object({ type: z.literal('github'), event: z.enum(['asked', 'left']) }),
  /** This tells a backlog that one of its items was sent something, or with no `item`, that its list has grown. */
  z.object({ type: z.literal('items'), item: z.object({ id: z.string(), goal: z.string() }).optional() }),
  z.object({
    type: z.literal('amend'),
    /** These endings are reopened if they were reached without this amendment. A cancel always stands. */
    reopens: z.enum(['any', 'guardrail']).optional(),
    /** An action that waits for approval is checked again, since it may no longer need any. */
    changesApproval: z.boolean().optional(),
  }),
  z.object({ type: z.literal('decision'), action: z.string(), approved: z.boolean(), text: z.string().optional() }),
]);
export type InboxMessage = z.infer<typeof InboxMessage>;
export type Posted = InboxMessage & { name: string; at: number };

let posted = 0;

export class Inbox {
  constructor(private readonly path: string) {}

  /**
   * Names sort by time, and by order within one process. A message that is posted twice under one name is read once.
   */
  post(message: InboxMessage, name = `${Date.now()}-${`${posted++}`.padStart(6, '0')}-${randomHex(4)}`): void {
    replaceFile(join(this.path, name), JSON.stringify({ version: 1, ...message }));
  }

  /** Returns the messages, oldest first. */
  read(): Posted[] {
    return listFolder(this.path)
      .sort()
      .flatMap((name) => {
        const message = InboxMessage.safeParse(readRecord(join(this.path, name))).data;
        return message ? [{ ...message, name, at: Number.parseInt(name, 10) }] : [];
      });
  }

  isEmpty(): boolean {
    return this.read().length === 0;
  }

  /** Hides the messages that a fault keeps from being read. They stay on disk, for whoever looks into it. */
  setAside(): void {
    for (const { name } of this.read()) renameSync(join(this.path, name), join(this.path, `.unread-${name}`));
  }

  remove(messages: Posted[]): void {
    for (const { name } of messages) removeFile(join(this.path, name));
    syncFolder(this.path);
  }
}
