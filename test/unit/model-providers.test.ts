/** Streams in the shapes that particular servers give them. */
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  DONE,
  delta,
  failureOf,
  finish,
  ok,
  part,
  refuse,
  replyOf,
  serve,
  stream,
  text,
  turn,
  usage,
  user,
} from '../support/wire.js';

const call = { index: 0, id: 'c', function: { name: 'read', arguments: '{}' } };
const ending = (reason: string, native?: string) => ({
  choices: [{ delta: {}, finish_reason: reason, native_finish_reason: native }],
});

// First in the file, so that the HTTP client starts its shared timer on the false clock.
test('headers may take longer than the five minutes that HTTP clients allow by default', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { ask } = await serve((response) => {
    vi.advanceTimersByTime(310_000);
    ok(response);
  });
  expect(replyOf(await ask()).text).toBe('ok');
});

test("a content filter's annotations are passed over", async () => {
  const note = { choices: [{ index: 0, finish_reason: null, content_filter_results: { hate: { filtered: false } } }] };
  const { ask } = await serve(
    stream({ choices: [], prompt_filter_results: [{}] }, text('ok'), note, finish(), note, DONE),
  );
  expect(await ask()).toMatchObject({ reply: { text: 'ok' }, warnings: [] });
});

test.each(['content_filter', 'content_filter: PROHIBITED_CONTENT', 'SAFETY', 'RECITATION', 'refusal'])(
  'a reply ended by %s is a refusal, and its call is discarded',
  async (reason) => {
    const call = part({ index: 0, id: 'a', function: { name: 'read', arguments: '{}' } });
    const { ask } = await serve(stream(text('The fix is'), call, finish(reason), DONE));
    expect(failureOf(await ask())).toMatchObject({ kind: 'final', reason: 'refused' });
  },
);

test.each<[string, string | undefined, string | undefined]>([
  ['model_length', undefined, 'cut'],
  ['MAX_TOKENS', undefined, 'cut'],
  ['repetition', undefined, 'cut'],
  ['stop', 'max_output_tokens', 'cut'],
  ['function_call_filter: MALFORMED_FUNCTION_CALL', undefined, 'call_as_text'],
  ['stop', 'MALFORMED_FUNCTION_CALL', 'call_as_text'],
  ['stop', 'end_turn', undefined],
  ['eos', undefined, undefined],
])('the finish %s, natively %s, has the flaw %s', async (reason, native, flaw) => {
  const { ask } = await serve(stream(text('a'), ending(reason, native), DONE));
  expect(replyOf(await ask()).flaw).toBe(flaw);
});

test.each<[string, unknown[], string]>([
  ['a finish reason of "null"', [text('a'), finish('null')], 'garbled'],
  ["an end inside a call's arguments", [part({ ...call, function: { name: 'read', arguments: '{"pa' } })], 'garbled'],
  ['an error that stands for a malformed call', [ending('error', 'MALFORMED_FUNCTION_CALL'), DONE], 'garbled'],
  ['a lack of capacity', [text('a'), finish('insufficient_system_resource'), DONE], 'retry'],
  [
    'an error in a chunk that names the model',
    [{ model: 'm', error: { message: 'Gone' }, ...finish('error') }],
    'garbled',
  ],
])('%s is a failed attempt', async (_name, events, kind) => {
  const { ask } = await serve(stream(...events));
  expect(failureOf(await ask()).kind).toBe(kind);
});

test('an error that only repeats that the cap was met is no overflow', async () => {
  const said = { error: { code: 400, message: 'Token limit reached' }, ...text(''), ...usage(40, 10) };
  const { ask } = await serve(stream(text('a'), finish('length'), said, DONE));
  expect(await ask()).toMatchObject({ reply: { text: 'a', flaw: 'cut' }, usage: { outputTokens: 10 } });
});

test("a refusal is shown in the model's own words", async () => {
  const { ask } = await serve(stream(delta({ content: null, refusal: 'I cannot' }), delta({ refusal: '.' }), DONE));
  expect(failureOf(await ask()).message).toContain('I cannot.');
});

test('an empty list of reasoning details goes back too', async () => {
  const { ask, body } = await serve(stream(delta({ reasoning_details: [] }), part(call), DONE), ok);
  await ask({ messages: [user('Go.'), turn(replyOf(await ask()), 'r')] });
  expect(body(1).messages[2]?.reasoning_details).toEqual([]);
});

test.each([
  ['Let me see.\n</think>\n\nDone.', 'Done.'],
  ['It ends with:\n```\n</think>\n```', 'It ends with:\n```\n</think>\n```'],
  ['Strip the </think> tag.', 'Strip the </think> tag.'],
])('where the template opened the reasoning, %j says %j', async (words, said) => {
  const { ask } = await serve(stream(text(words), DONE));
  expect(replyOf(await ask()).text).toBe(said);
});

test.each<[object, object]>([
  [{ prompt_cache_hit_tokens: 800 }, { cachedTokens: 800 }],
  [{ num_cached_tokens: 800 }, { cachedTokens: 800 }],
  [{ prompt_tokens_details: { cached_tokens: 0 }, cache_read_input_tokens: 800 }, { cachedTokens: 800 }],
  [{ prompt_tokens_details: null }, { cachedTokens: 0 }],
  [{ total_tokens: 1000 }, { outputTokens: 100 }],
  [
    { cache_read_input_tokens: 5000, total_tokens: 5902 },
    { inputTokens: 5900, outputTokens: 2 },
  ],
  [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }, { cost: 5.25 }],
  [{ cost: 5, is_byok: false, cost_details: { upstream_inference_cost: 5 } }, { cost: 5 }],
])('usage with %j counts as %j', async (more, expected) => {
  const { ask } = await serve(stream(text('a'), { ...finish(), usage: { ...usage(900, 2).usage, ...more } }, DONE));
  expect(await ask()).toMatchObject({ usage: expected });
});

test.each([
  ['library/m does not support tools', /calls tools/],
  ['"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set', /calls tools/],
  ['The response was filtered due to the prompt triggering the content management policy.', /under its content policy/],
  ['no user query found in messages', /OLLAMA_CONTEXT_LENGTH or num_ctx/],
])('the refusal %j comes with advice of its own', async (words, advice) => {
  const { ask } = await serve(refuse(words));
  expect(failureOf(await ask()).message).toMatch(advice);
});
