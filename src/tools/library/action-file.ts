/** Parses the YAML file of one action. */

import * as z from 'zod';
import { asTyped, command, count, listOf, number, seconds, text, version, yesOrNo } from '../../config/values.js';
import { parseYaml, type ReadValue } from '../../config/yaml.js';
import {
  type ActionDefinition,
  type ActionStep,
  DEFAULT_PATIENCE,
  DEFAULT_TIMEOUT_S,
  type Script,
} from '../../protocol/actions.js';
import { messageOf } from '../../protocol/errors.js';
import type { Fields } from '../../text/json.js';
import { asDeclared, problemWith } from './inputs.js';

const MAX_STEPS = 100;
const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object'] as const;
/**
 * A parameter may not have one of these names. It becomes a variable, so the model would be choosing what code runs.
 */
const RESERVED =
  /^(PATH|HOME|IFS|ENV|PS4|SHELLOPTS|CDPATH|NODE_OPTIONS|WORKSPACE|PWD|(BASH|LD_|DYLD_|PYTHON|DOGGED_).*)$/;

const ParameterName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'it becomes an environment variable, so use only letters, digits and "_"')
  .refine((name) => !RESERVED.test(name), 'that environment variable is reserved');

const withType = (given: unknown): unknown => (typeof given === 'string' ? { type: given } : (given ?? {}));

const Parameter = z.preprocess(
  withType,
  z
    .strictObject({
      type: z.enum(TYPES).default('string'),
      description: text.optional(),
      required: yesOrNo.optional(),
      default: z.unknown().optional(),
      enum: listOf(z.unknown())
        .refine((choices) => choices.length > 0, 'it is empty')
        .optional(),
      pattern: z.preprocess(asTyped, z.string()).optional(),
      minimum: number.optional(),
      maximum: number.optional(),
      items: z.preprocess(withType, z.looseObject({})).optional(),
      properties: z.looseObject({}).optional(),
    })
    .transform(({ required, default: usual, enum: choices, ...given }, context) => {
      // The numbers in `items` and `properties` are a schema's own.
      const typed = asDeclared(given, undefined) as Fields;
      const schema: Fields = given.type === 'array' ? { items: { type: 'string' }, ...typed } : typed;
      if (choices) schema.enum = choices.map((choice) => asDeclared(choice, schema));
      if (usual !== undefined) schema.default = asDeclared(usual, schema);
      try {
        const problem = problemWith(schema.default, schema);
        if (problem && usual !== undefined) context.addIssue({ code: 'custom', path: ['default'], message: problem });
      } catch (error) {
        context.addIssue({ code: 'custom', message: messageOf(error) });
      }
      return { schema, isRequired: (required ?? true) && usual === undefined };
    }),
);

const Code = z.strictObject({ run: command.optional(), python: command.optional() });
const Override = z.preprocess((given) => (typeof given === 'string' ? { run: given } : given), Code).optional();
const platforms = z.strictObject({ linux: Override, darwin: Override, windows: Override }).optional();
type WithCode = z.infer<typeof Code> & { platforms?: z.infer<typeof platforms> };

const Step = z.preprocess(
  (given) => (typeof given === 'string' ? { action: given } : given),
  z.strictObject({
    action: text,
    as: text.optional(),
    with: z.looseObject({}).optional(),
    continue_on_error: yesOrNo.optional(),
  }),
);

const countBodies = ({ run, python }: z.infer<typeof Code>, other?: unknown): number =>
  [run, python, other].filter(Boolean).length;
/** Whether exactly one body is given, either directly or for each platform. `other` is the `steps` or the `use`. */
const hasOneBody = (given: WithCode, other: unknown): boolean =>
  Object.values(given.platforms ?? {}).every((override) => !override || (countBodies(override) === 1 && !other)) &&
  (countBodies(given, other) === 1 || (countBodies(given, other) === 0 && given.platforms !== undefined));

const Observer = z
  .strictObject({
    ...Code.shape,
    platforms,
    use: text.optional(),
    max_tries: count.optional(),
    every_s: seconds.optional(),
    timeout_s: seconds.optional(),
  })
  .refine((observer) => hasOneBody(observer, observer.use), 'give exactly one of run, python and use');

