import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startMeter } from '../../bench/eval/meter.js';
import { TASKS } from '../../bench/eval/tasks.js';
import { layOut, passes } from '../../bench/eval/workspace.js';
import { scriptedModel } from '../support/scripted-model.js';

test.each(TASKS)('the checks of $name fail at the start, and pass once it is solved', async (task) => {
  const workspace = mkdtempSync(join(tmpdir(), 'dogged-eval-'));
  onTestFinished(() => rmSync(workspace, { recursive: true }));
  const verdicts = () => Promise.all([passes(task.check, workspace), passes(task.hidden, workspace)]);
  await layOut(task, workspace);
  expect(await verdicts()).toEqual([false, false]);
  expect(await passes(task.solution, workspace)).toBe(true);
  expect(await verdicts()).toEqual([true, true]);
});

test('the meter counts turns and tokens, adds the key, and refuses a turn past the limit', async () => {
  const model = await scriptedModel([
    { text: 'Not "prompt_tokens": 5', usage: { prompt_tokens: 70, completion_tokens: 3 } },
  ]);
  const meter = await startMeter({ baseUrl: model.url, apiKey: 'dummy' }, 2);
  onTestFinished(() => meter.close().then(model.close));
  const body = JSON.stringify({ messages: ['system', 'user'].map((role) => ({ role, content: 'x' })) });
  const statuses = [];
  for (let turn = 0; turn < 3; turn++) {
    const response = await fetch(`${meter.url}/chat/completions`, { method: 'POST', body });
    await response.text();
    statuses.push(response.status);
  }
  expect(statuses).toEqual([200, 200, 400]);
  expect(meter.reading).toMatchObject({ turns: 2, inputTokens: 140, outputTokens: 6, cutOff: true });
  expect(model.last.headers.authorization).toBe('Bearer dummy');

  const twin = await startMeter({ baseUrl: model.url, apiKey: 'dummy' }, 2, {}, meter.replies);
  onTestFinished(twin.close);
  const again = await fetch(`${twin.url}/chat/completions`, { method: 'POST', body });
  expect([await again.text(), model.requests.length]).toEqual([meter.replies[0], 2]);
});
