/**
 * These activities bring work to a home through Temporal. A home that has joined no pool takes only its own schedules.
 */

import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Link } from '../client/link.js';
import type { Member } from '../pools/member.js';
import type { IntakeActivities } from '../pools/protocol.js';
import { fire } from '../schedules/firing.js';
import type { Workflows } from '../temporal/workflows.js';
import { withHeartbeat } from './heartbeat.js';

export function createIntake(
  link: Link,
  workflows: Workflows,
  member: Member | undefined,
  stopping: AbortSignal,
): Omit<IntakeActivities, 'offer'> {
  const joined = (): Member => {
    if (member) return member;
    throw ApplicationFailure.nonRetryable(
      "This home's worker has joined no pool, so it takes no orders through Temporal.",
    );
  };
  return {
    accept(id, request) {
      const { workflowId, runId = '' } = Context.current().info.workflowExecution ?? {};
      if (workflowId !== id) throw ApplicationFailure.nonRetryable("A task's id is its workflow's.");
      const isOpen = async (): Promise<boolean> => (await workflows.describe(id))?.status === 'RUNNING';
      return withHeartbeat(joined().accept(id, request, { id: runId, isOpen }, stopping));
    },
    obey(id, order, receipt) {
      // The order is retried rather than refused.
      // Its sender was told that it is kept, and the worker may have been started without --pool by mistake.
      if (!member && link.store.folder(id).exists() && link.store.folder(id).settings().pool)
        throw ApplicationFailure.create({
          message: 'The order waits for dogged worker --pool.',
          nextRetryDelay: '10 seconds',
        });
      return withHeartbeat(joined().obey(id, order, receipt));
    },
    fire: (name, id) => withHeartbeat(fire(link, workflows.temporal, name, id)),
  };
}
