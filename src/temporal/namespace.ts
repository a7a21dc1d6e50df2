/** This module configures a Temporal namespace, as far as we are permitted to. */
import { SEARCH_ATTRIBUTES } from '../protocol/workflow.js';
import type { Temporal } from './connection.js';

/** Closed runs, a long task's early ones among them, would otherwise be deleted after a day. */
const RETENTION_DAYS = 90;
const KEYWORD = 2;
const TRUSTED_MS = 60_000;

export async function keepHistoryLonger(temporal: Temporal): Promise<void> {
  const { namespace, connection } = temporal;
  const { workflowService } = connection;
  const { config } = await temporal.call(() => workflowService.describeNamespace({ namespace }));
  const ttl = config?.workflowExecutionRetentionTtl?.seconds;
  // Any other value is a person's choice.
  if (Number(ttl) !== 24 * 3600) return;
  const workflowExecutionRetentionTtl = { seconds: ttl?.mul(RETENTION_DAYS) };
  await temporal.call(() => workflowService.updateNamespace({ namespace, config: { workflowExecutionRetentionTtl } }));
}

/** Returns a function that says whether tasks may set our search attributes, and registers them if it can. */
export function searchability(temporal: Temporal, onRefusal: (error: unknown) => void): () => Promise<boolean> {
  const { namespace, connection, client } = temporal;
  const names = Object.values(SEARCH_ATTRIBUTES);
  // A query is tried first, since it works even for a worker that may not use the operator service.
  const work = (): Promise<unknown> =>
    temporal.call(() => client.workflow.count(names.map((name) => `${name} = "-"`).join(' AND ')));
  const register = (): Promise<unknown> => {
    const searchAttributes = Object.fromEntries(names.map((name) => [name, KEYWORD]));
    return temporal.call(() => connection.operatorService.addSearchAttributes({ namespace, searchAttributes }));
  };
  let told = false;
  let known: { at: number; usable: Promise<boolean> } | undefined;
  const learn = async (): Promise<boolean> => {
    try {
      await work().catch(() => register());
      return true;
    } catch (error) {
      if (!told) onRefusal(error);
      told = true;
      return false;
    }
  };
  return () => {
    if (!known || Date.now() - known.at > TRUSTED_MS) known = { at: Date.now(), usable: learn() };
    return known.usable;
  };
}
