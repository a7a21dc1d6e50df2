/** The Responses API of a model that reasons before each reply, and of a provider that has stored nothing. */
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

const FIELDS =
  'model stream input instructions tools tool_choice parallel_tool_calls max_output_tokens reasoning store include prompt_cache_key temperature';
const ITEM_FIELDS: Record<string, string> = {
  message: 'type role id status phase content',
  reasoning: 'type id summary content encrypted_content',
  function_call: 'type id call_id name arguments',
  function_call_output: 'type call_id output',
};
const LEAST_CACHED_TOKENS = 1024;
const CACHE_MS = 1_800_000;

function contentOf(content: Json, textType: string, where: string) {
  if (typeof content === 'string') return { content };
  for (const { type } of content)
    must(
      type === textType || (type === 'input_image' && textType === 'input_text'),
      `Invalid value: '${type}' in ${where}.`,
    );
  const images = content.flatMap((part: Json) => (part.type === 'input_image' ? [imageUrl(part.image_url)] : []));
  return { content: content.map(({ text = '' }) => text).join(''), images };
}

/** An item's id is its kind, the id of its reply, and for a message its phase. */
function checkTies(input: Json[], at: number, model: string) {
  const { type, id = '', encrypted_content, phase } = input[at];
  const [, reply, ...rest] = id.split('_');
  if (type === 'reasoning') {
    must(encrypted_content, `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`);
    must(
      withoutEncrypted(encrypted_content) === digest(model, id),
      `The encrypted content for item ${id} could not be verified.`,
    );
    must(
      input[at + 1]?.id?.includes(reply),
      `Item '${id}' of type 'reasoning' was provided without its required following item.`,
    );
  } else if (id) {
    must(
      input.slice(0, at).some((item) => item.id === `rs_${reply}`),
      `Item '${id}' was provided without its required 'reasoning' item.`,
    );
    must(type !== 'message' || phase === rest.join('_'), `Item '${id}' has lost its label as commentary or answer.`);
  }
}

