/** The schema of what the model has said of a task's changes, over all its follow-ups. */
import * as z from 'zod';

/** An account is one final answer. `title` is fit to be a commit's subject, and `text` is Markdown. */
export const Account = z.object({ title: z.string(), text: z.string(), turn: z.number(), at: z.number() });
export type Account = z.infer<typeof Account>;

/** The description is an account of the whole change, and then one of each follow-up that changed a file. */
export const Description = Account.extend({
  followUps: z.array(Account),
  /** This line of the change log has the latest edit that is accounted for. */
  lastEdit: z.number().optional(),
  /** These are fingerprints of the names and contents of some files that the first account is about. */
  marks: z.array(z.number()),
});
export type Description = z.infer<typeof Description>;
