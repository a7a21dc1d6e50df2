/** Asks the editor whether an action may start. */
import type { AgentContext, PermissionOption, ToolCall } from '@agentclientprotocol/sdk';
import type { Decision, Proposal } from '../../client.js';
import { kindsInWords } from '../approval.js';

/** Gives undefined if the person chose nothing. */
export async function requestPermission(
  editor: AgentContext,
  about: { sessionId: string; toolCall: ToolCall },
  proposal: Proposal,
  signal: AbortSignal,
): Promise<Decision | undefined> {
  const options: PermissionOption[] = [
    { optionId: 'allow_once', kind: 'allow_once', name: 'Allow' },
    ...(proposal.kinds.length > 0
      ? [{ optionId: 'allow_always', kind: 'allow_always', name: `Always allow ${kindsInWords(proposal)}` } as const]
      : []),
    { optionId: 'reject_once', kind: 'reject_once', name: 'Deny' },
  ];
  const { outcome } = await editor.request(
    'session/request_permission',
    { ...about, options },
    { cancellationSignal: signal },
  );
  if (outcome.outcome !== 'selected') return undefined;
  const { kind } = options.find(({ optionId }) => optionId === outcome.optionId) ?? {};
  return { approved: kind?.startsWith('allow') ?? false, always: kind === 'allow_always', only: proposal.id };
}
