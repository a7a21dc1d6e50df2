/** These types say what a task's commands may reach, if they have a network of their own. A host is `NAME[:PORT]`. */
import * as z from 'zod';
import type { Route } from './route.js';

export const Reach = z.object({
  /** The person named these, in a flag, the goal, a check or a message, or as the repository's remotes. */
  named: z.array(z.string()).default([]),
  /** These come from the person's environment, config file, actions and tools' settings. A resume reads them again. */
  ofShell: z.array(z.string()).default([]),
  /** The project's files named these at the start, or a pool's sender did. They open no private address. */
  learned: z.array(z.string()).default([]),
});
export type Reach = z.infer<typeof Reach>;

/** This comes with each command, and holds for all the task's processes until the next one. */
export interface Access {
  /** These hosts may be reached, and the addresses among them even if they are private. */
  named: string[];
  /** These hosts may be reached at public addresses. `*` is every host. */
  learned: string[];
  /** A package tool that is running may be asked where its registries are. */
  asksTools: boolean;
  /** These are the person's own proxies and certificates. */
  route: Route;
  /** This is the folder of a task whose sandboxes reach each other's servers, as the person does. Without it, one is alone. */
  family?: string;
  /** Each host that is reached or refused is noted in this file. */
  log?: string;
}

export interface Visits {
  reached: string[];
  refused: string[];
}

export interface Refusal {
  host: string;
  /** The host is allowed, but it has this private address, which is not. */
  address?: string;
}
