import { isSubTask } from '../config/task-kind.js';
import { metricOf } from '../config/task-settings.js';
import type { Prompt } from '../protocol/prompt.js';
import { homeOf } from '../protocol/sandbox.js';
import { readActions } from '../tools/library/actions.js';
import { BUILT_IN_NAMES } from '../tools/registry.js';
import type { Toolbox } from '../tools/toolbox.js';
import { templateOf } from '../workspace/commit/template.js';
import type { Caller } from './model-call.js';
import { namedFiles } from './named-files.js';
import { precheckReport } from './precheck.js';
import { buildPrompt, type Found, openingOf } from './prompt.js';
import { roundBrief } from './round-notes.js';

export async function preparePrompt(caller: Caller): Promise<Prompt> {
  const { task, tools } = caller;
  const prompt = await currentPrompt(caller);
  const round = task.state.rounds?.number;
  if (prompt.round === round) return prompt;
  const toolbox = tools.toolboxWith(prompt);
  const opening = openingOf(task.settings, toolbox.specs, await describeWorkspace(caller, toolbox));
  return task.storePrompt({ ...prompt, opening, round });
}

/**
 * Reads the instructions, skills and actions, and asks the MCP servers for their tools.
 * The stored prompt is reused unless the task has gone on after an ending, or a server has changed its tools.
 */
async function currentPrompt(caller: Caller): Promise<Prompt> {
  const { task, tools, signal } = caller;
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
  const servers = [...new Set(mcpTools.filter(({ name }) => toolbox.has(name)).map(({ server }) => server))];
  const serverNotes = servers.map((server) => ({ server, text: tools.mcp.instructions.get(server) }));
  const found = task.prompt ? { files: [], uncommitted: [] } : await describeWorkspace(caller, toolbox);
  const fresh = buildPrompt(settings, toolbox.specs, { ...found, serverNotes }, warn);
  const { opening, lacksPrecheck, round } = task.prompt ?? {
    opening: fresh.opening,
    lacksPrecheck: precheckReport(task) === undefined,
    round: task.state.rounds?.number,
  };
  return task.storePrompt({
    ...fresh,
    opening,
    lacksPrecheck,
    round,
    actions,
    mcpTools,
    resumption: task.state.resumption,
  });
}

/** Gathers what the first message says about the workspace. */
async function describeWorkspace(
  { task, tools, signal }: Caller,
  toolbox: Toolbox,
): Promise<Omit<Found, 'serverNotes'>> {
  const { settings } = task;
  const { mode, patterns } = settings.approval;
  // The files that the goal names are included only if the model could have read them without approval.
  const mayReadFreely = mode !== 'always' && !patterns.includes('read') && toolbox.has('read');
  const files = mayReadFreely
    ? await namedFiles(settings.goal, settings.contextTokens, (path) => tools.workspace.openToRead(path))
    : [];
  // What a sub-task finds uncommitted may be its parent's work.
  const [uncommitted = [], git] = isSubTask(settings)
    ? []
    : await Promise.all([tools.snapshots.uncommitted(signal), tools.snapshots.gitState(signal)]);
  // The pull request of a backlog or a ratchet is not made of one answer.
  const writesPull = settings.github?.pr && !isSubTask(settings) && !settings.itemOf && !metricOf(settings);
  const { place, log } = tools.snapshots.shared;
  const template = writesPull ? await templateOf(settings, place, async () => log.start?.head) : undefined;
  return {
    template,
    files,
    uncommitted,
    git,
    precheck: precheckReport(task),
    round: roundBrief(task),
  };
}
