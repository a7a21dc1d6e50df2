/**
 * This module carries questions to a pool's worker through Temporal alone.
 * Each such worker has a workflow that exists only to be queried.
 * Workflow code could not read a journal, so the worker polls that workflow's queue itself.
 * Queries leave no history, so following a task for days stores nothing.
 * An answer that is slow or large is fetched in parts, by its ticket.
 */
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { WorkflowNotFoundError } from '@temporalio/client';
import { defaultPayloadConverter as converter } from '@temporalio/common';
import { DoggedError, messageOf, UsageError } from '../protocol/errors.js';
import { cannotUse, grpcErrorIn, type Temporal, unlessGone } from '../temporal/connection.js';
import { POOL_VERSION } from './protocol.js';

const WORKFLOW_TYPE = 'questions';
const QUERY = 'ask';
const PART_BYTES = 300_000;
/**
 * A worker replies within `HOLD_MS` even if it has no answer yet, so no reply in `SILENCE_MS` means that it is down.
 */
const HOLD_MS = 1500;
const SILENCE_MS = 6000;
const TICKET_MS = 60_000;
const POLLERS = 2;
const ANSWERED = 1;
const FAILED = 2;
const CANCELLED = 1;
const DEADLINE_EXCEEDED = 4;
const FAILED_PRECONDITION = 9;

type Request = { version: number; question: unknown } | { ticket: string; from: number };
/** With no `ticket`, the worker has forgotten the question. */
type Part = { ticket?: string; data?: string; last?: boolean };
type Answer = { value: unknown } | { error: string; usage: boolean };

/** This name is both the workflow's id and its queue. */
const serverOf = (owner: string): string => `${owner}-${WORKFLOW_TYPE}`;

export class QueryServer {
  private readonly tickets = new Map<string, { bytes: Promise<Buffer>; expiry: NodeJS.Timeout }>();

  constructor(
    private readonly temporal: Temporal,
    private readonly owner: string,
    private readonly answer: (question: unknown) => Promise<unknown>,
  ) {}

  /** Starts the workflow, and is safe to repeat. It replaces one that was terminated, or lost with the database. */
  async open(summary: string): Promise<void> {
    const id = serverOf(this.owner);
    const options = {
      workflowId: id,
      taskQueue: id,
      workflowIdConflictPolicy: 'USE_EXISTING',
      staticSummary: summary,
      workflowTaskTimeout: '3 seconds',
    } as const;
    await this.temporal.call(() => this.temporal.client.workflow.start(WORKFLOW_TYPE, options));
  }

  async serve(identity: string, signal: AbortSignal): Promise<void> {
    const { namespace, connection } = this.temporal;
    const service = connection.workflowService;
    const poll = async (): Promise<void> => {
      const { taskToken, query } = await service.pollWorkflowTaskQueue({
        namespace,
        identity,
        taskQueue: { name: serverOf(this.owner) },
      });
      if (!taskToken?.length) return;
      const [payload] = query?.queryType === QUERY ? (query.queryArgs?.payloads ?? []) : [];
      const respond = async (): Promise<unknown> => {
        if (!query) return service.respondWorkflowTaskCompleted({ namespace, identity, taskToken });
        const part = payload && (await this.part(converter.fromPayload(payload)));
        const outcome = part
          ? { completedType: ANSWERED, queryResult: { payloads: [converter.toPayload(part)] } }
          : { completedType: FAILED, errorMessage: 'This workflow only carries questions to a worker.' };
        return service.respondQueryTaskCompleted({ namespace, taskToken, ...outcome });
      };
      // The asker may have gone.
      respond().catch(() => {});
    };
    setMaxListeners(0, signal);
    await Promise.all(Array.from({ length: POLLERS }, () => this.temporal.keepPolling(poll, signal)));
  }

  private async part(request: Request): Promise<Part> {
    const { ticket, from } = 'ticket' in request ? request : { ticket: this.begin(request), from: 0 };
    const held = this.tickets.get(ticket);
    if (!held) return {};
    held.expiry.refresh();
    const bytes = await Promise.race([held.bytes, sleep(HOLD_MS)]);
    if (!bytes) return { ticket };
    const last = from + PART_BYTES >= bytes.length;
    if (last) this.tickets.delete(ticket);
    return { ticket, data: bytes.subarray(from, from + PART_BYTES).toString('base64'), last };
  }

  private begin({ version, question }: { version: number; question: unknown }): string {
    const ticket = randomUUID();
    const answered = async (): Promise<string> => {
      if (version > POOL_VERSION) throw new DoggedError("The pool's worker runs an older dogged. Upgrade it.");
      return JSON.stringify({ value: await this.answer(question) });
    };
    const bytes = answered()
      .catch((error) => JSON.stringify({ error: messageOf(error), usage: error instanceof UsageError }))
      .then(promisify(gzip));
    this.tickets.set(ticket, { bytes, expiry: setTimeout(() => this.tickets.delete(ticket), TICKET_MS).unref() });
    return ticket;
  }
}

/** Lists the task queues of the homes that have joined a pool, whether or not they are up. */
export function ownersOn(temporal: Temporal): Promise<string[]> {
  return temporal.explained(async () => {
    const owners: string[] = [];
    const query = `WorkflowType = "${WORKFLOW_TYPE}" AND ExecutionStatus = "Running"`;
    for await (const { workflowId } of temporal.client.workflow.list({ query }))
      owners.push(workflowId.slice(0, workflowId.lastIndexOf('-')));
    return owners;
  });
}

export const hasQueryServer = async (temporal: Temporal, owner: string): Promise<boolean> =>
  Boolean(
    await temporal.explained(() => temporal.client.workflow.getHandle(serverOf(owner)).describe().catch(unlessGone)),
  );

/**
 * The query ran out of time, nobody polls for it, or the worker has yet to start its workflow again.
 * A deadline that the server notices before we do shows as a cancelled call.
 */
function isSilence(error: unknown): boolean {
  return (
    error instanceof WorkflowNotFoundError ||
    [CANCELLED, DEADLINE_EXCEEDED, FAILED_PRECONDITION].includes(grpcErrorIn(error)?.code ?? 0)
  );
}

/** Returns undefined if the worker does not answer, or if `signal` is aborted. */
export async function ask<Value>(
  temporal: Temporal,
  owner: string,
  question: unknown,
  signal?: AbortSignal,
): Promise<{ value: Value } | undefined> {
  const handle = temporal.client.workflow.getHandle(serverOf(owner));
  const parts: Buffer[] = [];
  for (let request: Request = { version: POOL_VERSION, question }; !signal?.aborted; ) {
    const sent: Request = request;
    const part: Part | undefined = await temporal
      .call(() => handle.query<Part, [Request]>(QUERY, sent), SILENCE_MS)
      .catch((error) => (isSilence(error) ? undefined : Promise.reject(cannotUse(temporal.cluster, error))));
    if (!part?.ticket) return undefined;
    parts.push(Buffer.from(part.data ?? '', 'base64'));
    request = { ticket: part.ticket, from: parts.reduce((sum, { length }) => sum + length, 0) };
    if (!part.last) continue;
    const answer = JSON.parse((await promisify(gunzip)(Buffer.concat(parts))).toString()) as Answer;
    if ('error' in answer) throw new (answer.usage ? UsageError : DoggedError)(answer.error);
    return { value: answer.value as Value };
  }
  return undefined;
}
