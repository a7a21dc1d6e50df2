/** The pieces that a report is made of. Every text is plain, except for `code` in backticks and what is `told`. */
import { clip, oneLine, printable } from '../../text/strings.js';

export interface Point {
  text: string;
  /** These lines stand under the text. */
  notes?: string[];
  /** This is the model's Markdown on the point. */
  told?: string;
  isDone?: boolean;
  isDoubt?: boolean;
  /** The page shows this in a drawing too, and so folds it away. */
  isDrawn?: boolean;
}

/** A repository's pull-request template, and what to say in it of the tests. */
export interface Form {
  template: string;
  tested: Point[];
}

/** What is `told` is the model's Markdown. Past a list's `limit`, Markdown only counts the points, and the page folds them away. */
export type Block =
  | { kind: 'text' | 'quote' | 'output'; text: string }
  | { kind: 'told'; text: string; form?: Form }
  | { kind: 'list'; items: Point[]; limit: number };

export interface Section {
  title: string;
  blocks: Block[];
}

/** This is for an id or a command of ours, which has no backtick and must not be cut. */
export const quoted = (text: string): string => `\`${text}\``;

export const code = (text: string): string => (text.includes('`') ? oneLine(text, 100) : `\`${oneLine(text, 100)}\``);

export const prose = (kind: 'text' | 'quote', text: string | false | undefined, limit = 1000): Block[] =>
  text ? [{ kind, text: printable(clip(text.trim(), limit)) }] : [];

export function list(items: (Point | string | false | undefined)[], limit = Infinity): Block[] {
  const all = items.flatMap((item) => (typeof item === 'string' ? { text: item } : item || []));
  return all.length > 0 ? [{ kind: 'list', items: all, limit }] : [];
}
