/** A `Toolkit` holds what one task's tools work with, and the tools that the task is offered. */

import { dirname, join } from 'node:path';
import { howToAllow } from '../config/allowing.js';
import { serversOf, type TaskSettings } from '../config/task-settings.js';
import { Commands } from '../exec/commands.js';
import { MARK, markOf } from '../exec/family.js';
import { confinementOf, viewOf } from '../exec/sandbox/backends.js';
import { each } from '../exec/sandbox/rules.js';
import type { StoredTask } from '../journal/task.js';
import { isWithin } from '../os/paths.js';
import type { ToolSpec } from '../protocol/conversation.js';
import type { Prompt } from '../protocol/prompt.js';
import { homeOf } from '../protocol/sandbox.js';
import { TaskSnapshots } from '../workspace/task-snapshots.js';
import { codeBlock } from './codeact/tool.js';
import { Workspace } from './files/workspace.js';
import type { Extensions } from './library/extensions.js';
import { hostedTool } from './library/hosted.js';
import { libraryTool } from './library/tool.js';
import { McpServers } from './mcp/servers.js';
import { BUILT_IN, isOffered } from './registry.js';
import { Shell } from './shell/shell.js';
import type { Family } from './tool.js';
import { Toolbox } from './toolbox.js';

/** `toolbox` is what the model's calls are read against, and `specs` are the schemas that a request carries. */
type Offered = { toolbox: Toolbox; specs: ToolSpec[] };

export class Toolkit {
  readonly commands: Commands;
  readonly mcp: McpServers;
  readonly snapshots: TaskSnapshots;
  private made?: Offered & { settings: TaskSettings; prompt: Prompt | undefined };

  constructor(
    readonly task: StoredTask,
    readonly family: Family,
    readonly extensions: Extensions,
  ) {
    this.commands = new Commands(task.folder.path);
    this.snapshots = new TaskSnapshots(task);
    // The servers are marked like the task's commands, so that they end with it even if the worker that started them
    // has died.
    this.mcp = new McpServers(() => ({
      servers: serversOf(task.settings),
      given: task.settings.mcpGiven,
      env: { ...task.settings.env, [MARK]: markOf(task.folder.path, 'mcp') },
      home: homeOf(task.settings.policy),
      route: task.settings.endpoint,
    }));
  }

  get offered(): Offered {
    const { settings, prompt } = this.task;
    if (this.made?.settings === settings && this.made.prompt === prompt) return this.made;
    const all = this.toolboxWith(prompt ?? { actions: [], mcpTools: [] });
    const isCodeAct = settings.mode === 'codeact';
    const toolbox = isCodeAct ? new Toolbox([codeBlock(all)]) : all;
    this.made = { toolbox, specs: isCodeAct ? [] : all.specs, settings, prompt };
    return this.made;
  }

  /** Of two tools with one name, the first counts. */
  toolboxWith({ actions, mcpTools }: Pick<Prompt, 'actions' | 'mcpTools'>): Toolbox {
    const all = [
      ...BUILT_IN,
      ...(this.extensions.tools ?? []).map(hostedTool),
      ...actions.map((action) => libraryTool(action, actions)),
      ...mcpTools.map((tool) => this.mcp.tool(tool)),
    ];
    const unique = all.filter((tool) => all.find(({ name }) => name === tool.name) === tool);
    return new Toolbox(unique.filter((tool) => isOffered(tool, this.task.settings)));
  }

  /** The worker is outside the sandbox, so its file tools apply the same policy themselves. */
  get workspace(): Workspace {
    const { settings, folder } = this.task;
    const { workspace, policy } = settings;
    const confined = policy.mode !== 'off';
    const { snapshots } = this;
    return new Workspace(workspace, {
      readOnly: policy.mode === 'read-only',
      allowRead: [...policy.allowRead, ...this.skillFolders],
      allowWrite: policy.allowWrite,
      hidden: [...policy.own, ...(confined ? policy.secret : [])],
      // This is read at each use, since the first snapshot may come after the tools have got their workspace.
      get frozen() {
        const { uncopied, hooks } = snapshots.frozen;
        return confined ? [join(workspace, '.dogged'), ...uncopied, ...hooks] : [];
      },
      freezeGit: confined,
      // With no sandbox, commands see a checkout only where it is.
      checkout: confined || !policy.checkout ? policy.checkout : { ...policy.checkout, shownAt: undefined },
      view: () => {
        const confinement = confinementOf(settings, this.skillFolders, folder.path);
        return confinement
          ? viewOf(confinement, folder.path)
          : [...each(['/'], 'read'), ...each(policy.secret, 'hidden')];
      },
      // No grant opens dogged's own folders.
      howToAllow: (flags) =>
        policy.own.some((own) => isWithin(own, flags[1] ?? '')) ? '' : howToAllow(settings, flags),
    });
  }

  get shell(): Shell {
    return new Shell(this.commands, this.workspace, this.task.settings, {
      taskFolder: this.task.folder.path,
      readable: this.skillFolders,
      snapshots: this.snapshots,
      warn: (message) => this.task.warn(message),
    });
  }

  /** Ends every process of the task, and puts what they wrote on disk. */
  async stopProcesses(): Promise<void> {
    const dirtyMarkers = this.commands.orphanedDirtyMarkers();
    await Promise.all([this.commands.stopAll(), this.mcp.close()]);
    await this.snapshots.flush();
    this.commands.clearDirtyMarkers(dirtyMarkers);
  }

  /**
   * Lists the skills' folders, which the task may read.
   * One that contains a hidden folder is left out, as when a SKILL.md is linked from the top of dogged's config folder.
   */
  private get skillFolders(): string[] {
    const { own, secret } = this.task.settings.policy;
    const folders = this.task.prompt?.skills.map(({ path }) => dirname(path)) ?? [];
    return folders.filter((folder) => ![...own, ...secret].some((hidden) => isWithin(folder, hidden)));
  }
}
