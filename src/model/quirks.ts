/** Every name under which something is remembered about an endpoint. */
import type { Endpoint, Quirks } from '../protocol/conversation.js';

export type QuirkName =
  /** Leave out this field of the request. */
  | `drop:${string}`
  /** Leave out this provider field of past replies. */
  | `strip:${string}`
  /** Every past reply must carry this field, even one that came without it. */
  | `fill:${string}`
  | `dropTool:${string}`
  /** Only a part of JSON Schema is taken. */
  | 'narrowSchemas'
  | `dropImage:${string}`
  | 'noVision'
  /** A tool's result takes only text, so its images follow in a message. */
  | 'picturesApart'
  /** The API that a refusal asked for, and each one that has been asked for. */
  | 'api'
  | `tried:${string}`
  /** How often past reasoning has been refused. */
  | 'staleReasoning'
  /** Reasoning is valid only after exactly what it followed when it was made. */
  | 'boundReasoning'
  /** A call cannot be forced. */
  | 'noForce'
  /** What Chat Completions must carry for the prompt to be cached: a `key`, or `marks`. */
  | 'cacheBy'
  | 'noCacheMarks'
  /** OpenAI's cache is read only up to the end of an earlier request, or to a breakpoint. */
  | 'breakpoints'
  /** The other spelling of the output cap, once the first was refused. */
  | 'capField'
  | 'outputCap'
  /** Tools are taken only with `reasoning_effort` set to `none`. */
  | 'noReasoning'
  | 'plainIds'
  | 'signCalls'
  | 'nameResults'
  | 'noNullContent'
  | 'noSystemRole'
  /** Roles must take turns, and a user may not follow a tool. */
  | 'alternate'
  | 'stallS'
  /** Empty streams in a row. */
  | 'emptyStreams'
  | 'warnedOfLowUsage';

/** Quirks as this layer reads and writes them, so that a misspelt name does not compile. */
export type KnownQuirks = { [Name in QuirkName]?: Quirks[string] };

/** What a model's name tells, which saves a refusal, or which no refusal would tell. */
const BY_NAME: [model: RegExp, quirks: KnownQuirks][] = [
  [/^(?:gpt-\d|o\d)/, { cacheBy: 'key' }],
  [/^gpt-(?:5\.[6-9]|[6-9])/, { breakpoints: true }],
  // As OpenRouter and other gateways name them.
  [/^~?anthropic\//, { cacheBy: 'marks' }],
  // From Fable 5.1, and Opus, Sonnet and Haiku 5.5.
  [/claude-[a-z]+-(?:5[-.][1-9]\b|[6-9]\b)/, { boundReasoning: true, noForce: true }],
];

export function presumedQuirks({ model, vision }: Endpoint): KnownQuirks {
  const rows = BY_NAME.filter(([pattern]) => pattern.test(model)).map(([, quirks]) => quirks);
  return Object.assign(vision === false ? { noVision: true } : {}, ...rows);
}

/** `quirks` itself when the lesson holds nothing new. */
export function withQuirks<Held extends Quirks | KnownQuirks>(quirks: Held, changes: KnownQuirks): Held {
  let next = quirks;
  for (const [name, value] of Object.entries(changes)) {
    if (value !== undefined && value !== (quirks as Quirks)[name]) next = { ...next, [name]: value };
  }
  return next;
}
