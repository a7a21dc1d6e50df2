import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { TaskFolder } from '../../src/journal/folder.js';
import { pointIn } from '../../src/journal/fork.js';
import { Journal } from '../../src/journal/journal.js';
import { NO_USAGE } from '../../src/protocol/usage.js';

const context = { tokens: 1, bytes: 1, messages: 1, cut: false };
const calls = [{ id: 'a', name: 'bash', arguments: '{}' }];

test('a fork starts from the latest point at which no call is open, wherever the checkpoints fall', () => {
  const path = fs.mkdtempSync(join(tmpdir(), 'dogged-fork-'));
  onTestFinished(() => fs.rmSync(path, { recursive: true }));
  const folder = new TaskFolder('t', path, '');
  const first = `${JSON.stringify({ type: 'task', seq: 1, at: 1, version: 1, id: 't', goal: 'g', workspace: '/w' })}\n`;
  fs.writeFileSync(folder.journal, first);
  const journal = new Journal(folder.journal);
  expect(() => pointIn(folder, undefined)).toThrow('has finished no turn yet');

  const points = [];
  for (let turn = 1; turn <= 30; turn++) {
    const reply = { text: 'x'.repeat(turn * 1500), calls };
    journal.append({ type: 'turn', key: `${turn}`, turn, reply, usage: NO_USAGE, context, ms: 1 });
    if (turn % 10 === 0) journal.append({ type: 'tick', step: 1, by: 'none' });
    journal.append({ type: 'note', text: 'The call is still open.' });
    if (turn > 1) expect(pointIn(folder, undefined).state.turn).toBe(turn - 1);
    if (turn > 10) expect(pointIn(folder, 1)).toEqual(points[Math.floor((turn - 1) / 10) * 10]);

    const done = { name: 'bash', subject: '', status: 'success', output: '', ms: 1, fingerprint: turn } as const;
    journal.append({ type: 'action', key: `${turn}.1`, turn, call: 1, ...done });
    points[turn] = { from: first.length, to: journal.bytes, state: journal.state };
    expect(pointIn(folder, undefined)).toEqual(points[turn]);
  }
  expect(() => pointIn(folder, 2)).toThrow('has not finished a step 2');
});
