import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeListing } from '../../src/workspace/store/listing.js';
import { ChangeLog } from '../../src/workspace/track/log.js';
import { LogState } from '../../src/workspace/track/log-state.js';

const versionAt = (turn: number) => `100644 ${`${turn}`.padStart(40, '0')} 1`;
const stateOf = (log: ChangeLog) => Object.keys(new LogState()).map((field) => [field, log[field]]);

function reopened(store: string) {
  const log = new ChangeLog(store, true);
  log.catchUp();
  return log;
}

/** It is long enough for one checkpoint, and goes on after it. */
async function longLog() {
  const store = fs.mkdtempSync(join(tmpdir(), 'dogged-log-'));
  onTestFinished(() => fs.rmSync(store, { recursive: true }));
  const log = new ChangeLog(store, false);
  await writeListing(new Map([['a', { version: versionAt(0) }]]), log.listingPath);
  log.add([{ type: 'start', uncommitted: [] }]);
  for (let turn = 1; turn <= 3000; turn++) {
    log.add([{ type: 'change', name: turn % 2 ? 'a' : 'b', to: versionAt(turn), by: turn % 7 ? 'task' : 'person' }]);
    if (turn % 500 === 0)
      log.add([
        { type: 'mark', of: 'end' },
        { type: 'undo', number: turn / 500, asked: 'undo' },
        { type: 'change', name: 'a', to: versionAt(0), by: 'undo', undo: turn / 500, out: [2] },
        { type: 'undone' },
      ]);
  }
  return { store, log, lines: join(store, 'changes-v1.jsonl'), checkpoint: join(store, 'checkpoint-v1') };
}

test('a long log is opened from its checkpoint, and adds up to what a replay does', async () => {
  const { store, log, lines } = await longLog();
  // A replay would miss the first lines, and find no listing.
  fs.writeFileSync(lines, ' '.repeat(10_000), { flag: 'r+' });
  fs.rmSync(log.listingPath);
  expect(stateOf(reopened(store))).toEqual(stateOf(log));
});

test('a checkpoint that is damaged is ignored', async () => {
  const { store, log, checkpoint } = await longLog();
  fs.truncateSync(checkpoint, 1000);
  expect(stateOf(reopened(store))).toEqual(stateOf(log));
});

test('a checkpoint is ignored once a power cut has taken the lines before it, even if the log has grown again', async () => {
  const { store, lines, checkpoint } = await longLog();
  const { size } = fs.statSync(lines);
  fs.truncateSync(lines, 100_000);
  fs.appendFileSync(lines, '\n{"type":"looked","from":1}'.repeat(size / 26));
  const found = stateOf(reopened(store));
  fs.rmSync(checkpoint);
  expect(found).toEqual(stateOf(reopened(store)));
});
