/**
 * Every comment of dogged's starts with a hidden marker. The token is often a person's own, so the author cannot say
 * whose a comment is. The marker's end is random, so nobody can have written it before the comment was posted.
 */
import { randomHex } from '../../../os/random.js';

const MARKER = /^\s*<!-- dogged (waits )?\w+ -->/;

/** With `waits`, a yes would approve something. Other tasks in the same thread go by that. */
export const marked = (markdown: string, waits = false): string =>
  `<!-- dogged ${waits ? 'waits ' : ''}${randomHex(12)} -->\n\n${markdown}`;

/** A marker that a person has quoted does not count, since it is not at the start. */
export const markerOf = (body: string): string | undefined => MARKER.exec(body)?.[0].trim();

export const awaitsApproval = (body: string): boolean => MARKER.exec(body)?.[1] !== undefined;
