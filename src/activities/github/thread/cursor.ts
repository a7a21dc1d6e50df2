/**
 * A cursor says how much of a list of comments has been read, by GitHub's clock.
 * Those times are whole seconds, and a comment may be listed a little late, so the last minute is read again and told apart by id.
 */
import type { Cursor } from './state.js';

export const OVERLAP_MS = 60_000;
const SECOND = 1000;

export interface Listed {
  id: string;
  /** This is when it was first written, so that an edit does not make it new. */
  at: number;
}

export const cursorAt = (since: number): Cursor => ({ since, ids: [], readAt: 0 });

export function unreadOf<Item extends Listed>({ since, ids }: Cursor, listed: Item[]): Item[] {
  const read = new Set(ids);
  return listed.filter(({ id, at }) => at >= since && !read.has(id));
}

export const withRead = (cursor: Cursor, { id }: Listed, now: number): Cursor => ({
  ...cursor,
  ids: [...cursor.ids, id],
  readAt: now,
});

/** Moves on once all of `listed` has been read. After a quiet minute none of it is asked for again, however much it was. */
export function movedPast(cursor: Cursor, listed: Listed[], now: number): Cursor {
  const hasNews = unreadOf(cursor, listed).length > 0;
  const readAt = hasNews ? now : cursor.readAt;
  const newest = listed.reduce((latest, { at }) => Math.max(latest, at), 0);
  const since = Math.max(cursor.since, now - readAt > OVERLAP_MS ? newest + SECOND : newest - OVERLAP_MS);
  return newest < cursor.since
    ? cursor
    : { since, ids: listed.flatMap(({ id, at }) => (at >= since ? id : [])), readAt };
}