/** From GPT-5.6, a prefix is cached only where a request ended or had a breakpoint, and a write is counted. */
function counted({ model, tools = [], instructions, input }: Json, cache: Map<string, number>, now: number) {
  let hash = digest(model);
  let tokens = 0;
  const blocks = [tools, instructions ?? '', ...input].map((item) => {
    const parts = item.output ?? item.content;
    const isText = Array.isArray(parts) && parts.every(({ type }) => type === 'input_text');
    const plain = isText
      ? { ...item, [item.output ? 'output' : 'content']: parts.map(({ text }) => text).join('') }
      : item;
    // Codex adds notes for the provider, which are no part of the prompt.
    const shown = JSON.stringify(plain, (name, value) => (name.startsWith('internal_chat_') ? undefined : value));
    hash = digest(hash, shown);
    tokens += tokensIn(shown.replace(/;base64,[^"]+/g, ''));
    return {
      hash,
      tokens,
      marked: item === input.at(-1) || (Array.isArray(parts) && parts.at(-1)?.prompt_cache_breakpoint),
    };
  });
  const hit = blocks.findLast((block) => (cache.get(block.hash) ?? 0) > now);
  const marks = blocks.filter((block) => block.marked && block.tokens >= LEAST_CACHED_TOKENS).slice(-4);
  for (const block of hit ? [hit, ...marks] : marks) cache.set(block.hash, now + CACHE_MS);
  const cached_tokens = hit?.tokens ?? 0;
  const cache_write_tokens = (marks.at(-1)?.tokens ?? 0) - cached_tokens;
  return { prompt_tokens: tokens, prompt_tokens_details: { cached_tokens, cache_write_tokens } };
}

export const responses = (now = Date.now, cache = new Map<string, number>()): Dialect => ({
  path: '/responses',
  read(body) {
    onlyKnown(body, FIELDS, '');
    must(body.store === false, 'This organisation keeps no data, so nothing may be kept.');
    const messages: WireMessage[] = body.instructions ? [{ role: 'system', content: body.instructions }] : [];
    const assistant = () => {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', content: null });
      return messages.at(-1) as WireMessage;
    };
    for (const [at, item] of body.input.entries()) {
      const { type = 'message', role } = item;
      onlyKnown(item, ITEM_FIELDS[type] ?? '', `input[${at}].`);
      checkTies(body.input, at, body.model);
      if (type === 'function_call') {
        must(item.call_id.length <= 64, `Invalid 'input[${at}].call_id': string too long.`);
        const call = { id: item.call_id, function: { name: item.name, arguments: item.arguments } };
        assistant().tool_calls = [...(assistant().tool_calls ?? []), call];
      } else if (type === 'function_call_output')
        messages.push({
          role: 'tool',
          tool_call_id: item.call_id,
          ...contentOf(item.output, 'input_text', `input[${at}]`),
        });
      else if (role === 'assistant')
        assistant().content = contentOf(item.content, 'output_text', `input[${at}]`).content;
      else if (type === 'message') messages.push({ role, ...contentOf(item.content, 'input_text', `input[${at}]`) });
    }
    const tools = body.tools?.map(({ type, strict, ...tool }: Json) => {
      must(tool.name, "Missing required parameter: 'tools[0].name'.");
      must(strict === false, 'Strict functions may have no optional arguments.');
      return { type, function: tool };
    });
    const name = body.tool_choice?.name;
    return { messages, tools, tool_choice: name ? { type: 'function', function: { name } } : body.tool_choice };
  },
  reply(body, send, callsTools, reasoningTokens = 0) {
    const reply = randomBytes(6).toString('hex');
    const output: Json[] = [];
    const event = (type: string, fields: object) =>
      send({ type: `response.${type}`, output_index: output.length - 1, ...fields });
    const endItem = () => output.length > 0 && event('output_item.done', { item: output.at(-1) });
    const begin = (item: Json, whole: Json) => {
      endItem();
      output.push({ ...item, ...whole });
      event('output_item.added', { item });
    };
    const response = { id: `resp_${reply}`, error: null };
    send({ type: 'response.created', response: { ...response, status: 'in_progress', output: [] } });
    const id = `rs_${reply}`;
    begin(
      { type: 'reasoning', id, summary: [] },
      { encrypted_content: digest(body.model, id) + encrypted(reasoningTokens) },
    );
    const phase = callsTools ? 'commentary' : 'final_answer';
    return {
      input: /^gpt-6/.test(body.model) ? counted(body, cache, now()) : undefined,
      text(delta) {
        if (output.at(-1).type !== 'message')
          begin(
            { type: 'message', id: `msg_${reply}_${phase}`, role: 'assistant', phase, content: [] },
            { content: [{ type: 'output_text', text: '' }] },
          );
        output.at(-1).content[0].text += delta;
        event('output_text.delta', { delta });
      },
      call(index, name, args) {
        begin(
          { type: 'function_call', id: `fc_${reply}_${index}`, call_id: `call_${reply}${index}`, name, arguments: '' },
          { arguments: args },
        );
        event('function_call_arguments.delta', { delta: args });
      },
      end(finish, counts) {
        endItem();
        const reason = { length: 'max_output_tokens', content_filter: 'content_filter' }[finish];
        const status = reason ? 'incomplete' : 'completed';
        const usage = counts && {
          input_tokens: counts.prompt_tokens,
          output_tokens: counts.completion_tokens,
          total_tokens: counts.prompt_tokens + counts.completion_tokens,
          output_tokens_details: reasoningTokens > 0 ? { reasoning_tokens: reasoningTokens } : undefined,
          input_tokens_details: counts.prompt_tokens_details,
        };
        send({
          type: `response.${status}`,
          response: { ...response, status, incomplete_details: reason && { reason }, output, usage },
        });
      },
    };
  },
  error: (_status, body) => body,
});
