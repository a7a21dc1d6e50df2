/** What every request starts with. A change to a snapshot is a change to how each model behaves, and to its cache. */
import { expect, test } from 'vitest';
import { sharedMachine } from '../support/machines.js';

const machine = sharedMachine();

async function firstRequest(flags: string[]) {
  const task = await machine.task(['Done.']);
  await task.run(flags);
  return task.model.requests[0];
}

test('the system prompt and the schemas of the tools', async () => {
  const { messages, body } = await firstRequest(['--ask']);
  await expect(`${messages[0].content}\n`).toMatchFileSnapshot('../fixtures/prompts/tools.txt');
  await expect(`${JSON.stringify(body.tools, null, 2)}\n`).toMatchFileSnapshot('../fixtures/prompts/tools.json');
});

test('the system prompt of CodeAct, which describes the tools itself', async () => {
  const { messages, body } = await firstRequest(['--mode', 'codeact']);
  expect(body.tools).toBeUndefined();
  await expect(`${messages[0].content}\n`).toMatchFileSnapshot('../fixtures/prompts/codeact.txt');
});
