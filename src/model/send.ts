/** Sends one HTTP request to a model, and says how it ended and what the provider will bill for it. */
import type { Usage } from '../protocol/conversation.js';
import { codeOf, messageOf, rootCause } from '../protocol/errors.js';
import type { Fields } from '../text/json.js';
import { Deadline } from './deadline.js';
import { HttpError } from './http.js';
import { type Exchange, ReplyReader, type RequestEnding, type Timeouts } from './reply-reader.js';
import type { ModelRequest } from './types.js';
import type { Decoder } from './wire/decoder.js';
import type { Wire } from './wire/wire.js';

export interface RequestResult {
  ending: RequestEnding;
  /** This is what the provider will bill, however the request ended. It is undefined if that is nothing. */
  usage: Usage | undefined;
}

export async function sendRequest(
  request: ModelRequest,
  wire: Wire,
  { body, source }: { body: Fields; source: string },
  timeouts: Timeouts,
): Promise<RequestResult> {
  const { signal } = request;
  signal.throwIfAborted();
  const deadline = new Deadline();
  const abort = () => deadline.controller.abort();
  signal.addEventListener('abort', abort);
  deadline.set(timeouts.firstTokenS * 1000);
  const toolNames = request.tools.map((tool) => tool.name);
  const decoder = wire.decoder(toolNames, request, body);
  let ending: RequestEnding | undefined;
  try {
    ending = await post(body, { request, wire, decoder, deadline, timeouts, source });
    signal.throwIfAborted();
    return { ending, usage: billedUsage(ending, decoder, request.promptTokens) };
  } catch (error) {
    const usage = billedUsage(ending, decoder, request.promptTokens);
    if (usage) request.onSpent?.(usage);
    throw error;
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

async function post(body: Fields, exchange: Exchange): Promise<RequestEnding> {
  const { request, wire, deadline } = exchange;
  let response: Response;
  try {
    response = await wire.send(request.endpoint, body, deadline.controller.signal);
  } catch (error) {
    deadline.clear();
    const cause = rootCause(error);
    if (cause instanceof HttpError) return { type: 'refused', refusal: cause.refusal };
    return deadline.passed ? { type: 'silent' } : { type: 'unreachable', cause: describeConnectionError(cause) };
  }
  return new ReplyReader(response.body?.getReader(), exchange).read();
}

/** There is no `ending` if one of the request's listeners threw. An abort ends as a time-out does. */
function billedUsage(ending: RequestEnding | undefined, decoder: Decoder, promptTokens: number): Usage | undefined {
  if (ending?.type === 'answered') return ending.answer.usage;
  const modelRan = decoder.generating || decoder.meter.reported !== undefined;
  // A model that shows nothing may be thinking. Its prompt is billed unless the provider itself ends the request.
  const abandoned = ending?.type === 'silent' || (ending?.type === 'broken' && decoder.accepted);
  return modelRan || abandoned ? decoder.meter.bill(promptTokens).usage : undefined;
}

function describeConnectionError(error: unknown): string {
  const code = codeOf(error);
  if (code === 'ERR_SSL_WRONG_VERSION_NUMBER') return 'it does not speak TLS, so try http://';
  return messageOf(error) || (code ?? 'no answer');
}
