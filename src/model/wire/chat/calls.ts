/**
 * Builds tool calls from their deltas. No single field says which call a delta belongs to: `index` may be missing,
 * reused or drifting, and `id` may be empty, shared or new on every delta. So the state of the arguments counts too.
 */
import { isDeepStrictEqual } from 'node:util';
import type { ToolCall } from '../../../protocol/conversation.js';
import { asFields, asNumber, asString, type Fields, isEmpty, overlay, parseJson } from '../../../text/json.js';
import { ArgumentText, unwrapArguments } from './arguments.js';

export interface CallDelta {
  index: number | undefined;
  id: string;
  name: string;
  fragment: string;
  extra: Fields;
}

interface PartialCall {
  index: number | undefined;
  id: string;
  name: string;
  args: ArgumentText;
  extra: Fields;
  /** This call began in the place of that finished one, and may turn out only to repeat it. */
  follows?: PartialCall;
  /** The call's deltas repeat its name under a changing id or index, so such a change does not begin a new call. */
  drifts?: boolean;
}

export function readCallDelta(raw: unknown): CallDelta {
  const { index, id, type: _type, function: inner, ...rest } = asFields(raw);
  const { name: flatName, arguments: flatArguments, ...outer } = rest;
  const { name = flatName, arguments: args = flatArguments, ...innerExtra } = asFields(inner);
  return {
    index: asNumber(index),
    id: typeof id === 'number' ? String(id) : asString(id),
    name: asString(name),
    fragment: typeof args === 'object' && args !== null ? JSON.stringify(args) : asString(args),
    extra: overlay({}, { ...outer, function: overlay({}, innerExtra) }),
  };
}

export class Calls {
  readonly #calls: PartialCall[] = [];
  readonly #toolNames: string[];

  constructor(toolNames: string[]) {
    this.#toolNames = toolNames;
  }

  get count(): number {
    return this.#calls.length;
  }

  /** Returns the number of characters gained. */
  add(delta: CallDelta): number {
    if (!delta.id && !delta.name && !delta.fragment && isEmpty(delta.extra)) return 0;
    const call = this.#callFor(delta);
    const size = () => call.name.length + call.args.length + (isEmpty(delta.extra) ? 0 : sizeOf(call.extra));
    const before = size();
    call.id ||= delta.id;
    call.name = joinName(call.name, delta.name);
    call.args.add(delta.fragment);
    call.extra = overlay(call.extra, delta.extra);
    return size() - before;
  }

  /** Returns the calls in order of arrival, and says whether the arguments of any were left unfinished. */
  end(): { calls: ToolCall[]; unfinished: boolean } {
    const kept: PartialCall[] = [];
    for (const call of this.#calls) {
      const text = call.args.end();
      const previous = kept.at(-1);
      const { follows } = call;
      if (follows && isSameCall(text, follows.args.end())) {
        if (isBlank(follows.args.end())) follows.args = call.args;
        follows.extra = overlay(follows.extra, call.extra);
      } else if (!call.name && previous && !(text && previous.args.closed)) {
        // This call never got a name, so it was a misnumbered piece of the call before.
        previous.args.add(text);
        previous.extra = overlay(previous.extra, call.extra);
      } else if (previous && supersedes(call, previous)) {
        kept[kept.length - 1] = { ...call, extra: overlay(previous.extra, call.extra) };
      } else if (call.name || text) {
        kept.push(call);
      }
    }
    const calls = kept.map(({ id, name, args, extra }) => ({
      id,
      name: this.#toolName(name),
      arguments: unwrapArguments(args.end()),
      ...(!isEmpty(extra) && { extra }),
    }));
    return { calls, unfinished: kept.some((call) => call.args.open) };
  }

