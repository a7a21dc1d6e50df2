/** This is the wire for Chat Completions, as OpenAI defined it and as many other servers speak it. */
import type { ChatCompletionCreateParamsStreaming } from 'openai/resources/chat/completions';
import { asFields, asList, type Fields, isEmpty } from '../../../text/json.js';
import { finishReason, readFinish } from '../finish.js';
import { models, openai } from '../openai.js';
import type { EncodeInput, Wire } from '../wire.js';
import { ChatDecoder } from './decoder.js';
import { messagesOf, translate } from './messages.js';
import { RULES } from './rules.js';

export const wire: Wire = {
  capFields: ['max_tokens', 'max_completion_tokens'],
  essential: ['messages'],
  translate,
  encode,
  send: (endpoint, body, signal) =>
    openai(endpoint)
      .chat.completions.create(body as unknown as ChatCompletionCreateParamsStreaming, { signal })
      .asResponse(),
  decoder: (toolNames, listener) => new ChatDecoder(toolNames, listener),
  errorIn(chunk) {
    const choice = asFields(asList(chunk.choices)[0]);
    if (choice.error && !isEmpty(choice.error)) return { ...chunk, choices: choice.error };
    if (readFinish(choice) !== 'failed' || chunk.error) return undefined;
    return { code: 500, message: `The reply ended with "${finishReason(choice)}".` };
  },
  rules: RULES,
  models,
};

function encode(input: EncodeInput): Fields {
  const { endpoint, tools, force, serial, cacheKey, custom, quirks } = input;
  return {
    stream_options: { include_usage: true },
    reasoning_effort: endpoint.reasoningEffort,
    parallel_tool_calls: serial ? false : undefined,
    prompt_cache_key: quirks.cacheBy === 'key' ? cacheKey : undefined,
    ...custom,
    ...(quirks.noReasoning && tools.length > 0 ? { reasoning_effort: 'none' } : {}),
    ...(force && { tool_choice: force === true ? 'required' : { type: 'function', function: { name: force } } }),
    ...(force === false && quirks.cacheBy === 'key' && { tool_choice: 'none' }),
    tools: tools.map((tool) => ({ type: 'function', function: tool })),
    messages: messagesOf(input),
  };
}
