import { Context } from '@temporalio/activity';

const BEATS_IN_A_TIMEOUT = 4;

/** A shutdown, a time-out and a Terminate look alike from here, so a cancelled activity only detaches from its work. */
export async function withHeartbeat<Value>(work: Promise<Value>): Promise<Value> {
  const context = Context.current();
  const everyMs = (context.info.heartbeatTimeoutMs ?? 16_000) / BEATS_IN_A_TIMEOUT;
  const heartbeat = setInterval(() => context.heartbeat(), everyMs);
  return Promise.race([work, context.cancelled]).finally(() => clearInterval(heartbeat));
}
