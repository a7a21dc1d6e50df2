/** This is the schema of what a task's commands may reach, if they have a network of their own. */
import * as z from 'zod';

export const Reach = z.object({});
export type Reach = z.infer<typeof Reach>;
