/** Makes the effects that wait in the thread's outbox. Any of them may have been made already, just before a crash. */
import type { TaskSettings } from '../../../config/task-settings.js';
import { failpoint } from '../../../os/failpoint.js';
import { DoggedError, messageOf, UsageError } from '../../../protocol/errors.js';
import { type Comment, GitHubError, unless } from '../../../protocol/github.js';
import { apply } from '../../../task/apply.js';
import type { Door } from '../../../task/door.js';
import { safeMarkdown } from '../../../text/markdown/index.js';
import { markerOf } from './marker.js';
import { needsOf } from './needs.js';
import type { OpenThread } from './open-thread.js';
import type { Effect, EffectOf } from './state.js';

/** To try again after these would not help, and would hold up all that comes after. */
const LASTING = ['forbidden', 'missing', 'refused'] as const;

/** The first comment with the marker is ours, since nobody else could know the marker before that. */
async function findPosted({ github }: OpenThread, { place, body }: EffectOf<'post'>): Promise<Comment | undefined> {
  const comments = await (place.under ? github.reviewComments(place.number) : github.comments(place.number));
  return comments.find((comment) => markerOf(comment.body) === markerOf(body));
}

async function send(thread: OpenThread, effect: EffectOf<'post'>): Promise<Comment> {
  const { github } = thread;
  const { number, under } = effect.place;
  effect.isTried = true;
  thread.save();
  if (!under) return github.comment(number, effect.body);
  // A review thread may be gone, and takes no reply from an account that has a review pending.
  const reply = await github.reply(number, under, effect.body).catch(unless('missing', 'refused'));
  if (reply) return reply;
  effect.place = { number };
  return send(thread, effect);
}

async function post(thread: OpenThread, effect: EffectOf<'post'>): Promise<void> {
  const comment = (effect.isTried && (await findPosted(thread, effect))) || (await send(thread, effect));
  failpoint('thread-posted');
  const request = thread.state.requests.find(({ key }) => key === effect.request);
  if (request) request.posted = { id: comment.id, at: comment.createdAt, by: comment.author.login };
  await thread.note(`Posted ${comment.url}`);
}

/** A task goes on with the key and the environment that it has, and never takes the worker's. */
function withOwnSettings({ home, store, engine }: Door): Door {
  const supplied = async (before: TaskSettings): Promise<TaskSettings> => {
    if (before.forgotten) throw new UsageError(`The task has no key now. Run: dogged resume ${before.id}`);
    return before;
  };
  const granted = (): Promise<never> => Promise.reject(new UsageError('A task cannot be amended from its thread.'));
  return { home, store, engine, progress: () => {}, supplied, renewed: supplied, granted };
}

/** Returns false if the order must be given again later. */
async function give(thread: OpenThread, { task: id, order, receipt, place }: EffectOf<'order'>): Promise<boolean> {
  const { task, door } = thread;
  const [folder = task.folder] = task.folder.others([id]);
  try {
    await apply(withOwnSettings(door), folder, order, receipt);
  } catch (error) {
    if (!(error instanceof DoggedError)) throw error;
    // An action takes no decision while its task is paused or reads a message, and then waits again.
    if (order.type === 'decide')
      return !needsOf(task).some((need) => need.kind === 'approval' && need.action.id === order.only);
    thread.queuePost(
      `refused ${receipt}`,
      place,
      safeMarkdown(thread.hideFor()(`That was not done. ${error.message}`)),
    );
  }
  failpoint('thread-ordered');
  return true;
}

/** Returns false if the effect must stay in the outbox. */
async function make(thread: OpenThread, effect: Effect): Promise<boolean> {
  const { github, task } = thread;
  switch (effect.type) {
    case 'order':
      return give(thread, effect);
    case 'post':
      await post(thread, effect).catch((error) => {
        if (!(error instanceof GitHubError && LASTING.some((kind) => kind === error.kind))) throw error;
        task.warn(`Nothing could be posted on #${effect.place.number}. ${messageOf(error)}`);
      });
      return true;
    case 'edit':
      await github.editComment(effect.id, effect.body).catch(unless(...LASTING));
      failpoint('thread-edited');
      return true;
    case 'react':
      await github.react(effect.on, effect.id, 'eyes').catch(unless(...LASTING));
      return true;
  }
}

export async function flush(thread: OpenThread): Promise<void> {
  const { outbox } = thread.state;
  thread.save();
  for (let at = 0; at < outbox.length; ) {
    if (await make(thread, outbox[at] as Effect)) outbox.splice(at, 1);
    else at++;
    thread.save();
  }
}
