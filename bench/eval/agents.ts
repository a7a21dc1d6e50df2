/** How each agent is run: with its defaults, the same goal and the same check. dogged has no reviewer, as with `--local`. */

import { join } from 'node:path';
import { execa } from 'execa';
import { cacheFolder } from '../../src/config/paths.js';
import { type Machine, outcome } from '../../test/support/machine.js';
import { piCommand, piSettings } from '../pi.js';
import type { EvalTask } from './tasks.js';
import { confined } from './workspace.js';

export interface Trial {
  task: EvalTask;
  machine: Machine;
  workspace: string;
  url: string;
  model: string;
  maxTurns: number;
  seconds: number;
}

/** `done`: it stopped as if the goal were met. */
export type Agent = (trial: Trial) => Promise<{ done: boolean; ending: string }>;

const dogged =
  (mode: string, ...more: string[]): Agent =>
  async ({ task, machine, workspace, url, model, maxTurns, seconds }) => {
    const flags = { check: task.check, mode, 'base-url': url, model, 'max-turns': maxTurns, 'max-time': seconds };
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const { stoppedBy, reason, stderr } = outcome(
      await machine.cli(['run', task.goal, '--json', '--ephemeral', '--no-review', ...args, ...more], {
        cwd: workspace,
      }),
    );
    if (!stoppedBy) throw new Error(`dogged did not run: ${stderr}`);
    return { done: stoppedBy === 'success', ending: reason };
  };

const pi: Agent = async ({ task, machine, workspace, url, model, seconds }) => {
  const settings = join(machine.folder, 'pi');
  const prompt = `${task.goal}\n\nWhen you are done, this command must exit 0:\n${task.check}`;
  const command = [...(await piCommand()), ...piSettings(machine, url, { id: model }), '--no-session', '-p', prompt];
  const { PATH, PYENV_ROOT, LANG, DOGGED_BWRAP_BIN = 'bwrap' } = machine.env;
  const { exitCode, timedOut } = await execa(
    DOGGED_BWRAP_BIN,
    [...confined([workspace, settings], [cacheFolder(process.env)]), ...command],
    {
      env: { PATH, PYENV_ROOT, LANG, HOME: '/tmp', PI_CODING_AGENT_DIR: settings },
      extendEnv: false,
      stdin: 'ignore',
      timeout: seconds * 1000,
      reject: false,
    },
  );
  return { done: exitCode === 0, ending: timedOut ? 'max_time' : `exit ${exitCode}` };
};

export const AGENTS: Record<string, Agent> = {
  tools: dogged('tools'),
  rounds: dogged('tools', '--rounds=3'),
  codeact: dogged('codeact'),
  pi,
};
