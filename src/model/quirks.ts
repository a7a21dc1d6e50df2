/** Every name under which something is remembered about an endpoint. */
import type { Quirks } from '../protocol/conversation.js';

export type QuirkName =
  /** Leave out this field of the request. */
  | `drop:${string}`
  /** Leave out this provider field of past replies. */
  | `strip:${string}`
  /** Every past reply must carry this field, even one that came without it. */
  | `fill:${string}`
  | `dropTool:${string}`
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
export type Known = { [Name in QuirkName]?: Quirks[string] };

/** `quirks` itself when the lesson holds nothing new. */
export function learn(quirks: Quirks, lesson: Known): Quirks {
  let next = quirks;
  for (const [name, value] of Object.entries(lesson)) {
    if (value !== undefined && value !== quirks[name]) next = { ...next, [name]: value };
  }
  return next;
}