  #callFor(delta: CallDelta): PartialCall {
    const nearest = this.#nearest(delta);
    if (!nearest || this.#opensCall(delta, nearest)) return this.#open(delta.index, delta.id, '');
    if (delta.name && nearest.args.open && (hasMoved(delta, nearest) || hasNewId(delta, nearest)))
      nearest.drifts = true;
    if (!nearest.args.closed || !beginsObject(delta.fragment)) return nearest;
    // A second JSON object begins in the same place. It may repeat the first, unless it has a name but no id or index.
    const call = this.#open(delta.index ?? nearest.index, nearest.id, nearest.name);
    const first =
      nearest.follows && sameArguments(nearest.args.end(), nearest.follows.args.end()) ? nearest.follows : nearest;
    if (delta.id || !delta.name || delta.index !== undefined) call.follows = first;
    return call;
  }

  /** Returns the call that the delta would continue, if it continues any. */
  #nearest({ id, index }: CallDelta): PartialCall | undefined {
    const withId = id ? this.#calls.filter((call) => call.id === id) : [];
    const among = withId.length > 0 ? withId : this.#calls;
    return (index === undefined ? undefined : among.findLast((call) => call.index === index)) ?? among.at(-1);
  }

  #opensCall(delta: CallDelta, nearest: PartialCall): boolean {
    const moved = hasMoved(delta, nearest);
    const sameId = delta.id !== '' && delta.id === nearest.id;
    const renamed = delta.name !== '' && nearest.name !== '' && delta.name !== nearest.name;
    const midArguments = nearest.args.open && delta.fragment !== '' && !beginsObject(delta.fragment);

    if (midArguments && !renamed) return false;
    if (nearest.drifts && !renamed && !moved && (nearest.args.open || delta.fragment === '')) return false;
    if (moved) return !sameId || delta.name !== '';
    if (hasNewId(delta, nearest)) return delta.name ? nearest.name !== '' : nearest.args.closed;
    return renamed && !this.#continuesName(nearest, delta.name);
  }

  #continuesName({ name, args }: PartialCall, piece: string): boolean {
    const joined = joinName(name, piece);
    if (this.#toolNames.some((tool) => tool.startsWith(joined))) return !args.closed;
    return args.length === 0 && !this.#toolNames.includes(name);
  }

  /** A server's parser may leave the template's namespace or a control token on the name. */
  #toolName(name: string): string {
    const bare = name.replace(/^\s*(?:(?:functions|default_api)[.:])?|<\|.*$/gs, '').trim();
    return this.#toolNames.includes(bare) ? bare : name;
  }

  #open(index: number | undefined, id: string, name: string): PartialCall {
    const call = { index, id, name, args: new ArgumentText(), extra: {} };
    this.#calls.push(call);
    return call;
  }
}

/** Two sets of arguments in one place are of one call if they are equal, or if either is only a placeholder. */
function isSameCall(args: string, earlierArgs: string): boolean {
  return isBlank(args) || isBlank(earlierArgs) || sameArguments(args, earlierArgs);
}

/** Says whether `earlier` was only the start of this call, sent under another id or index. */
function supersedes(call: PartialCall, earlier: PartialCall): boolean {
  if (call.name !== earlier.name || (call.index !== earlier.index && call.id !== earlier.id)) return false;
  if (earlier.args.length === 0) return call.drifts === true;
  return earlier.args.open && call.args.end().startsWith(earlier.args.end());
}

const hasMoved = ({ index }: CallDelta, nearest: PartialCall) =>
  index !== undefined && nearest.index !== undefined && index !== nearest.index;
const hasNewId = ({ id }: CallDelta, nearest: PartialCall) => id !== '' && nearest.id !== '' && id !== nearest.id;
const joinName = (name: string, piece: string) => (piece.startsWith(name) ? piece : name + piece);
const beginsObject = (fragment: string) => /^\s*\{/.test(fragment);
const isBlank = (text: string) => /^\s*\{\s*\}\s*$/.test(text);
const sizeOf = (fields: Fields) => JSON.stringify(fields).length;
const sameArguments = (a: string, b: string) => isDeepStrictEqual(parseJson(a) ?? a, parseJson(b) ?? b);
