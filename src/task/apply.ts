/**
 * Every change to a task goes through `apply`.
 * An order is written to the folder of each task that it concerns before it is acknowledged, so it survives any crash.
 * The worker finds it there and signals the workflows.
 */
import type { TaskFolder } from '../journal/folder.js';
import { amend } from './amend.js';
import { decide } from './decide.js';
import type { Door } from './door.js';
import type { Order, OrderOf, Outcomes } from './order.js';
import { createPoster, type Delivery } from './post.js';
import { pull } from './pull.js';
import { remove } from './remove.js';
import { configure, resume } from './resume.js';
import { compact, say } from './say.js';
import { cancel, pause } from './stop.js';

type Handlers = {
  [Type in Order['type']]: (folder: TaskFolder, order: OrderOf<Type>, via: Delivery) => Promise<Outcomes[Type]>;
};

const HANDLERS: Handlers = { say, amend, configure, resume, decide, pause, cancel, compact, pull, remove };

/** `receipt` names an order that may be delivered twice, so that it is carried out once. */
export async function apply<Type extends Order['type']>(
  door: Door,
  folder: TaskFolder,
  order: OrderOf<Type> & { type: Type },
  receipt?: string,
): Promise<Outcomes[Type]> {
  const { post, hasPosted } = createPoster(receipt);
  const outcome = await HANDLERS[order.type](folder, order, { door, post, receipt });
  if (hasPosted()) await door.engine.up();
  return outcome;
}
