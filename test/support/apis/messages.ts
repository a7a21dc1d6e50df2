/** The Messages API of a model that thinks before each reply, with Anthropic's rules for thinking and for the cache. */
import { randomBytes } from 'node:crypto';
import {
  type Dialect,
  digest,
  encrypted,
  imageUrl,
  type Json,
  must,
  onlyKnown,
  tokensIn,
  type WireMessage,
  withoutEncrypted,
} from './dialect.js';

const FIELDS = 'model stream max_tokens messages system tools tool_choice thinking output_config';
const BLOCK_FIELDS: Record<string, string> = {
  text: 'type text cache_control',
  image: 'type source cache_control',
  thinking: 'type thinking signature',
  tool_use: 'type id name input cache_control',
  tool_result: 'type tool_use_id content is_error cache_control',
};
const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  500: 'api_error',
  529: 'overloaded_error',
};
/** The largest of the minimums that Anthropic's models have had. */
const LEAST_CACHED_TOKENS = 4096;
const LOOK_BACK = 20;
const CACHE_MS = 300_000;

/** These bind thinking to all that came before it, and take no forced call. */
const isCurrent = (model: string) => /claude-\w+-5-\d|bound/.test(model);

/** The prompt as the provider reads it: tools, system and messages, with a running hash and count of tokens. */
function blocksOf({ model, tools = [], system = [], messages }: Json) {
  const parts = [
    ...tools,
    ...system,
    ...messages.flatMap(({ role, content }: Json) =>
      (typeof content === 'string' ? [{ type: 'text', text: content }] : content).map((block: Json) => ({
        role,
        ...block,
      })),
    ),
  ];
  let hash = digest(model);
  let tokens = 0;
  return parts.map(({ cache_control, ...block }) => {
    const before = hash;
    hash = digest(hash, block);
    tokens += tokensIn(JSON.stringify(block, (name, value) => (name === 'data' ? '' : value)));
    return { block, before, hash, tokens, marked: cache_control !== undefined };
  });
}

const sign = (model: string, thinking: string, before: string) =>
  `${digest(model, thinking)}.${isCurrent(model) ? before : ''}`;

function flat(content: Json, where: string) {
  if (typeof content === 'string') return { content, images: [] };
  for (const block of content) {
    onlyKnown(block, BLOCK_FIELDS[block.type] ?? '', `${where}.`);
    must(
      block.type !== 'text' || /\S/.test(block.text),
      `${where}: text content blocks must contain non-whitespace text`,
    );
  }
  const images = content.flatMap(({ source }: Json) =>
    source ? [imageUrl(`data:${source.media_type};base64,${source.data}`)] : [],
  );
  for (const url of images) must(url.length <= 5 * 2 ** 20, `${where}: image exceeds 5 MB maximum`);
  return { content: content.map(({ text = '' }) => text).join(''), images };
}

function readMessage({ role, content }: Json, at: number): WireMessage[] {
  const where = `messages.${at}`;
  must(role === (at % 2 === 0 ? 'user' : 'assistant'), 'messages: roles must alternate between "user" and "assistant"');
  must(content.length > 0, `${where}: all messages must have non-empty content`);
  const { content: text } = flat(content, where);
  if (role === 'assistant') {
    must(content.at(-1).type !== 'thinking', `${where}: The final block in an assistant message cannot be a thought.`);
    const calls = content.filter(({ type }: Json) => type === 'tool_use');
    for (const { id, input } of calls)
      must(/^[\w-]+$/.test(id) && typeof input === 'object', `${where}: a call is malformed`);
    const tool_calls = calls.map(({ id, name, input }: Json) => ({
      id,
      function: { name, arguments: JSON.stringify(input) },
    }));
    return [{ role, content: text || null, ...(calls.length > 0 && { tool_calls }) }];
  }
  const messages: WireMessage[] = [];
  for (const block of content) {
    if (block.type === 'image') messages.at(-1)?.images?.push(...flat([block], where).images);
    else if (block.type === 'text') messages.push({ role, content: block.text, images: [] });
    else messages.push({ role: 'tool', tool_call_id: block.tool_use_id, ...flat(block.content, where) });
  }
  return messages.map(({ images, ...message }) => (images?.length ? { ...message, images } : message));
}

