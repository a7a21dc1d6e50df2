import fs from 'node:fs';
import { join } from 'node:path';
import type { TestTask } from './machine.js';

/** Stores one real task that has ended under many more names, from `copy-1` on. */
export function copyTask(task: TestTask, copies: number): void {
  for (let copy = 1; copy <= copies; copy++)
    fs.mkdirSync(join(task.folder, `../copy-${copy}/inbox`), { recursive: true });
  for (const name of ['journal.jsonl', 'settings.json']) {
    const text = fs.readFileSync(join(task.folder, name), 'utf8');
    for (let copy = 1; copy <= copies; copy++)
      task.machine.write(join(task.folder, `../copy-${copy}`, name), text.replaceAll(task.id, `copy-${copy}`));
  }
}