const ActionFile = z
  .strictObject({
    version: version.optional(),
    description: text,
    parameters: z.record(ParameterName, Parameter).optional(),
    ...Code.shape,
    platforms,
    steps: listOf(Step)
      .refine(({ length }) => length > 0 && length <= MAX_STEPS, `give 1 to ${MAX_STEPS} steps`)
      .optional(),
    continue_on_error: yesOrNo.optional(),
    timeout_s: seconds.optional(),
    observer: Observer.optional(),
    approve: yesOrNo.optional(),
  })
  .refine((action) => hasOneBody(action, action.steps), 'give exactly one of run, python and steps')
  .superRefine(({ steps, timeout_s, continue_on_error, parameters = {}, run = '' }, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    if (steps && timeout_s) refuse('timeout_s', "each step's own action has the limit; move it there");
    if (!steps && continue_on_error)
      refuse('continue_on_error', 'it is for steps; end a line that may fail with || true');
    const spliced = Object.keys(parameters).find((name) => new RegExp(`\\{\\{ *(inputs\\.)?${name} *\\}\\}`).test(run));
    if (spliced) refuse('run', `an input is a variable; write "$${spliced}"`);
  });

/** Other tools would fill these in. A `$` among other words may be meant for a shell, and is left as it is. */
const REFERENCE = /\$\{\{|^\S*\$\{\S*$|^\$[A-Za-z_]\w*$|^\{\{.*\}\}$/;

const readValue: ReadValue = (value, keys) => {
  const isInput = keys[0] === 'steps' ? keys.includes('with') : keys[2] === 'default';
  if (isInput && typeof value === 'string' && REFERENCE.test(value))
    throw new Error('no variable is filled in here; a step gets the inputs and outputs that have its own names');
  // A parameter with nothing after its name is a string.
  return keys[0] === 'parameters' && keys.length === 2 ? value : (value ?? undefined);
};

function scriptFor(given: WithCode, platform: NodeJS.Platform): Script | undefined {
  const name = platform === 'win32' ? 'windows' : platform === 'darwin' ? 'darwin' : 'linux';
  const { run, python } = given.platforms?.[name] ?? given;
  return run ? { bash: run } : python ? { python } : undefined;
}

function stepsOf({ steps = [], continue_on_error = false }: z.infer<typeof ActionFile>): ActionStep[] {
  const taken = new Set<string>();
  return steps.map((step) => {
    const wanted = step.as ?? step.action;
    let as = wanted;
    for (let number = 2; taken.has(as); number++) as = `${wanted}_${number}`;
    taken.add(as);
    return {
      action: step.action,
      as,
      with: step.with ?? {},
      continueOnError: step.continue_on_error ?? continue_on_error,
    };
  });
}

/** Gives undefined for an action that is only for other platforms. A step's `with` has yet to be given its types. */
export function parseAction(
  content: string,
  name: string,
  path: string,
  platform = process.platform,
): ActionDefinition | undefined {
  const file = parseYaml(content, path, ActionFile, readValue);
  const { observer } = file;
  const body = file.steps ? { steps: stepsOf(file) } : scriptFor(file, platform);
  const look = observer && (observer.use ? { use: observer.use } : scriptFor(observer, platform));
  if (!body || (observer && !look)) return undefined;
  const parameters = Object.entries(file.parameters ?? {});
  return {
    name,
    path,
    description: file.description,
    parameters: {
      type: 'object',
      properties: Object.fromEntries(parameters.map(([key, { schema }]) => [key, schema])),
      required: parameters.flatMap(([key, { isRequired }]) => (isRequired ? [key] : [])),
    },
    body,
    timeoutS: file.timeout_s ?? DEFAULT_TIMEOUT_S,
    observer: look && {
      look,
      maxTries: observer?.max_tries ?? DEFAULT_PATIENCE.maxTries,
      everyS: observer?.every_s ?? DEFAULT_PATIENCE.everyS,
      timeoutS: observer?.timeout_s ?? DEFAULT_PATIENCE.timeoutS,
    },
    approve: file.approve ?? false,
  };
}
