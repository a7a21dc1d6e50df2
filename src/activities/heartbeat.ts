import { Context } from '@temporalio/activity';

const HEARTBEAT_MS = 2000;

/** A shutdown, a time-out and a Terminate look alike from here, so a cancelled activity only detaches from its work. */
export async function beating<Value>(work: Promise<Value>): Promise<Value> {
  const context = Context.current();
  const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  return Promise.race([work, context.cancelled]).finally(() => clearInterval(heartbeat));
}
