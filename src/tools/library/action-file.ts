/** Parses the YAML file of one action. */

import * as z from 'zod';
import { amount, count, text, version, yesOrNo } from '../../config/values.js';
import { parseYaml } from '../../config/yaml.js';
import {
  type ActionDefinition,
  type ActionStep,
  DEFAULT_PATIENCE,
  DEFAULT_TIMEOUT_S,
  type Script,
} from '../../protocol/actions.js';
import { messageOf } from '../../protocol/errors.js';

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

const Parameter = z.preprocess(
  (given) => (typeof given === 'string' ? { type: given } : (given ?? {})),
  z
    .strictObject({
      type: z.enum(TYPES).default('string'),
      description: text.optional(),
      required: yesOrNo.optional(),
      default: z.unknown().optional(),
      enum: z.array(z.unknown()).min(1).optional(),
      pattern: z.string().optional(),
      minimum: z.number().optional(),
      maximum: z.number().optional(),
      items: z.looseObject({}).optional(),
      properties: z.looseObject({}).optional(),
    })
    .superRefine(({ required, ...schema }, context) => {
      try {
        const fault = schema.default !== undefined && z.fromJSONSchema(schema as never).safeParse(schema.default).error;
        if (fault) context.addIssue({ code: 'custom', path: ['default'], message: fault.issues[0]?.message });
        else z.fromJSONSchema(schema as never);
      } catch (error) {
        context.addIssue({ code: 'custom', message: messageOf(error) });
      }
    }),
);

/** A boolean is accepted as code, since YAML reads `run: true` as one. */
const code = z
  .union([z.string().regex(/\S/, 'it is empty'), z.boolean().transform(String)], 'expected text')
  .optional();
const Code = z.strictObject({ run: code, python: code });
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
    every_s: amount.optional(),
    timeout_s: amount.optional(),
  })
  .refine((observer) => hasOneBody(observer, observer.use), 'give exactly one of run, python and use');

const ActionFile = z
  .strictObject({
    version: version.optional(),
    description: text,
    parameters: z.record(ParameterName, Parameter).optional(),
    ...Code.shape,
    platforms,
    steps: z.array(Step).min(1).max(100).optional(),
    continue_on_error: yesOrNo.optional(),
    timeout_s: amount.optional(),
    observer: Observer.optional(),
    approve: yesOrNo.optional(),
  })
  .refine((action) => hasOneBody(action, action.steps), 'give exactly one of run, python and steps');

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

/** Gives undefined for an action that is only for other platforms. */
export function parseAction(
  content: string,
  name: string,
  path: string,
  platform = process.platform,
): ActionDefinition | undefined {
  const file = parseYaml(content, path, ActionFile);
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
      properties: Object.fromEntries(
        parameters.map(([key, { required, ...schema }]) => [
          key,
          schema.type === 'array' ? { items: { type: 'string' }, ...schema } : schema,
        ]),
      ),
      required: parameters.flatMap(([key, given]) =>
        (given.required ?? true) && given.default === undefined ? [key] : [],
      ),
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
