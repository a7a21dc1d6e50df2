/** These rules adjust a request for what the many servers of Chat Completions refuse. */
import { asFields, asList } from '../../../text/json.js';
import type { KnownQuirks } from '../../quirks.js';
import { mentionsField, REQUIRED, UNSUPPORTED } from '../../wording.js';
import type { Adjustment, AdjustmentRule, RefusedRequest } from '../wire.js';

const STANDARD_FIELDS = ['role', 'content', 'tool_calls', 'id', 'type', 'function'];

const HISTORY_RULES: [pattern: RegExp, quirks: KnownQuirks][] = [
  [/missing (?:a )?\W?thought.?signature|thought.?signature\W? is (?:missing|required)/i, { signCalls: true }],
  [
    /tool[ _]?(?:call|use)s?(?:[[.]\d+\]?)?[ _.]?id\b.{0,80}(?:must be a|length|too long|pattern|characters)/is,
    { plainIds: true },
  ],
  [
    /role\W+user\W+after role\W+tool|must alternate|alternat\w+ (?:between )?(?:user|roles)|(?:successive|consecutive) user/i,
    { alternate: true },
  ],
  [
    /(?:system (?:role|messages?)|developer instruction)s? (?:is |are )?not (?:supported|enabled|allowed)|not support\W+system\b/i,
    { noSystemRole: true, alternate: true },
  ],
  [/function_response\.name|tool message.{0,40}\bname\b.{0,20}required/i, { nameResults: true }],
  [/\bcontent\b.{0,80}(?:\bnull\b|\bnil\b|NoneType|valid string|be a string)/is, { noNullContent: true }],
];

export const RULES: AdjustmentRule[] = [
  ...HISTORY_RULES.map(
    ([pattern, quirks]): AdjustmentRule =>
      ({ refusal }) =>
        pattern.test(refusal.text) ? { quirks } : undefined,
  ),
  turnOffReasoning,
  fillReasoning,
  stripProviderFields,
];

/** Sets `reasoning_effort` to `none`. Leaving the field out would not do, since these models reason by default. */
function turnOffReasoning({ refusal: { text } }: RefusedRequest): Adjustment | undefined {
  if (!/\btools\b/i.test(text) || !/set\W+reasoning.effort\W+to\W+none/i.test(text)) return undefined;
  return { quirks: { noReasoning: true }, warning: 'Reasoning is turned off, because it was refused beside tools' };
}

function fillReasoning({ refusal: { text } }: RefusedRequest): Adjustment | undefined {
  if (!text.includes('reasoning_content') || !REQUIRED.test(text) || UNSUPPORTED.test(text)) return undefined;
  return { quirks: { 'fill:reasoning_content': true, 'strip:reasoning_content': false } };
}

function stripProviderFields({ refusal: { text }, body, quirks }: RefusedRequest): Adjustment | undefined {
  if (!UNSUPPORTED.test(text) && !/remove|must not/i.test(text)) return undefined;
  const replies = asList(body.messages)
    .map(asFields)
    .filter(({ role }) => role === 'assistant');
  const holders = replies.flatMap((reply) => [reply, ...asList(reply.tool_calls).map(asFields)]);
  const refused = [...new Set(holders.flatMap(Object.keys))].filter(
    (name) => !STANDARD_FIELDS.includes(name) && !quirks[`fill:${name}`] && mentionsField(text, name),
  );
  if (replies.some(({ content }) => Array.isArray(content)) && /thinking|\bcontent\b/.test(text))
    refused.push('content');
  return { quirks: Object.fromEntries(refused.map((name) => [`strip:${name}`, true])) };
}
