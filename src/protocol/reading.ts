/** This is the schema of what a metric's first run shows about how to read its later ones. */
import * as z from 'zod';

export const ReadAs = z.object({
  /** This known tool printed the number. */
  tool: z.string().optional(),
  /** This is the benchmark's name, or else the shape of the number's line. A pattern's reading has none. */
  label: z.string().optional(),
  unit: z.string().optional(),
  exitCode: z.number(),
  /** This is the highest exit code of the programs whose output was counted, if it was not 0. */
  countedExitCode: z.number().optional(),
  /** This many lines said that something could not run, and yet there was a number. */
  complaints: z.number().optional(),
});
export type ReadAs = z.infer<typeof ReadAs>;
