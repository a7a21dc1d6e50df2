/** A quirk is something that we remember about an endpoint. Tasks store these names, so they must not change. */
import type { Endpoint, Quirks } from '../protocol/conversation.js';

export type QuirkName =
  /** This field of the request is left out. */
  | `drop:${string}`
  /** This provider field of past replies is left out. */
  | `strip:${string}`
  /** Every past reply must carry this field, even one that came without it. */
  | `fill:${string}`
  | `dropTool:${string}`
  /** The endpoint takes only a part of JSON Schema. */
  | 'narrowSchemas'
  | `dropImage:${string}`
  | 'noVision'
  /** A tool's result takes only text, so its images follow in a message. */
  | 'picturesApart'
  /** `api` is the API that a refusal asked for. Each API that has been asked for is marked as `tried`. */
  | 'api'
  | `tried:${string}`
  /** This counts how often past reasoning has been refused. */
  | 'staleReasoning'
  /** Reasoning is valid only after exactly what it followed when it was made. */
  | 'boundReasoning'
  /** A call cannot be forced. */
  | 'noForce'
  /** Chat Completions must carry a `key` or `marks` for the prompt to be cached, and this says which. */
  | 'cacheBy'
  | 'noCacheMarks'
  /** OpenAI's cache is read only up to the end of an earlier request, or to a breakpoint. */
  | 'breakpoints'
  /** This is the other spelling of the output cap, which is used once the first has been refused. */
  | 'capField'
  | 'outputCap'
  /** Tools are taken only with `reasoning_effort` set to `none`. */
  | 'noReasoning'
  | 'plainIds'
  | 'signCalls'
  | 'nameResults'
  | 'noNullContent'
  | 'noSystemRole'
  /** Roles must alternate, and a user's message may not follow a tool's. */
  | 'alternate'
  | 'stallS'
  /** The time for a first token, and for silent thinking, is multiplied by this. */
  | 'patience'
  /** The model writes its notes between calls as thinking, whose text must be asked for. */
  | 'progressNotes'
  /** The endpoint's list of models gives this window. */
  | 'statedWindow'
  /** This counts the empty streams in a row. */
  | 'emptyStreams'
  | 'warnedOfLowUsage';

/** The model layer reads and writes quirks through this type, so that a misspelt name does not compile. */
export type KnownQuirks = { [Name in QuirkName]?: Quirks[string] };

/** A model's name tells us these quirks. Some save a refused request, and others no refusal would reveal. */
const BY_NAME: [model: RegExp, quirks: KnownQuirks][] = [
  [/^(?:gpt-\d|o\d)/, { cacheBy: 'key' }],
  [/^gpt-(?:5\.[6-9]|[6-9])/, { breakpoints: true }],
  // OpenRouter and other gateways name Anthropic's models this way.
  [/^~?anthropic\//, { cacheBy: 'marks' }],
  // This holds from Fable 5.1, and from Opus, Sonnet and Haiku 5.5.
  [/claude-[a-z]+-(?:5[-.][1-9]\b|[6-9]\b)/, { boundReasoning: true, noForce: true }],
  [/claude-(?:(?:fable|mythos)-[5-9]|(?:opus|sonnet)-(?:5[-.][5-9]|[6-9]))\b/, { progressNotes: true }],
];

export function presumedQuirks({ model, vision }: Endpoint): KnownQuirks {
  const rows = BY_NAME.filter(([pattern]) => pattern.test(model)).map(([, quirks]) => quirks);
  return Object.assign(vision === false ? { noVision: true } : {}, ...rows);
}

/** Returns `quirks` with the changes made. If nothing changes it returns the same object, which callers test for. */
export function withQuirks<Held extends Quirks | KnownQuirks>(quirks: Held, changes: KnownQuirks): Held {
  let next = quirks;
  for (const [name, value] of Object.entries(changes)) {
    if (value !== undefined && value !== (quirks as Quirks)[name]) next = { ...next, [name]: value };
  }
  return next;
}
