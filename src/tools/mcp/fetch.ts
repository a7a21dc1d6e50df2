import { fetch as undiciFetch } from 'undici';
import { poolFor } from '../../os/connections.js';
import type { Route } from '../../protocol/route.js';

/** A `fetch` that uses the same proxy and certificates as the task's model calls. */
export const fetchBy =
  (route: Route) =>
  (url: string | URL, init?: RequestInit): Promise<Response> =>
    undiciFetch(url, { ...(init as object), dispatcher: poolFor(new URL(url), route) }) as unknown as Promise<Response>;
