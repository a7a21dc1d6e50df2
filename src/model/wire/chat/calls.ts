/**
 * Tool calls, gathered from their parts. No single field says which call a part belongs to: `index` may be missing,
 * reused or drifting, and `id` empty, shared or fresh on every part. So the state of the arguments has a say too.
 */
import { isDeepStrictEqual } from 'node:util';
import type { ToolCall } from '../../../protocol/conversation.js';
import { asFields, asNumber, asString, type Fields, isEmpty, overlay, parseJson } from '../../../text/json.js';
import { ArgumentText, unwrapArguments } from './arguments.js';

export interface Part {
  index: number | undefined;
  id: string;
  name: string;
  fragment: string;
  extra: Fields;
}

interface Draft {
  index: number | undefined;
  id: string;
  name: string;
  args: ArgumentText;
  extra: Fields;
  /** The finished call in whose place this one began, and which it may turn out merely to repeat. */
  follows?: Draft;
  /** Its parts repeat the name under a changing id or index, so those no longer mark a new call. */
  drifts?: boolean;
}

export function readPart(raw: unknown): Part {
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
  readonly #drafts: Draft[] = [];
  readonly #toolNames: string[];

  constructor(toolNames: string[]) {
    this.#toolNames = toolNames;
  }

  get count(): number {
    return this.#drafts.length;
  }

  /** Returns the number of characters gained. */
  add(part: Part): number {
    if (!part.id && !part.name && !part.fragment && isEmpty(part.extra)) return 0;
    const draft = this.#draftFor(part);
    const size = () => draft.name.length + draft.args.length + (isEmpty(part.extra) ? 0 : sizeOf(draft.extra));
    const before = size();
    draft.id ||= part.id;
    draft.name = joinName(draft.name, part.name);
    draft.args.add(part.fragment);
    draft.extra = overlay(draft.extra, part.extra);
    return size() - before;
  }

  /** The calls in order of arrival, and whether the arguments of any were left unfinished. */
  end(): { calls: ToolCall[]; unfinished: boolean } {
    const kept: Draft[] = [];
    for (const draft of this.#drafts) {
      const text = draft.args.end();
      const previous = kept.at(-1);
      const { follows } = draft;
      if (follows && (isBlank(text) || isBlank(follows.args.end()) || sameArguments(text, follows.args.end()))) {
        if (isBlank(follows.args.end())) follows.args = draft.args;
        follows.extra = overlay(follows.extra, draft.extra);
      } else if (!draft.name && previous && !(text && previous.args.closed)) {
        // It never got a name, so it was a misnumbered part of the call before.
        previous.args.add(text);
        previous.extra = overlay(previous.extra, draft.extra);
      } else if (previous && supersedes(draft, previous)) {
        kept[kept.length - 1] = { ...draft, extra: overlay(previous.extra, draft.extra) };
      } else if (draft.name || text) {
        kept.push(draft);
      }
    }
    const calls = kept.map(({ id, name, args, extra }) => ({
      id,
      name: this.#toolName(name),
      arguments: unwrapArguments(args.end()),
      ...(!isEmpty(extra) && { extra }),
    }));
    return { calls, unfinished: kept.some((draft) => draft.args.open) };
  }

  #draftFor(part: Part): Draft {
    const near = this.#nearest(part);
    if (!near || this.#opensCall(part, near)) return this.#open(part.index, part.id, '');
    if (part.name && near.args.open && (hasMoved(part, near) || hasNewId(part, near))) near.drifts = true;
    if (!near.args.closed || !beginsObject(part.fragment)) return near;
    // A second object in the same place. With no id to tie the two, a part that brings its own name is another call.
    const draft = this.#open(part.index ?? near.index, near.id, near.name);
    const first = near.follows && sameArguments(near.args.end(), near.follows.args.end()) ? near.follows : near;
    if (part.id || !part.name || part.index !== undefined) draft.follows = first;
    return draft;
  }

  /** The call that the part would continue, if it continues any. */
  #nearest({ id, index }: Part): Draft | undefined {
    const withId = id ? this.#drafts.filter((draft) => draft.id === id) : [];
    const among = withId.length > 0 ? withId : this.#drafts;
    return (index === undefined ? undefined : among.findLast((draft) => draft.index === index)) ?? among.at(-1);
  }

  #opensCall(part: Part, near: Draft): boolean {
    const moved = hasMoved(part, near);
    const sameId = part.id !== '' && part.id === near.id;
    const renamed = part.name !== '' && near.name !== '' && part.name !== near.name;
    const midArguments = near.args.open && part.fragment !== '' && !beginsObject(part.fragment);

    if (midArguments && !renamed) return false;
    if (near.drifts && !renamed && !moved && (near.args.open || part.fragment === '')) return false;
    if (moved) return !sameId || part.name !== '';
    if (hasNewId(part, near)) return part.name ? near.name !== '' : near.args.closed;
    return renamed && !this.#continuesName(near, part.name);
  }

  #continuesName({ name, args }: Draft, piece: string): boolean {
    const joined = joinName(name, piece);
    if (this.#toolNames.some((tool) => tool.startsWith(joined))) return !args.closed;
    return args.length === 0 && !this.#toolNames.includes(name);
  }

  /** A server's parser may leave the template's namespace or a control token on the name. */
  #toolName(name: string): string {
    const bare = name.replace(/^\s*(?:(?:functions|default_api)[.:])?|<\|.*$/gs, '').trim();
    return this.#toolNames.includes(bare) ? bare : name;
  }

  #open(index: number | undefined, id: string, name: string): Draft {
    const draft = { index, id, name, args: new ArgumentText(), extra: {} };
    this.#drafts.push(draft);
    return draft;
  }
}

/** Whether `earlier` was only the start of this call, sent under another id or index. */
function supersedes(draft: Draft, earlier: Draft): boolean {
  if (draft.name !== earlier.name || (draft.index !== earlier.index && draft.id !== earlier.id)) return false;
  if (earlier.args.length === 0) return draft.drifts === true;
  return earlier.args.open && draft.args.end().startsWith(earlier.args.end());
}

const hasMoved = ({ index }: Part, near: Draft) =>
  index !== undefined && near.index !== undefined && index !== near.index;
const hasNewId = ({ id }: Part, near: Draft) => id !== '' && near.id !== '' && id !== near.id;
const joinName = (name: string, piece: string) => (piece.startsWith(name) ? piece : name + piece);
const beginsObject = (fragment: string) => /^\s*\{/.test(fragment);
const isBlank = (text: string) => /^\s*\{\s*\}\s*$/.test(text);
const sizeOf = (fields: Fields) => JSON.stringify(fields).length;
const sameArguments = (a: string, b: string) => isDeepStrictEqual(parseJson(a) ?? a, parseJson(b) ?? b);
