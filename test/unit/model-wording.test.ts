/** Errors in the many words that providers find for them. */
import { expect, test } from 'vitest';
import { classify } from '../../src/model/classify.js';
import { readRefusal } from '../../src/model/refusal.js';

const verdict = (status: number, body: unknown) =>
  classify(readRefusal(status, JSON.stringify(typeof body === 'string' ? { error: { message: body } } : body)));
const refused = { kind: 'final', reason: 'refused' };
const quota = { kind: 'person', reason: 'quota' };
const retry = { kind: 'retry' };
const garbled = { kind: 'garbled' };
const unknownModel = { kind: 'final', reason: 'unknown_model' };
const badRequest = { kind: 'final', reason: 'bad_request' };

// biome-ignore format: one case a line
test.each<[unknown, number | undefined]>([
  ["This model's maximum context length is 8192 tokens. However, you requested 9000 tokens (8500 in the messages, 500 in the completion). Please reduce the length of the messages or completion.", 8192],
  [{ type: 'error', error: { type: 'invalid_request_error', message: 'prompt is too long: 210000 tokens > 200000 maximum' } }, 200_000],
  [{ error: { code: 400, message: 'request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it', type: 'exceed_context_size_error' } }, 8192],
  ['Context size has been exceeded.', undefined],
  ['the prompt is longer than the context length currently available to the model; shorten the prompt', undefined],
  ["This model's maximum context length is 8192 tokens. However, your prompt contains 90000 characters (more than 65536 characters, which is the upper bound for 8192 input tokens).", 8192],
  ['Cannot keep the first tokens of the prompt (n_keep: 9000 >= n_ctx: 4096)', 4096],
  ['prompt token count of 9000 exceeds the limit of 8192', 8192],
  ['Your request exceeded model token limit: 262144 (requested: 300000)', 262_144],
  ['Your request has 9000 tokens. The limit is 8192.', 8192],
  ['This model accepts a maximum of 8192 tokens, and was given 9000 tokens.', 8192],
  ['Not enough context space for this conversation.', undefined],
  ['Your input should be shorter: it exceeds 8192 tokens, the most allowed.', undefined],
  ['The context window is exhausted.', undefined],
  ['Too much input, limit error 400', undefined],
  [{ error: { code: 'E17', prompt_tokens: 9000, context_window: 8192 } }, 8192],
  [{ errors: [{ title: 'Bad', detail: 'Chat history is too big' }] }, undefined],
  [{ error: { type: 'request_too_large', message: 'Refused.' } }, undefined],
  [{ error: { input: 'hello', reason: 'TOKEN_LIMIT_EXCEEDED' } }, undefined],
  ['Die Eingabe überschreitet die maximale Kontextlänge von 128.000 Tokens.', 128_000],
  ['Le contexte dépasse la limite de 8192 jetons.', 8192],
  ['La entrada es demasiado larga para este modelo.', undefined],
  ['O contexto excede o tamanho permitido.', undefined],
  ['La richiesta supera la finestra di contesto.', undefined],
  ['Превышена максимальная длина контекста.', undefined],
  ['输入内容超过模型最大上下文长度', undefined],
  ['入力トークン数が上限を超えています。', undefined],
  ['입력이 최대 컨텍스트 길이를 초과했습니다.', undefined],
])('%j is an overflow of the window %s', (body, window) => {
  for (const status of [200, 400, 422, 500]) expect(verdict(status, body)).toEqual({ kind: 'overflow', window });
});

// biome-ignore format: one case a line
test.each<[number, unknown, object]>([
  [429, "This model's maximum context length is 8192 tokens.", { kind: 'overflow', window: 8192 }],
  [429, 'Token limit exceeded.', retry],
  [429, 'This request would exceed the rate limit of 30,000 input tokens per minute. Reduce the prompt length.', retry],
  [429, 'Requests have exceeded token rate limit of your pricing tier. Please retry after 60 seconds.', { ...retry, afterMs: 60_000 }],
  [429, 'Rate limit reached on tokens per day (TPD): Limit 100000, Used 99000, Requested 2000. Please try again in 14m24s.', { kind: 'limit', afterMs: 864_000 }],
  [429, 'Limits are 20 requests per minute and 1000 per day.', retry],
  [429, { object: 'error', message: 'Service tier capacity exceeded for this model.', code: '3505' }, retry],
  [400, '请求过于频繁，输入 token 超过每分钟限制', retry],
  [402, { error: { message: 'This request would exceed your available credits.', metadata: { reason: 'in_flight_budget_exhausted' } } }, retry],
  [429, 'Rate limit exceeded: free-models-per-day', { kind: 'limit' }],
  [429, 'you have reached your weekly usage limit', quota],
  [429, 'The quota for this month is used up.', quota],
  [429, 'Your account balance is insufficient.', quota],
  [429, '账户已欠费', quota],
  [400, 'Saldo insuficiente.', quota],
  [400, 'You have reached your specified API usage limits.', quota],
  [403, 'Your token quota is exceeded.', quota],
  [403, 'Key limit exceeded.', quota],
  [403, 'Budget limit exceeded.', quota],

  [400, 'The model is still loading.', retry],
  [404, 'Model m is not ready yet', retry],
  [503, 'server busy, please try again.  maximum pending requests exceeded', retry],
  [500, 'model requires more system memory (40 GiB) than is available (8 GiB)', badRequest],
  [500, 'The model produced output that does not match the expected peg-native format', garbled],
  [500, 'Failed to parse input at pos 12: the prompt is too long, so I will read less', garbled],
  [500, 'error parsing tool call: invalid character', garbled],

  [404, { error: { type: 'not_found_error', message: 'model: m' } }, unknownModel],
  [404, { error: { code: 'DeploymentNotFound', message: 'No.' } }, unknownModel],
  [404, 'This is not a chat model and thus not supported in the v1/chat/completions endpoint.', unknownModel],
  [404, 'This model is only supported in v1/responses.', unknownModel],
  [400, 'No models loaded.', unknownModel],
  [400, { error: 'Bad value', model: 'm' }, badRequest],
  [404, 'No endpoints found that support tool use.', badRequest],
  [403, { error: { message: 'Request blocked by a guardrail' } }, refused],
  [400, { error: { code: 'content_filter', message: 'The prompt was filtered. Please modify your prompt and retry.' } }, refused],
  [400, { error: { code: 'bio_policy', message: 'No.' } }, refused],
  [403, { error: { code: 'misalignment_policy_violation', message: 'Blocked by our safety systems.' } }, { kind: 'halted' }],

  [422, { detail: [{ loc: ['body', 'top_p'], msg: 'Input should be greater than 0' }] }, badRequest],
  [400, 'There is more than one system message.', badRequest],
  [400, 'The input has too many images.', badRequest],
  [400, 'Could not finish the message because the model output limit was reached.', badRequest],
])('%i %j is %j', (status, body, expected) => {
  expect(verdict(status, body)).toEqual(expected);
});
