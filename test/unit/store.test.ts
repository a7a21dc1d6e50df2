import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { TaskStore } from '../../src/journal/store.js';

let home: string;
afterEach(() => {
  vi.restoreAllMocks();
  fs.rmSync(home, { recursive: true });
});

const settings = { id: 'new', goal: 'g', workspace: '/', ancestors: [] };

function emptyStore() {
  home = fs.mkdtempSync(join(tmpdir(), 'dogged-store-'));
  const folders = { tasks: join(home, 'tasks'), open: join(home, 'open') };
  for (const folder of Object.values(folders)) fs.mkdirSync(folder);
  return new TaskStore(folders);
}

function leaveOldMarker(store) {
  store.folder('new').markOpen();
  fs.utimesSync(join(home, 'open/new'), 1000, 1000);
}

test('a marker that has long had no task is dropped', () => {
  const store = emptyStore();
  leaveOldMarker(store);
  store.dropStrayMarker('new');
  expect(store.openIds()).toEqual([]);
});

test('what a killed process left is removed once it is old, and no task is', async () => {
  const store = emptyStore();
  store.create(settings);
  for (const name of ['.new-killed', '.old-killed', '.new-busy'])
    fs.mkdirSync(join(home, 'tasks', name, 'inbox'), { recursive: true });
  for (const name of ['.new-killed', '.old-killed', 'new']) fs.utimesSync(join(home, 'tasks', name), 1000, 1000);
  await store.removeLeftovers();
  expect(fs.readdirSync(join(home, 'tasks'))).toEqual(['.new-busy', 'new']);
});

test('a task is open if the sweep saw its marker first, and its creator died just after placing it', () => {
  const store = emptyStore();
  const rename = fs.renameSync;
  vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (to !== store.folder('new').path) return rename(from, to);
    store.dropStrayMarker('new');
    rename(from, to);
    throw new Error('killed');
  });
  expect(() => store.create(settings)).toThrow('killed');
  expect([store.ids(), store.openIds()]).toEqual([['new'], ['new']]);
});

test('a task is open if it was created just as the sweep dropped its marker', () => {
  const store = emptyStore();
  leaveOldMarker(store);
  const unlink = fs.unlinkSync;
  vi.spyOn(fs, 'unlinkSync').mockImplementationOnce((path) => {
    store.create(settings);
    unlink(path);
  });
  store.dropStrayMarker('new');
  expect([store.ids(), store.openIds()]).toEqual([['new'], ['new']]);
});
