import { expect, test } from 'vitest';
import {
  DONE,
  delta,
  failureOf,
  ok,
  part,
  refuse,
  replyOf,
  respond,
  type Script,
  type SentBody,
  serve,
  stream,
  tool,
  turn,
  user,
} from '../support/wire.js';

const first = stream(
  delta({ reasoning_content: 'hm' }),
  part({ id: 'call_0', function: { name: 'read', arguments: '{}' } }),
  DONE,
);
const tools = ['read', 'write', 'ping'].map(tool);
const settings = {
  maxOutputTokens: 32_768,
  reasoningEffort: 'low',
  body: { prompt_cache_key: 'k', user: 'u', store: false },
};
const forbidden = (...loc: unknown[]) =>
  respond(422, {
    object: 'error',
    message: {
      detail: [{ type: 'extra_forbidden', loc, msg: 'Extra inputs are not permitted', input: 'prompt too long' }],
    },
  });
const roles = (body: SentBody) => body.messages.map(({ role }) => role[0]).join('');
const toolNames = (body: SentBody) => body.tools?.map((one) => one.function.name);
const cap = (body: SentBody) => [body.max_tokens, body.max_completion_tokens];
const reply = (body: SentBody) => body.messages[2];

// biome-ignore format: one case a line
test.each<[string, Script, (body: SentBody) => unknown, unknown]>([
  ["the cap's name", refuse("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."), cap, [undefined, 32_768]],
  ["the cap's range", refuse('Invalid max_tokens value, the valid range of max_tokens is [1, 8192]'), cap, [8192, undefined]],
  ['a cap above the maximum', refuse('max_tokens: 32768 > 16000, which is the maximum allowed number of output tokens for model-20250514'), cap, [16_000, undefined]],
  ['a cap that is too large', refuse('max_tokens is too large: 32768. This model supports at most 16384 completion tokens, whereas you provided 32768.'), cap, [16_384, undefined]],
  ['a cap that fills the window', refuse("This endpoint's maximum context length is 32768 tokens. However, you requested about 33768 tokens (1000 of text input, 32768 in the output)."), cap, [8192, undefined]],
  ['a cap that leaves no room', refuse('input length and `max_tokens` exceed context limit: 20000 + 32768 > 40000'), cap, [10_000, undefined]],
  ['stream_options', forbidden('body', 'stream_options'), (body) => body.stream_options, undefined],
  ['a forced tool', refuse('Thinking mode does not support this tool_choice'), (body) => body.tool_choice, undefined],
  ['a forced tool, with 404', refuse("No endpoints found that support the provided 'tool_choice' value.", 404), (body) => body.tool_choice, undefined],
  ['serial calls, with 500', refuse('Unsupported param: parallel_tool_calls', 500), (body) => body.parallel_tool_calls, undefined],
  ['reasoning effort', refuse('Unrecognized request argument supplied: reasoning_effort'), (body) => body.reasoning_effort, undefined],
  ['reasoning effort, in camel case', refuse('Model m does not support parameter reasoningEffort.'), (body) => body.reasoning_effort, undefined],
  ['thinking', refuse('"m" does not support thinking'), (body) => body.reasoning_effort, undefined],
  ['reasoning beside tools', refuse("Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function tools, set reasoning_effort to 'none'."), (body) => body.reasoning_effort, 'none'],
  ['a cap above the window', refuse('max_tokens=32768 cannot be greater than max_model_len=max_total_tokens=8192. Please request fewer output tokens.'), cap, [8192, undefined]],
  ['a value out of range', respond(422, { detail: [{ loc: ['body', 'user'], msg: 'Input should be longer than 3' }] }), (body) => body.user, undefined],
  ['a stale signature', refuse('Thought signature is not valid.'), (body) => reply(body)?.reasoning_content, undefined],
  ['an extra field', respond(400, [{ error: { message: 'Invalid JSON payload received. Unknown name "prompt_cache_key": Cannot find field.' } }]), (body) => body.prompt_cache_key, undefined],
  ['an extra field that is a plain word', forbidden('body', 'store'), (body) => [body.store, body.user], [undefined, 'u']],
  ['echoed reasoning', refuse("'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property 'reasoning_content' is unsupported)]"), (body) => reply(body)?.reasoning_content, undefined],
  ['missing reasoning', refuse('The `reasoning_content` in the thinking mode must be passed back to the API.'), (body) => body.messages.flatMap((m) => m.reasoning_content ?? []), ['hm', ' ']],
  ['a missing signature', refuse('Function call is missing a thought_signature in functionCall parts.'), (body) => reply(body)?.tool_calls?.[0]?.extra_content, { google: { thought_signature: 'skip_thought_signature_validator' } }],
  ['the shape of an id', refuse('Tool call id was call_0 but must be a-z, A-Z, 0-9, with a length of 9.'), (body) => [reply(body)?.tool_calls?.[0]?.id, body.messages[3]?.tool_call_id], ['call00000', 'call00000']],
  ['a user after a tool', refuse("Unexpected role 'user' after role 'tool'"), roles, 'suatauau'],
  ['the system role', refuse('Jinja Exception: System role not supported', 500), roles, 'uauatauau'],
  ['null content', refuse("Invalid value for 'content': expected a string, got null."), (body) => reply(body)?.content, ''],
  ["a tool's schema, by name", refuse("Invalid schema for function 'ping': In context=(), object schema missing properties."), toolNames, ['read', 'write']],
  ['a tool, by position', refuse("Invalid 'tools[2].function.name': string does not match pattern."), toolNames, ['read', 'write']],
  ['a tool, by declaration', refuse('GenerateContentRequest.tools[0].function_declarations[2].parameters.properties[ids].items: missing field.'), toolNames, ['read', 'write']],
])('a refusal of %s is adjusted for and remembered', async (_name, refusal, read, expected) => {
  const { ask, body, sent } = await serve(first, refusal, ok);
  const messages = [user('Go.'), turn(replyOf(await ask()), 'r'), user('More.'), turn({ text: 'Yes.', calls: [] }), user('End.')];
  const request = { messages, tools, force: 'read', serial: true };
  const outcome = await ask(request, settings);
  expect(replyOf(outcome).text).toBe('ok');
  expect(read(body(1))).not.toEqual(expected);
  expect(read(body(2))).toEqual(expected);

  const again = await ask({ ...request, quirks: outcome.quirks }, settings);
  expect(again.quirks).toBe(outcome.quirks);
  expect(sent.slice(3).map(({ raw }) => raw)).toEqual([sent[2]?.raw]);
});

