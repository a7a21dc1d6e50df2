/** Refusals that we can cure by asking differently. Each rule names what to remember; body.ts and history.ts obey. */
import type { Quirks } from '../protocol/conversation.js';
import { asFields, asList, asNumber } from '../protocol/json.js';
import { type Body, CAP_FIELDS } from './body.js';
import { readOverflow } from './overflow.js';
import { type Known, learn } from './quirks.js';
import type { Refusal } from './refusal.js';
import type { FailureClass } from './types.js';

export interface Refused {
  refusal: Refusal;
  verdict: FailureClass;
  body: Body;
  quirks: Quirks;
  promptTokens: number;
}

/** `warning` is for a change that the user would notice. */
type Lesson = { quirks: Known; warning?: string };
type Rule = (refused: Refused) => Lesson | undefined;

const UNWANTED =
  /unsupported|(?:not|n't) (?:\w+ )?(?:support|permit|allow|accept|recogni|expect)|unknown|unrecogni|unexpected|extra[ _](?:forbidden|input|field)|additional propert/i;
const WANTED = /passed back|missing|required|must (?:be (?:provided|present|included)|include|contain)/i;
const ESSENTIAL = ['model', 'messages', 'stream', 'tools', ...CAP_FIELDS];
const STANDARD = ['role', 'content', 'tool_calls', 'id', 'type', 'function'];
/** Ours to drop in silence; any other field is one that the user asked for. */
const HINTS = ['stream_options', 'tool_choice', 'parallel_tool_calls'];
const ALIASES: Record<string, RegExp> = {
  stream_options: /include_usage/,
  tool_choice: /toolChoice|forc(?:ed?|es|ing) (?:\w+ )?(?:tool|function)|function.calling.(?:mode|config)/i,
  parallel_tool_calls: /parallel (?:tool|function)/i,
  reasoning_effort: /not support (?:thinking|reasoning)\W*$|invalid (?:reasoning|think) value|thinking.level/im,
};
const STALE =
  /(?:invalid|corrupt\w*|expired)\W+(?:thought.)?signature|signature\W+is (?:not valid|invalid)|(?:not|n't) be (?:decrypted|verified)/i;
const DEFAULT_CAP = 8192;
/** A smaller number in a message is more likely a status code than a limit. */
const SMALLEST_CAP = 512;

const HISTORY_RULES: [pattern: RegExp, quirks: Known][] = [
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

const RULES: Rule[] = [
  ...HISTORY_RULES.map(
    ([pattern, quirks]): Rule =>
      ({ refusal }) =>
        pattern.test(refusal.text) ? { quirks } : undefined,
  ),
  turnOffReasoning,
  fillReasoning,
  stripEcho,
  dropTool,
  makeRoomForPrompt,
  changeCap,
  dropField,
];

/** The quirks to try again with. A rule that teaches nothing new is passed over, so each is tried once. */
export function adjust(refused: Refused): { quirks: Quirks; warning: string | undefined } | undefined {
  const { verdict, refusal } = refused;
  // A garbled call names its tool too, but the fault is the model's.
  if (verdict.kind === 'person' || verdict.kind === 'garbled') return undefined;
  // Local servers answer 500 to a request that they dislike; any other passing fault is not about the request.
  if (verdict.kind === 'retry' && refusal.status !== 500) return undefined;
  for (const rule of RULES) {
    const lesson = rule(refused);
    const quirks = learn(refused.quirks, lesson?.quirks ?? {});
    if (quirks !== refused.quirks) return { quirks, warning: lesson?.warning };
  }
  return undefined;
}

/** Leaving the field out would not do, since these models reason by default. */
function turnOffReasoning({ refusal: { text } }: Refused): Lesson | undefined {
  if (!/\btools\b/i.test(text) || !/set\W+reasoning.effort\W+to\W+none/i.test(text)) return undefined;
  return { quirks: { noReasoning: true }, warning: 'Reasoning is turned off, because it was refused beside tools' };
}

function fillReasoning({ refusal: { text } }: Refused): Lesson | undefined {
  if (!text.includes('reasoning_content') || !WANTED.test(text) || UNWANTED.test(text)) return undefined;
  return { quirks: { 'fill:reasoning_content': true, 'strip:reasoning_content': false } };
}

function stripEcho({ refusal: { text }, body, quirks }: Refused): Lesson | undefined {
  const replies = body.messages.filter(({ role }) => role === 'assistant');
  const holders = replies.flatMap((reply) => [reply, ...asList(reply.tool_calls).map(asFields)]);
  const echoed = [...new Set(holders.flatMap(Object.keys))].filter(
    (name) => !STANDARD.includes(name) && !quirks[`fill:${name}`],
  );
  const hasParts = replies.some(({ content }) => Array.isArray(content));
  const stale = STALE.test(text);
  if (!stale && !UNWANTED.test(text) && !/remove|must not/i.test(text)) return undefined;
  const refused = echoed.filter((name) => stale || names(text, name));
  if (hasParts && (stale || /thinking|\bcontent\b/.test(text))) refused.push('content');
  return { quirks: Object.fromEntries(refused.map((name) => [`strip:${name}`, true])) };
}

function dropTool({ refusal: { text, status }, body: { tools = [] } }: Refused): Lesson | undefined {
  // With one tool left, the fault is more likely in how the endpoint takes tools at all.
  if (tools.length < 2 || (status >= 500 && !/schema/i.test(text))) return undefined;
  const offered = tools.map((tool) => tool.function.name);
  const position = /function_?declarations\[(\d+)/i.exec(text) ?? /\btools(?:\[|\.|\/)(\d+)/.exec(text);
  const quoted = /schema|parameters|definition/i.test(text) ? /(?:function|tool):? ['"`]?([\w.-]*\w)/gi : undefined;
  const named =
    quoted && [...text.matchAll(quoted)].map(([, name = '']) => name).find((name) => offered.includes(name));
  const name = named ?? (position ? offered[Number(position[1])] : undefined);
  if (name === undefined) return undefined;
  return { quirks: { [`dropTool:${name}`]: true }, warning: `The tool ${name} is left out, because it was refused` };
}

/** An overflow caused by the room set aside for the reply, which no compaction would cure. */
function makeRoomForPrompt({ refusal, verdict, body, promptTokens }: Refused): Lesson | undefined {
  if (verdict.kind !== 'overflow' || verdict.window === undefined) return undefined;
  const { input = promptTokens, output = capOf(body)?.value ?? 0 } = readOverflow(refusal.text) ?? {};
  // A fixed share, so that the cap does not dwindle as the prompt grows.
  const outputCap = Math.floor(verdict.window / 4);
  const cures = input + output > verdict.window && input + outputCap <= verdict.window;
  return cures && blamesPrompt(refusal) ? { quirks: { outputCap } } : undefined;
}

function changeCap({ refusal, verdict, body, quirks }: Refused): Lesson | undefined {
  const { text, said } = refusal;
  if (!/max[_ ]?(?:completion|output|new)?[_ ]?tokens/i.test(text)) return undefined;
  if (verdict.kind === 'overflow' && blamesPrompt(refusal)) return undefined;
  if (!blamesRequest(refusal)) return undefined;
  const cap = capOf(body);
  if (!cap) return WANTED.test(text) ? { quirks: { outputCap: DEFAULT_CAP } } : undefined;

  const numbers = [...said.replace(/(\d),(?=\d{3}\b)/g, '$1').matchAll(/(?<![\w.-])\d{3,}(?![\w-])/g)].map(Number);
  const limits = numbers.filter((n) => n >= SMALLEST_CAP && n < cap.value);
  // One less, where the stated bound is itself out of range.
  const slack = /\(exclusive\)|less than (?!or)/.test(said) ? 1 : 0;
  if (limits.length > 0) return { quirks: { outputCap: Math.max(...limits) - slack } };
  if (!quirks.capField && UNWANTED.test(text)) return { quirks: { capField: CAP_FIELDS.find((f) => f !== cap.name) } };
  return { quirks: { [`drop:${cap.name}`]: true }, warning: 'The output cap is left out, because it was refused' };
}

function dropField({ refusal, verdict, body }: Refused): Lesson | undefined {
  if (verdict.kind === 'overflow' || !blamesRequest(refusal)) return undefined;
  const { text } = refusal;
  const named = Object.keys(body).filter(
    (name) => !ESSENTIAL.includes(name) && (names(text, name) || ALIASES[name]?.test(text)),
  );
  // Where two fields clash, ours gives way to the user's.
  const name = named.find((field) => HINTS.includes(field)) ?? named[0];
  if (name === undefined) return undefined;
  const warning = HINTS.includes(name) ? undefined : `The field ${name} is left out, because it was refused`;
  return { quirks: { [`drop:${name}`]: true }, warning };
}

/** A server's own fault may mention a field in passing. */
function blamesRequest({ status, text }: Refusal): boolean {
  return status < 500 || UNWANTED.test(text) || /invalid|must be|too large/i.test(text);
}

function blamesPrompt({ said }: Refusal): boolean {
  return /input|prompt|messages?\b|requested|context length is|got -/i.test(said);
}

function capOf(body: Body): { name: string; value: number } | undefined {
  const name = CAP_FIELDS.find((field) => field in body);
  return name && { name, value: asNumber(body[name]) ?? 0 };
}

/** A field that is also an everyday word, such as `user` or `stop`, counts only where it is set off as a name. */
function names(text: string, field: string): boolean {
  const word = field.replace(/[^\w]/g, '.').replaceAll('_', '[_ ]?');
  const pattern = field.includes('_')
    ? `\\b${word}\\b`
    : `(?:['"\`.]|(?:param|parameter|argument|field|property|supplied)s?:? )${word}\\b|^${word}\\b`;
  return new RegExp(pattern, 'im').test(text);
}
