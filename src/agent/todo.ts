/**
 * Keeps `todo.md` in the workspace. It is a view of the plan, which is rewritten from the journal and never read back.
 */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../config/paths.js';
import type { TaskSettings } from '../config/task-settings.js';
import { checklist, MAX_TITLE } from '../protocol/plan.js';
import type { Step } from '../protocol/task.js';
import { oneLine, withoutThread } from '../text/strings.js';
import { Workspace } from '../tools/files/workspace.js';
import { moveBack } from '../tools/shell/aside.js';

export class Todo {
  private readonly workspace: Workspace;
  private readonly path: string;
  private readonly title: string;
  private writing: Promise<void> = Promise.resolve();

  constructor(
    { workspace, id, goal }: TaskSettings,
    private readonly taskFolder: string,
  ) {
    this.workspace = new Workspace(workspace);
    this.path = `${TASKS_IN_WORKSPACE}/${id}/todo.md`;
    this.title = oneLine(withoutThread(goal), MAX_TITLE);
  }

  show(plan: Step[]): Promise<void> {
    // A workspace that cannot take the file, such as a read-only one, must not stop the task.
    this.writing = this.writing.then(() => this.write(plan)).catch(() => {});
    return this.writing;
  }

  /** Writes the file again if a command, such as `git clean`, has removed it. */
  async restore(plan: Step[]): Promise<void> {
    if (existsSync(join(this.workspace.root, this.path))) return;
    await moveBack(this.workspace, this.taskFolder).catch(() => {});
    await this.show(plan);
  }

  private async write(plan: Step[]): Promise<void> {
    const ignore = `${TASKS_IN_WORKSPACE}/.gitignore`;
    if (!existsSync(this.workspace.root)) return;
    if (!existsSync(join(this.workspace.root, ignore))) await this.workspace.keep(ignore, '*\n');
    await this.workspace.keep(this.path, `# ${this.title}\n\n${checklist(plan)}\n`);
  }
}
