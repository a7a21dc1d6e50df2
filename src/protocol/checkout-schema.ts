/** A checkout is a private folder that holds a copy of a project. This is what its sandbox needs to know of it. */
import * as z from 'zod';

/** A file or folder of the checkout, by its path there, that commands get `from` another place. */
const Lent = z.object({ name: z.string(), from: z.string() });
export type Lent = z.infer<typeof Lent>;

export const Checkout = z.object({
  /** The folder with the files. The folder above it holds only this checkout and dogged's records of it. */
  path: z.string(),
  /** The folder that it was made from. */
  source: z.string(),
  /**
   * Commands see the checkout at this path, in place of what is really there. Virtual environments, editable installs
   * and build caches hold the source's absolute path, and so lead to the checkout's files.
   */
  shownAt: z.string().optional(),
  /** For a copy of another checkout: that one's path, which must lead to this one too. */
  standsInFor: z.string().optional(),
  /** Large folders that are not copied. Commands see the source's, and what they write goes to a layer. */
  layered: z.array(Lent),
  /** What is too large to copy and can have no layer. */
  readOnly: z.array(Lent),
  /** The git folders whose objects it shares. Git finds each through a `link`, since `shownAt` may cover the real path. */
  borrowed: z.array(z.object({ link: z.string(), from: z.string() })),
});
export type Checkout = z.infer<typeof Checkout>;
