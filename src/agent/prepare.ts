import { keysOf } from '../config/task-settings.js';
import type { Prompt } from '../protocol/prompt.js';
import { homeOf } from '../protocol/sandbox.js';
import { withoutKeys } from '../text/strings.js';
import { readActions } from '../tools/library/actions.js';
import { BUILT_IN_NAMES } from '../tools/registry.js';
import type { Agent } from './model-call.js';
import { namedFiles } from './named-files.js';
import { precheckReport } from './precheck.js';
import { buildPrompt } from './prompt.js';

/** Reads the instructions, skills and actions, and asks the MCP servers for their tools, unless that has been done and none has changed them. */
export async function preparePrompt({ task, tools, signal }: Agent): Promise<Prompt> {
  const current = task.prompt?.resumption === task.state.resumption ? task.prompt : undefined;
  if (current && !tools.mcp.toolsChanged) return current;
  const { settings } = task;
  const warn = (message: string): void => task.warn(message);
  settings.warnings.forEach(warn);
  const actions =
    current?.actions ??
    readActions(settings.workspace, { configFolder: settings.configFolder, home: homeOf(settings.policy) }, (fault) =>
      warn(`Action skipped: ${fault}`),
    );
  const taken = [...BUILT_IN_NAMES, ...[...actions, ...(tools.extensions.tools ?? [])].map(({ name }) => name)];
  const mcpTools = await tools.mcp.discover(taken, signal, warn);
  if (current && JSON.stringify(mcpTools) === JSON.stringify(current.mcpTools)) return current;
  const toolbox = tools.toolboxWith({ actions, mcpTools });
  const absent =
    settings.tools?.filter((name) => ![...taken, ...mcpTools.map((tool) => tool.name)].includes(name)) ?? [];
  if (absent.length > 0) warn(`--tools names what this task does not have: ${absent.join(', ')}`);
  // Only where the model could have read them without anybody's approval.
  const { mode, patterns } = settings.approval;
  const unasked = !task.prompt && mode !== 'always' && !patterns.includes('read') && toolbox.has('read');
  const files = unasked
    ? await namedFiles(settings.goal, settings.contextTokens, (path) => tools.workspace.openToRead(path))
    : [];
  // What a sub-task finds uncommitted may be its parent's work.
  const [uncommitted = [], git] =
    task.prompt || settings.ancestors.length > 0
      ? []
      : await Promise.all([tools.snapshots.uncommitted(signal), tools.snapshots.gitState(signal)]);
  const servers = [...new Set(mcpTools.filter(({ name }) => toolbox.has(name)).map(({ server }) => server))];
  const serverNotes = servers.map((server) => ({ server, text: tools.mcp.instructions.get(server) }));
  const found = {
    files: files.map((file) => withoutKeys(file, keysOf(settings))),
    uncommitted,
    git,
    precheck: precheckReport(task),
    serverNotes,
  };
  const fresh = buildPrompt(settings, toolbox.specs, found, warn);
  const opening = task.prompt?.opening ?? fresh.opening;
  const lacksPrecheck = task.prompt ? task.prompt.lacksPrecheck : found.precheck === undefined;
  return task.storePrompt({ ...fresh, opening, lacksPrecheck, actions, mcpTools, resumption: task.state.resumption });
}
