/**
 * Makes a tool of a library action. It runs the action's code or steps, and then asks its observer whether that worked.
 */

import * as z from 'zod';
import type { ActionDefinition, ActionStep, Script } from '../../protocol/actions.js';
import { ToolError } from '../../protocol/errors.js';
import { type Halt, isHalt } from '../../protocol/halt.js';
import { isFields } from '../../text/json.js';
import { stoppingAtFailure } from '../../text/strict-shell.js';
import { clip, oneLine } from '../../text/strings.js';
import { type TryResult, tryResultOf } from '../../verdict/observer.js';
import { MAX_ARGUMENT_BYTES } from '../shell/shell.js';
import type { Call, Tool, ToolContext, ToolResult } from '../tool.js';
import { callWith } from '../toolbox.js';
import { confirm, tryHostedObserver } from './confirm.js';
import { findPayload } from './payload.js';

const MAX_OUTPUT = 50_000;

type Values = Record<string, unknown>;

const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

const strict = (script: Script): Script => ('bash' in script ? { bash: stoppingAtFailure(script.bash) } : script);

/** Inputs reach the code only as the values of variables, so they are never parsed as code. */
function asEnvironment(
  { parameters }: ActionDefinition,
  inputs: Values,
  outputs: Values,
): Record<string, string | undefined> {
  // Every parameter is unset first, so that an input which was not given is not read from a variable of the person's.
  const unset = Object.keys(parameters.properties).map((name) => [name, undefined]);
  const given = Object.entries(inputs).map(([name, value]) => [name, asText(value)] as const);
  const json = JSON.stringify(inputs);
  const earlier = JSON.stringify(outputs);
  if (given.some(([, text]) => text.includes('\0'))) throw new ToolError('Not run: an input holds a NUL character.');
  if (Math.max(Buffer.byteLength(json), Buffer.byteLength(earlier)) > MAX_ARGUMENT_BYTES) {
    throw new ToolError(
      `Not run: the inputs, or the earlier steps' outputs, pass ${MAX_ARGUMENT_BYTES} bytes. Pass a file's path instead.`,
    );
  }
  return { ...Object.fromEntries([...unset, ...given]), DOGGED_INPUTS: json, DOGGED_OUTPUTS: earlier };
}

/** `outputs` and `inherited` are what a parent action hands to one of its steps. */
export function libraryTool(
  action: ActionDefinition,
  library: ActionDefinition[],
  fromParent = { outputs: {}, inherited: {} },
): Tool<Values> {
  const { name, description, parameters, body, observer } = action;
  return {
    name,
    description,
    parameters,
    schema: z.fromJSONSchema({ ...parameters, additionalProperties: false } as never) as z.ZodType<Values>,
    type: 'steps' in body ? 'divisible' : 'atomic',
    kind: 'alone',
    approve: action.approve,
    subject: (args) =>
      Object.entries(args)
        .map(([key, value]) => `${key}=${oneLine(asText(value), 80)}`)
        .join(' '),
    async run(args, context) {
      const inputs = { ...fromParent.inherited, ...args };
      const env = asEnvironment(action, inputs, fromParent.outputs);
      const ran =
        'steps' in body
          ? await runSteps(body.steps, library, { inputs, outputs: fromParent.outputs }, context)
          : await runCode(body, action, env, context);
      if (isHalt(ran) || !observer) return ran;
      const { look, ...patience } = observer;
      const output = ran.value ?? '';
      const tryOnce = async (key: string, timeoutS: number): Promise<TryResult> => {
        if ('use' in look) return tryHostedObserver(look.use, { inputs, output }, timeoutS, context);
        const fits = Buffer.byteLength(JSON.stringify(output)) < MAX_ARGUMENT_BYTES;
        const shown = fits ? output : clip(asText(output), MAX_ARGUMENT_BYTES / 6);
        const observerEnv = { ...env, DOGGED_OUTPUT: asText(shown), DOGGED_OUTPUT_JSON: JSON.stringify(shown) };
        const account = await context.shell.run(key, strict(look), { timeoutS, env: observerEnv, role: 'observer' });
        const { verdict, ...rest } = tryResultOf(account);
        return {
          ...rest,
          verdict: account.timedOut ? 'not_yet' : verdict,
          message: account.text.trim() || account.output,
        };
      };
      return confirm(ran, { name, ...patience }, tryOnce, context);
    },
  };
}

async function runCode(
  script: Script,
  { timeoutS }: ActionDefinition,
  env: Record<string, string | undefined>,
  { key, shell }: ToolContext,
): Promise<ToolResult> {
  const { status, output, text } = await shell.run(key, strict(script), { timeoutS, env, role: 'action' });
  const payload = findPayload(text);
  // A failure's output is shown whole, since its cause is in the log lines.
  return {
    status,
    output: payload && status === 'success' ? JSON.stringify(payload.value) : output,
    value: payload ? payload.value : text.trim(),
  };
}

/**
 * Makes the call for a step. Each input is looked for by name: in `with`, then in the parent's inputs, then in the
 * earlier steps' outputs, and last in the fields of those outputs.
 */
function stepCall(step: ActionStep, library: ActionDefinition[], inputs: Values, outputs: Values): Call {
  const action = library.find(({ name }) => name === step.action);
  if (!action) return { name: step.action, subject: '', problem: `There is no action "${step.action}".` };
  const available = Object.assign({}, ...Object.values(outputs).filter(isFields), outputs, inputs, step.with) as Values;
  const wanted = Object.keys(action.parameters.properties).flatMap((name) =>
    Object.hasOwn(available, name) ? [[name, available[name]]] : [],
  );
  return callWith(libraryTool(action, library, { outputs, inherited: inputs }), Object.fromEntries(wanted));
}

/** A step that has a result is never run again, so after a crash the action resumes at the unfinished step. */
async function runSteps(
  steps: ActionStep[],
  library: ActionDefinition[],
  given: { inputs: Values; outputs: Values },
  context: ToolContext,
): Promise<ToolResult | Halt> {
  const results: Values = {};
  const faults: string[] = [];
  let status: ToolResult['status'] = 'success';
  for (const [index, step] of steps.entries()) {
    const child = await context.child(
      index + 1,
      stepCall(step, library, given.inputs, { ...given.outputs, ...results }),
    );
    if (isHalt(child)) return child;
    results[step.as] = child.status === 'success' ? (child.value ?? child.output) : { error: child.output };
    if (child.status === 'success') continue;
    status = child.status;
    faults.push(`Step "${step.as}" did not succeed (${child.status}).`);
    if (step.continueOnError && child.status !== 'cancelled') continue;
    const notRun = steps.slice(index + 1).map(({ as }) => as);
    if (notRun.length > 0) faults.push(`Not run: ${notRun.join(', ')}.`);
    break;
  }
  return { status, value: results, output: [...faults, clip(JSON.stringify(results), MAX_OUTPUT)].join('\n') };
}
