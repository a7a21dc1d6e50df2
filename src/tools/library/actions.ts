/** The action library: each YAML file in the project's `.dogged/actions/`, or in the user's `actions/`, is a tool. */

import { join } from 'node:path';
import { projectFolders, readWithin } from '../../config/project.js';
import { whole } from '../../config/text-file.js';
import { whyUnseen } from '../../config/unseen.js';
import { listFolder } from '../../os/files.js';
import type { ActionDefinition } from '../../protocol/actions.js';
import { messageOf } from '../../protocol/errors.js';
import { BUILT_IN_NAMES } from '../registry.js';
import { parseAction } from './action-file.js';
import { inputsFor } from './inputs.js';

const MAX_BYTES = 256 * 1024;
const MAX_ACTIONS = 100;

/** `configFolder` is the user's config folder, and `home` is dogged's home. */
export type Personal = { configFolder: string; home: string };

/** Of two actions with one name, the nearer wins. A broken file is reported to `warn`, and the others still load. */
export function readActions(
  workspace: string,
  { configFolder, home }: Personal,
  warn: (message: string) => void,
): ActionDefinition[] {
  const project = projectFolders(workspace);
  const places = [
    ...project.toReversed().map((folder) => ({ folder: join(folder, '.dogged/actions'), root: project[0] })),
    { folder: join(configFolder, 'actions'), root: undefined },
  ];
  const actions = new Map<string, ActionDefinition>();
  const sources = new Map<string, string>();
  for (const { folder, root } of places) {
    const files = listFolder(folder).sort();
    for (const file of files) {
      const path = join(folder, file);
      const name = /^(.*)\.ya?ml$/i.exec(file)?.[1];
      if (/\.ya?ml\.txt$/i.test(file)) warn(`${path}:1: take .txt off the file's name`);
      if (file === `${name}.yml` && files.includes(`${name}.yaml`))
        warn(`${path}:1: ${name}.yaml is used; keep one of them`);
      // A broken action still hides a farther one with its name, so that the wrong one is never run in its place.
      if (name === undefined || sources.has(name)) continue;
      sources.set(name, '');
      try {
        if (!/^[A-Za-z_][\w-]{0,63}$/.test(name))
          throw new Error(`${path}:1: name the file with up to 64 letters, digits, "_" or "-"`);
        if (BUILT_IN_NAMES.includes(name)) throw new Error(`${path}:1: ${name} is a built-in tool; rename the file`);
        if (actions.size === MAX_ACTIONS)
          throw new Error(`${path}:1: only the nearest ${MAX_ACTIONS} actions are loaded`);
        sources.set(name, whole(readWithin(path, MAX_BYTES, root), path, MAX_BYTES));
        const unseen = root && whyUnseen(home, path);
        if (unseen) throw new Error(unseen);
        const action = parseAction(sources.get(name) ?? '', name, path);
        if (action) actions.set(name, action);
      } catch (error) {
        warn(messageOf(error));
      }
    }
  }
  const faults = stepFaults(actions, typeInputsOfSteps(actions));
  for (const [name, { step, problem }] of faults) {
    const lines = (sources.get(name) ?? '').split('\n');
    const from = lines.findIndex((line) => /\bsteps\b/.test(line) && !line.trimStart().startsWith('#'));
    const line = lines.findIndex((text, index) => index >= from && text.split(/[^\w.-]+/).includes(step));
    warn(`${actions.get(name)?.path}:${Math.max(line, from, 0) + 1}: steps: ${problem}`);
  }
  return [...actions.values()].filter(({ name }) => !faults.has(name));
}

type StepFault = { step: string; problem: string };

/** Gives each step's `with` the types that its action declares, and finds the actions where one does not fit. */
function typeInputsOfSteps(actions: Map<string, ActionDefinition>): Map<string, StepFault> {
  const faults = new Map<string, StepFault>();
  for (const { name, body } of actions.values()) {
    for (const step of 'steps' in body ? body.steps : []) {
      const action = actions.get(step.action);
      try {
        if (action) step.with = inputsFor(action, step.with);
      } catch (error) {
        faults.set(name, { step: step.action, problem: messageOf(error) });
      }
    }
  }
  return faults;
}

/** Adds to `faults` the actions whose steps lead to a cycle, or to an action that cannot be used. */
function stepFaults(actions: Map<string, ActionDefinition>, faults: Map<string, StepFault>): Map<string, StepFault> {
  const visited = new Set<string>();
  const visit = (name: string, trail: string[]): void => {
    const body = actions.get(name)?.body;
    if (visited.has(name) || !body || !('steps' in body)) return;
    visited.add(name);
    for (const { action: step } of body.steps) {
      const path = [...trail, name];
      if (path.includes(step))
        faults.set(name, {
          step,
          problem: `they make a cycle: ${[...path.slice(path.indexOf(step)), step].join(' → ')}`,
        });
      else if (!actions.has(step)) faults.set(name, { step, problem: `there is no working action "${step}"` });
      else {
        visit(step, path);
        if (faults.has(step))
          faults.set(name, { step, problem: `"${step}" cannot be used (${faults.get(step)?.problem})` });
      }
    }
  };
  for (const name of actions.keys()) visit(name, []);
  return faults;
}
