/**
 * These are the schemas of an action that a person has taught the agent, as it is stored once its file has been
 * validated.
 */
import * as z from 'zod';

export const Script = z.union([z.object({ bash: z.string() }), z.object({ python: z.string() })]);
export type Script = z.infer<typeof Script>;

/** This says how often and for how long an observer is polled. */
export const Patience = z.object({ maxTries: z.number(), everyS: z.number(), timeoutS: z.number() });
export type Patience = z.infer<typeof Patience>;
export const DEFAULT_PATIENCE: Patience = { maxTries: 20, everyS: 3, timeoutS: 60 };

/** An observer or a check says "not yet" with this exit status, which is EX_TEMPFAIL. */
export const NOT_YET = 75;

export const ActionStep = z.object({
  action: z.string(),
  /** The step's result is stored under this key. */
  as: z.string(),
  with: z.record(z.string(), z.unknown()),
  continueOnError: z.boolean(),
});
export type ActionStep = z.infer<typeof ActionStep>;

export const ActionDefinition = z.object({
  name: z.string(),
  path: z.string(),
  description: z.string(),
  /** A JSON Schema of the inputs. */
  parameters: z.looseObject({ properties: z.record(z.string(), z.looseObject({})), required: z.array(z.string()) }),
  body: z.union([Script, z.object({ steps: z.array(ActionStep) })]),
  timeoutS: z.number(),
  /** `use` names an observer of the program that hosts the worker. */
  observer: z.object({ look: z.union([Script, z.object({ use: z.string() })]), ...Patience.shape }).optional(),
  approve: z.boolean(),
});
export type ActionDefinition = z.infer<typeof ActionDefinition>;

export const DEFAULT_TIMEOUT_S = 120;
