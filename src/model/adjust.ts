/**
 * Finds a change to the request that may cure a refusal. Each rule returns quirks to remember, and body.ts and the
 * wires apply them to the next request.
 */
import { asNumber } from '../text/json.js';
import { API_NAMES, APIS, apiNamed } from './apis.js';
import { WIDE } from './narrow-schema.js';
import { readOverflow } from './overflow.js';
import { withQuirks } from './quirks.js';
import type { Refusal } from './refusal.js';
import type { Adjustment, AdjustmentRule, RefusedRequest } from './wire/wire.js';
import { mentionsField, REQUIRED, UNSUPPORTED } from './wording.js';

const ESSENTIAL_FIELDS = ['model', 'stream', 'tools'];
/** We add these fields ourselves, so we drop them without a warning. Any other field is one that the user asked for. */
const OPTIONAL_FIELDS = ['stream_options', 'tool_choice', 'parallel_tool_calls', 'include', 'prompt_cache_key'];
const FIELD_ALIASES: Record<string, RegExp> = {
  stream_options: /include_usage/,
  tool_choice: /toolChoice|forc(?:ed?|es|ing) (?:\w+ )?(?:tool|function)|function.calling.(?:mode|config)/i,
  parallel_tool_calls: /parallel (?:tool|function)/i,
  reasoning_effort: /not support (?:thinking|reasoning)\W*$|invalid (?:reasoning|think) value|thinking.level/im,
  reasoning: /reasoning.effort/i,
  output_config: /\beffort\b/i,
  thinking: /adaptive thinking/i,
  include: /encrypted.content/i,
};
const BOUND_REASONING = /bound to a different conversation/i;
const STALE_REASONING =
  /(?:invalid|corrupt\w*|expired)\W+(?:thought.)?signature|signature\W+is (?:not valid|invalid)|(?:not|n't) be (?:decrypted|verified)|invalid_encrypted_content|without its required|items are not persisted|thinking.{0,80}cannot be modified/i;
const NO_VISION =
  /multi-?modal|mmproj|(?:not|n't) (?:\w+ )?(?:support|accept)s?\W+(?:\w+ )?(?:image(?:s|_url| input)|vision)|(?:image(?:s|_url| inputs?| content)|vision)\W+(?:is |are )?(?:not|only|un) ?(?:support|allow|enabled)|(?:support|required for) image input|unknown variant\W+(?:image|input_image)|text.only|content\W+must be a string/i;
const DEFAULT_CAP = 8192;
/** A number below this in an error is more likely a status code than a limit on output. */
const SMALLEST_CAP = 512;

/**
 * Returns the first adjustment that changes a quirk. One that is already in force is skipped, so each is tried once.
 */
export function adjust(refused: RefusedRequest): Adjustment | undefined {
  const { failureClass, refusal, wire, quirks } = refused;
  // The error for a garbled call names its tool, but the fault is the model's, so the tool must not be dropped.
  if (['person', 'garbled', 'limit', 'halted'].includes(failureClass.kind)) return undefined;
  // Local servers answer 500 to a request that they dislike. Any other temporary error is not about the request.
  if (failureClass.kind === 'retry' && refusal.status !== 500) return undefined;
  const rules: AdjustmentRule[] = [
    switchApi,
    dropStaleReasoning,
    dropCacheMarks,
    turnOffVision,
    ...wire.rules,
    narrowSchemas,
    dropTool,
    dropImages,
    lowerCapToFitPrompt,
    changeCap,
    dropField,
  ];
  for (const rule of rules) {
    const adjustment = rule(refused);
    if (adjustment && withQuirks(quirks, adjustment.quirks) !== quirks) return adjustment;
  }
  return undefined;
}

function switchApi({ refusal: { text }, failureClass, request, quirks }: RefusedRequest): Adjustment | undefined {
  const own = apiNamed(request.endpoint.api);
  const current = apiNamed(quirks.api ?? own);
  const other = API_NAMES.find((api) => api !== current && !quirks[`tried:${api}`] && APIS[api].named.test(text));
  if (other && failureClass.kind !== 'overflow')
    return {
      quirks: { api: other, [`tried:${other}`]: true },
      warning: `The ${other} API is used, as the endpoint asks`,
    };
  // A gateway may tell us to use an API that it does not serve. We then go back to the configured one.
  const isMissingApi = failureClass.kind === 'final' && failureClass.reason === 'bad_endpoint';
  if (current === own || !isMissingApi) return undefined;
  return { quirks: { api: own }, warning: `The ${own} API is used after all` };
}

/**
 * Both quirks change the `source` that a reply must have. So earlier reasoning is left out, and later reasoning is
 * sent.
 */
function dropStaleReasoning({ refusal: { text }, reasoning, quirks }: RefusedRequest): Adjustment | undefined {
  if (!reasoning || !STALE_REASONING.test(text)) return undefined;
  const staleReasoning = (asNumber(quirks.staleReasoning) ?? 0) + 1;
  return {
    quirks: BOUND_REASONING.test(text) && !quirks.boundReasoning ? { boundReasoning: true } : { staleReasoning },
    warning: 'The reasoning of earlier turns is left out, because it was refused',
  };
}

function dropCacheMarks({ refusal: { text } }: RefusedRequest): Adjustment | undefined {
  if (!text.includes('cache_control')) return undefined;
  return {
    quirks: { noCacheMarks: true },
    warning: 'The prompt is not cached, because the marks for that were refused',
  };
}

function turnOffVision({ refusal: { text }, newestImages }: RefusedRequest): Adjustment | undefined {
  if (newestImages.length === 0 || !NO_VISION.test(text)) return undefined;
  return { quirks: { noVision: true }, warning: 'The model cannot see images, and gets a sentence in place of each' };
}

/** Drops the newest images, since older ones have been accepted before. If that fails, the next refusal drops more. */
function dropImages({ refusal, newestImages }: RefusedRequest): Adjustment | undefined {
  if (!/image/i.test(refusal.text) || !blamesRequest(refusal)) return undefined;
  const quirks = Object.fromEntries(newestImages.map((file) => [`dropImage:${file}`, true]));
  return { quirks, warning: 'An image is left out, because it was refused' };
}

function narrowSchemas({ refusal, body }: RefusedRequest): Adjustment | undefined {
  const isAboutTools =
    /function_?declarations|\btools(?:\[|\.|\/)\d|schema/i.test(refusal.text) && blamesRequest(refusal);
  return isAboutTools && WIDE.test(JSON.stringify(body.tools ?? '')) ? { quirks: { narrowSchemas: true } } : undefined;
}

function dropTool({ refusal: { text, status }, toolNames: offered }: RefusedRequest): Adjustment | undefined {
  // With one tool left, the fault is more likely in how the endpoint takes tools at all.
  if (offered.length < 2 || (status >= 500 && !/schema/i.test(text))) return undefined;
  const position = /function_?declarations\[(\d+)/i.exec(text) ?? /\btools(?:\[|\.|\/)(\d+)/.exec(text);
  const quoted = /schema|parameters|definition/i.test(text) ? /(?:function|tool):? ['"`]?([\w.-]*\w)/gi : undefined;
  const named =
    quoted && [...text.matchAll(quoted)].map(([, name = '']) => name).find((name) => offered.includes(name));
  const name = named ?? (position ? offered[Number(position[1])] : undefined);
  if (name === undefined) return undefined;
  return { quirks: { [`dropTool:${name}`]: true }, warning: `The tool ${name} is left out, because it was refused` };
}

/** Cures an overflow that is caused by the tokens reserved for the reply. No compaction would cure that. */
function lowerCapToFitPrompt(refused: RefusedRequest): Adjustment | undefined {
  const { refusal, failureClass, request } = refused;
  if (failureClass.kind !== 'overflow' || failureClass.window === undefined) return undefined;
  const { input = request.promptTokens, output = capOf(refused)?.value ?? 0 } = readOverflow(refusal.text) ?? {};
  // The cap is a fixed share of the window, so that it does not dwindle as the prompt grows.
  const outputCap = Math.floor(failureClass.window / 4);
  const cures = input + output > failureClass.window && input + outputCap <= failureClass.window;
  return cures && blamesPrompt(refusal) ? { quirks: { outputCap } } : undefined;
}

function changeCap(refused: RefusedRequest): Adjustment | undefined {
  const { refusal, failureClass, wire, quirks } = refused;
  const { text, message } = refusal;
  if (!/max[_ ]?(?:completion|output|new)?[_ ]?tokens/i.test(text)) return undefined;
  if (failureClass.kind === 'overflow' && blamesPrompt(refusal)) return undefined;
  if (!blamesRequest(refusal)) return undefined;
  const cap = capOf(refused);
  if (!cap) return REQUIRED.test(text) ? { quirks: { outputCap: DEFAULT_CAP } } : undefined;

  const numbers = [...message.replace(/(\d),(?=\d{3}\b)/g, '$1').matchAll(/(?<![\w.-])\d{3,}(?![\w-])/g)].map(Number);
  const limits = numbers.filter((n) => n >= SMALLEST_CAP && n < cap.value);
  // If the stated bound is itself out of range, the cap must be one less.
  const excluded = /\(exclusive\)|less than (?!or)/.test(message) ? 1 : 0;
  if (limits.length > 0) return { quirks: { outputCap: Math.max(...limits) - excluded } };
  if (wire.defaultCap) return { quirks: { outputCap: Math.min(cap.value, DEFAULT_CAP) } };
  const capField = wire.capFields.find((field) => field !== cap.name);
  if (capField && !quirks.capField && UNSUPPORTED.test(text)) return { quirks: { capField } };
  return { quirks: { [`drop:${cap.name}`]: true }, warning: 'The output cap is left out, because it was refused' };
}

function dropField({ refusal, failureClass, body, wire }: RefusedRequest): Adjustment | undefined {
  if (failureClass.kind === 'overflow' || !blamesRequest(refusal)) return undefined;
  const { text } = refusal;
  const essential = [...ESSENTIAL_FIELDS, ...wire.essential, ...wire.capFields];
  const named = Object.keys(body).filter(
    (name) => !essential.includes(name) && (mentionsField(text, name) || FIELD_ALIASES[name]?.test(text)),
  );
  // If the error names two fields, we drop our own before the user's.
  const name = named.find((field) => OPTIONAL_FIELDS.includes(field)) ?? named[0];
  if (name === undefined) return undefined;
  const warning = OPTIONAL_FIELDS.includes(name) ? undefined : `The field ${name} is left out, because it was refused`;
  return { quirks: { [`drop:${name}`]: true }, warning };
}

/**
 * A server's own fault may mention a field in passing, so a 5xx counts only if it also says that the request is wrong.
 */
function blamesRequest({ status, text }: Refusal): boolean {
  return status < 500 || UNSUPPORTED.test(text) || /invalid|must be|too large/i.test(text);
}

function blamesPrompt({ message }: Refusal): boolean {
  return /input|prompt|messages?\b|requested|context length is|got -/i.test(message);
}

function capOf({ body, wire }: RefusedRequest): { name: string; value: number } | undefined {
  const name = wire.capFields.find((field) => field in body);
  return name ? { name, value: asNumber(body[name]) ?? 0 } : undefined;
}
