/** Keeps the thread in step with what the family needs: each need is posted once, and marked as over when it is. */
import { fingerprint } from '../../../os/hash.js';
import { LATE_MS } from './meaning.js';
import type { Need } from './needs.js';
import type { OpenThread } from './open-thread.js';
import { contentOf, settledPost, waitingPost } from './posts.js';
import type { Request } from './state.js';

/** A code has four digits. It is not a count, so that it is unlikely to be another task's in the same thread. */
function codeFor({ task, state }: OpenThread, key: string): string {
  for (let salt = 0; ; salt++) {
    const code = String(1000 + (fingerprint(task.state.createdAt, task.settings.id, key, salt) % 9000));
    if (!state.requests.some((request) => request.code === code)) return code;
  }
}

/** With `hasEnded`, nobody will read a reply any more. */
export function settle({ state }: OpenThread, over: Request[], hasEnded = false): void {
  state.requests = state.requests.filter((request) => !over.includes(request));
  for (const request of over) {
    const { posted, kind, answeredBy } = request;
    if (!posted) continue;
    state.outbox.push({ type: 'edit', id: posted.id, body: settledPost(request, hasEnded) });
    if (kind === 'approval') state.ended = { at: Date.now(), by: answeredBy, isLatest: true };
  }
}

function requestFor(thread: OpenThread, need: Need): Request[] {
  const { task, state } = thread;
  const { key, kind } = need;
  const place = thread.placeOf(need.task);
  const isKnown = state.requests.some((request) => request.key === key);
  const hasUnreadOrder = (): boolean => task.folder.others([need.task]).some(({ inbox }) => !inbox.isEmpty());
  if (!place || isKnown || hasUnreadOrder()) return [];
  // An ending stays what it is, even if the watching ends and begins again.
  if (kind === 'stop' && !thread.noteKey(key)) return [];
  const { ended } = state;
  const follows = kind === 'approval' && ended && Date.now() - ended.at < LATE_MS ? { by: ended.by } : undefined;
  const action = need.kind === 'approval' ? need.action.id : undefined;
  // A path that was made relative would mean something else after a `cd`.
  const content = contentOf(need, thread.hideFor(need.task, action && '$WORKSPACE'));
  return [{ key, kind, task: need.task, action, code: codeFor(thread, key), place, follows, ...content }];
}

export function keepInStep(thread: OpenThread, needs: Need[]): void {
  const { state } = thread;
  const over = state.requests.filter((request) => !needs.some(({ key }) => key === request.key));
  settle(thread, over);
  const known = state.requests.length;
  for (const need of needs) state.requests.push(...requestFor(thread, need));
  for (const request of state.requests.slice(known)) {
    const isOneOfSeveral = state.requests.some((other) => other !== request && other.place === request.place);
    const body = waitingPost(request, isOneOfSeveral);
    state.outbox.push({ type: 'post', place: { number: request.place }, body, request: request.key });
    if (state.ended) state.ended.isLatest = false;
  }
}
