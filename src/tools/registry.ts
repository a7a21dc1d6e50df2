/** The tools that a task is offered, and the prompt that goes with them. */

import type { OpenTask } from '../activities/open-task.js';
import { namedFiles } from '../agent/named-files.js';
import { buildPrompt } from '../agent/prompt.js';
import type { ToolSpec } from '../protocol/conversation.js';
import type { Prompt } from '../protocol/prompt.js';
import { keysOf, type TaskSettings } from '../protocol/task.js';
import { BUILT_IN_TOOLS } from '../protocol/tools.js';
import { withoutKeys } from '../text/strings.js';
import type { ActionTool } from './action-tool.js';
import { codeBlock } from './codeact/tool.js';
import { askUser } from './control/ask-user.js';
import { delegate, MAX_DEPTH } from './control/delegate.js';
import { finishStep, plan } from './control/plan.js';
import { wait } from './control/wait.js';
import { edit } from './files/edit.js';
import { read } from './files/read.js';
import { write } from './files/write.js';
import { readActions } from './library/actions.js';
import { hostedTool } from './library/hosted.js';
import { libraryTool } from './library/tool.js';
import { bash } from './shell/bash.js';
import { python } from './shell/python.js';
import { Toolbox } from './toolbox.js';

const BUILT_IN: ActionTool[] = [bash, python, read, write, edit, plan, finishStep, wait, delegate, askUser];

type Found = Pick<Prompt, 'actions' | 'mcpTools'>;

export interface Tools {
  /** What the model's calls are read against. */
  toolbox: Toolbox<ActionTool>;
  /** The schemas that a request carries. */
  specs: ToolSpec[];
}

const made = new WeakMap<OpenTask, Tools & { settings: TaskSettings; prompt: Prompt | undefined }>();

function isOffered(name: string, { tools, ask, ancestors }: TaskSettings): boolean {
  if ((name === 'ask_user' && !ask) || (name === 'delegate' && ancestors.length >= MAX_DEPTH)) return false;
  // A plan whose steps cannot be finished is of no use, so these two go together.
  const names = name === 'plan' || name === 'finish_step' ? ['plan', 'finish_step'] : [name];
  return !tools || names.some((each) => tools.includes(each));
}

function offered(task: OpenTask, { actions, mcpTools }: Found): Toolbox<ActionTool> {
  const all: ActionTool[] = [
    ...BUILT_IN,
    ...(task.host.extensions.tools ?? []).map(hostedTool),
    ...actions.map((action) => libraryTool(action, actions)),
    ...mcpTools.map((tool) => task.mcp.tool(tool)),
  ];
  return new Toolbox(
    all.filter(
      ({ name }, index) => isOffered(name, task.settings) && all.findIndex((tool) => tool.name === name) === index,
    ),
  );
}

export function toolsOf(task: OpenTask): Tools {
  const { settings, storedPrompt: prompt } = task;
  const known = made.get(task);
  if (known?.settings === settings && known.prompt === prompt) return known;
  const all = offered(task, prompt ?? { actions: [], mcpTools: [] });
  const tools =
    settings.mode === 'codeact'
      ? { toolbox: new Toolbox<ActionTool>([codeBlock(all)]), specs: [] }
      : { toolbox: all, specs: all.specs };
  made.set(task, { ...tools, settings, prompt });
  return tools;
}

/** Reads the instructions, skills and actions, and asks the MCP servers for their tools, unless that has been done. */
export async function preparePrompt(task: OpenTask): Promise<Prompt> {
  if (task.storedPrompt && task.storedPrompt.resumption === task.state.resumption) return task.storedPrompt;
  const { settings } = task;
  const warn = (message: string): void => task.warn(message);
  settings.warnings.forEach(warn);
  const actions = readActions(settings.workspace, settings.configFolder, (fault) => warn(`Action skipped: ${fault}`));
  const taken = [...BUILT_IN_TOOLS, ...[...actions, ...(task.host.extensions.tools ?? [])].map(({ name }) => name)];
  const mcpTools = await task.mcp.discover(taken, task.signal, warn);
  const { specs } = offered(task, { actions, mcpTools });
  const absent =
    settings.tools?.filter((name) => ![...taken, ...mcpTools.map((tool) => tool.name)].includes(name)) ?? [];
  if (absent.length > 0) warn(`--tools names what this task does not have: ${absent.join(', ')}`);
  // Only where the model could have read them without anybody's approval.
  const { mode, patterns } = settings.approval;
  const unasked = !task.storedPrompt && mode !== 'always' && !patterns.includes('read') && isOffered('read', settings);
  const files = unasked
    ? await namedFiles(settings.goal, settings.contextTokens, (path) => task.workspace.openToRead(path))
    : [];
  const fresh = buildPrompt(
    settings,
    specs,
    files.map((file) => withoutKeys(file, keysOf(settings))),
    warn,
  );
  const opening = task.storedPrompt?.opening ?? fresh.opening;
  return task.storePrompt({ ...fresh, opening, actions, mcpTools, resumption: task.state.resumption });
}