export function messages(now = Date.now): Dialect {
  const cache = new Map<string, number>();

  /** Reads the longest prefix that an earlier mark wrote and that lies near enough to a mark of this request. */
  function counted(body: Json, blocks: ReturnType<typeof blocksOf>) {
    // A change of `tool_choice` spares only the tools and the system prompt.
    const keyOf = (at: number) => digest(blocks[at]?.hash, blocks[at]?.block.role && body.tool_choice);
    const marks = blocks.flatMap(({ marked, tokens }, at) => (marked && tokens >= LEAST_CACHED_TOKENS ? [at] : []));
    const hit = blocks.findLastIndex(
      (_, at) => marks.some((mark) => at <= mark && mark - at < LOOK_BACK) && (cache.get(keyOf(at)) ?? 0) > now(),
    );
    for (const at of hit < 0 ? marks : [hit, ...marks]) cache.set(keyOf(at), now() + CACHE_MS);
    const upTo = (at = -1) => blocks[at]?.tokens ?? 0;
    const details = { cached_tokens: upTo(hit), cache_write_tokens: upTo(marks.at(-1)) - upTo(hit) };
    return { prompt_tokens: upTo(blocks.length - 1), prompt_tokens_details: details };
  }

  return {
    path: '/messages',
    read(body, headers) {
      must(headers['anthropic-version'], 'anthropic-version: header is required');
      onlyKnown(body, FIELDS, '');
      must(body.max_tokens > 0, 'max_tokens: Field required');
      const { type, name } = body.tool_choice ?? {};
      must(
        !isCurrent(body.model) || !['any', 'tool'].includes(type),
        'tool_choice: type "tool" and "any" are not supported for this model.',
      );
      const blocks = blocksOf(body);
      must(blocks.filter(({ marked }) => marked).length <= 4, 'A maximum of 4 blocks may be marked.');
      for (const { block, before } of blocks.filter(({ block }) => block.type === 'thinking')) {
        const invalid = 'messages.1.content.0: Invalid `signature` in `thinking` block';
        must(block.signature.startsWith(digest(body.model, block.thinking)), invalid);
        must(
          withoutEncrypted(block.signature) === sign(body.model, block.thinking, before),
          `${invalid}. The block is bound to a different conversation.`,
        );
      }
      const system = body.system ? [{ role: 'system', content: flat(body.system, 'system').content }] : [];
      return {
        messages: [...system, ...body.messages.flatMap(readMessage)],
        tools: body.tools?.map(({ input_schema, ...tool }: Json) => {
          must(input_schema?.type === 'object', 'tools.0.custom.input_schema: Field required');
          return { type: 'function', function: { ...tool, parameters: input_schema } };
        }),
        tool_choice:
          type === 'tool' ? { type: 'function', function: { name } } : type === 'any' ? 'required' : undefined,
      };
    },
    reply(body, send, _callsTools, reasoningTokens = 0) {
      let index = -1;
      let open = '';
      const stop = () => index >= 0 && send({ type: 'content_block_stop', index });
      const begin = (content_block: Json) => {
        stop();
        open = content_block.type;
        send({ type: 'content_block_start', index: ++index, content_block });
      };
      const delta = (delta: object) => send({ type: 'content_block_delta', index, delta });
      const message = { id: `msg_${randomBytes(8).toString('hex')}`, type: 'message', role: 'assistant', content: [] };
      send({ type: 'message_start', message: { ...message, model: body.model, usage: { output_tokens: 0 } } });
      const thinking = `Thought ${body.messages.length}.`;
      begin({ type: 'thinking', thinking: '', signature: '' });
      delta({ type: 'thinking_delta', thinking });
      const blocks = blocksOf(body);
      const signature = sign(body.model, thinking, blocks.at(-1)?.hash as string);
      delta({ type: 'signature_delta', signature: signature + encrypted(reasoningTokens) });
      send({ type: 'ping' });
      return {
        input: counted(body, blocks),
        text(text) {
          if (open !== 'text') begin({ type: 'text', text: '' });
          delta({ type: 'text_delta', text });
        },
        call(_index, name, partial_json) {
          begin({ type: 'tool_use', id: `toolu_${randomBytes(8).toString('hex')}`, name, input: {} });
          delta({ type: 'input_json_delta', partial_json });
        },
        end(finish, counts) {
          stop();
          const { cached_tokens: read = 0, cache_write_tokens: written = 0 } = counts?.prompt_tokens_details ?? {};
          const usage = counts && {
            input_tokens: counts.prompt_tokens - read - written,
            cache_read_input_tokens: read,
            cache_creation_input_tokens: written,
            output_tokens: counts.completion_tokens,
            output_tokens_details: reasoningTokens > 0 ? { thinking_tokens: reasoningTokens } : undefined,
          };
          const stop_reason =
            { length: 'max_tokens', content_filter: 'refusal', tool_calls: 'tool_use' }[finish] ?? 'end_turn';
          send({ type: 'message_delta', delta: { stop_reason }, usage });
          send({ type: 'message_stop' });
        },
      };
    },
    error: (status, body) => ({
      type: 'error',
      error: { type: ERROR_TYPES[status] ?? 'invalid_request_error', ...body.error },
    }),
  };
}
