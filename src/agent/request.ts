/**
 * Turns the conversation into a request.
 * A turn and a summary send the same start, so that they share the provider's cache.
 */
import { fingerprint } from '../os/hash.js';
import type { Message } from '../protocol/conversation.js';
import { asPlainMessages } from '../tools/codeact/blocks.js';
import type { Exchange } from './conversation.js';
import type { Caller, CallRequest } from './model-call.js';
import { preparePrompt } from './prepare.js';
import type { Context } from './window.js';

export async function requestOf(caller: Caller, { first, exchanges, tokens }: Context): Promise<CallRequest> {
  const { settings, state, journal } = caller.task;
  const messagesOf = (some: Exchange[]): Message[] => {
    const messages = [first, ...some.map(({ message }) => message)];
    return settings.mode === 'codeact' ? messages.flatMap(asPlainMessages) : messages;
  };
  // Masked turns never change again, so they make a stable prefix for the cache.
  // Just after a batch is masked, the cache still has the batch before it, so both are marked.
  const batches = journal.entries.filter((entry) => entry.type === 'masked');
  const isFresh = (batches.at(-1)?.seq ?? 0) > (journal.last('turn')?.seq ?? 0);
  const settled = batches.slice(isFresh ? -2 : -1).map(({ before }) => exchanges.filter(({ seq }) => seq < before));
  return {
    system: (await preparePrompt(caller)).system,
    messages: messagesOf(exchanges),
    history: caller.history,
    // The key is a hash, so that it tells the provider nothing about the task.
    cacheKey: `dogged-${fingerprint(settings.id, state.createdAt).toString(16)}`,
    cachePrefixes: settled.filter((some) => some.length > 0).map((some) => messagesOf(some).length),
    tools: caller.tools.offered.specs,
    serial: settings.serial,
    promptTokens: tokens,
    showReasoning: settings.reasoning,
  };
}
