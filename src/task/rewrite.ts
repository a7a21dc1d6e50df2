/** Every order that changes a stored task's settings does it through this module. */
import { isDeepStrictEqual } from 'node:util';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { forgetIfEnded } from './forget.js';

interface Rewrite<Value> {
  /** Lists the tasks to change, which must all be of one family. */
  holders(): TaskFolder[];
  /**
   * Works out one task's new settings. It may be slow, and may be called again.
   * If it throws for any task, none is changed.
   */
  change(before: TaskSettings): Promise<TaskSettings> | TaskSettings;
  /** Runs under the lock, just before the settings are written. If it throws, nothing is changed. */
  check?(): void;
  /** Runs under the lock, once all the settings are written. */
  announce(): Value;
}

/**
 * The new settings are worked out before the lock is taken, since that may mean fetching a model, and no other order
 * should wait for it. If another order has changed the settings meanwhile, they are worked out again.
 */
export async function rewrite<Value>(
  named: TaskFolder,
  { holders, change, check, announce }: Rewrite<Value>,
): Promise<Value> {
  const read = (): { folder: TaskFolder; settings: TaskSettings }[] =>
    holders().map((folder) => ({ folder, settings: folder.settings() }));
  for (;;) {
    const before = read();
    const after: typeof before = [];
    for (const { folder, settings } of before) after.push({ folder, settings: await change(settings) });
    const done = await named.exclusively(() => {
      const settingsIn = (all: typeof before): TaskSettings[] => all.map(({ settings }) => settings);
      if (!isDeepStrictEqual(settingsIn(read()), settingsIn(before))) return undefined;
      check?.();
      for (const [index, { folder, settings }] of after.entries())
        if (settings !== before[index]?.settings) folder.saveSettings(settings);
      const value = announce();
      // An order that does not make an ended task go on must leave no key with it.
      forgetIfEnded(named);
      return { value };
    });
    if (done) return done.value;
  }
}