test('a cap that fills the window is set even when we sent none', async () => {
  const { ask, body } = await serve(
    refuse(
      'The maximum context length is 32768 tokens. You requested 33768 tokens (1000 of text input, 32768 in the output).',
    ),
    ok,
  );
  replyOf(await ask());
  expect(body(1)).toEqual({ ...body(0), max_tokens: 8192 });
});

test('a true overflow leaves the cap alone', async () => {
  const { ask, sent } = await serve(
    refuse(
      "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens (8500 in the messages, 500 in the completion). Reduce the messages or max_tokens.",
    ),
  );
  expect(await ask({}, { maxOutputTokens: 500 })).toMatchObject({ failure: { kind: 'overflow', window: 8192 } });
  expect(sent).toHaveLength(1);
});

test('a cap refused under both names is left out', async () => {
  const { ask, sent } = await serve(forbidden('body', 'max_completion_tokens'), forbidden('body', 'max_tokens'), ok);
  replyOf(await ask({}, { body: { max_completion_tokens: 4096 } }));
  expect(sent.map(({ body }) => cap(body))).toEqual([
    [undefined, 4096],
    [4096, undefined],
    [undefined, undefined],
  ]);
});

test('the user is warned of a lost tool or setting, but not of our own hints', async () => {
  const { ask } = await serve(
    refuse('Unknown field stream_options'),
    refuse('Unknown field top_k'),
    refuse('Bad tools[1]'),
    ok,
  );
  expect((await ask({}, { body: { top_k: 1 } })).warnings).toEqual([
    expect.stringContaining('field top_k'),
    expect.stringContaining('tool write'),
  ]);
});

test('an adjustment that does not help is made once', async () => {
  const { ask, sent } = await serve(refuse("Unexpected role 'user' after role 'tool'"));
  expect(failureOf(await ask())).toMatchObject({ kind: 'final', reason: 'bad_request' });
  expect(sent).toHaveLength(2);
});

test('one call makes a bounded number of adjustments, and keeps what it learned', async () => {
  const { ask, sent } = await serve(refuse('Bad tools[0]'));
  const outcome = await ask({ tools: Array.from({ length: 50 }, (_item, n) => tool(`t${n}`)) });
  expect([failureOf(outcome).kind, sent.length, Object.keys(outcome.quirks).length]).toEqual(['retry', 13, 13]);
});

test.each([
  [
    'a call that the model garbled',
    refuse('tool call validation failed: parameters for tool read did not match schema'),
  ],
  ["a server's own fault", refuse('Worker 8080 died with max_tokens=9000, stream_options set', 500)],
])('nothing is learned from %s', async (_name, refusal) => {
  const { ask, sent } = await serve(refusal);
  expect((await ask({}, { maxOutputTokens: 9000 })).quirks).toEqual({});
  expect(sent).toHaveLength(1);
});

test('reasoning that is on by default is turned off only while tools are sent', async () => {
  const { ask, sent } = await serve(refuse("To use function tools, set reasoning_effort to 'none'."), ok);
  const { quirks, warnings } = await ask();
  await ask({ quirks, tools: [] });
  expect(sent.map(({ body }) => body.reasoning_effort)).toEqual([undefined, 'none', undefined]);
  expect(warnings).toEqual([expect.stringContaining('Reasoning is turned off')]);
});
