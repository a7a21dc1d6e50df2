/** The plainest agent loop. `step` is where a durable runtime comes in. */
import OpenAI from 'openai';
import { job } from './job.js';
import { bash, SHELL } from './shell.js';

export async function loop(step: <Value>(work: () => Promise<Value>, name: string) => Promise<Value>): Promise<void> {
  const { completions } = new OpenAI({ baseURL: job.url, apiKey: 'dummy' }).chat;
  const tools = [{ type: 'function', function: SHELL } as const];
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: job.goal }];
  for (;;) {
    const { choices } = await step(() => completions.create({ model: 'scripted', messages, tools }), 'model');
    const reply = choices[0]?.message;
    const call = reply?.tool_calls?.[0];
    if (!reply || call?.type !== 'function') return;
    const content = await step(() => bash(JSON.parse(call.function.arguments)), 'bash');
    messages.push(reply, { role: 'tool', tool_call_id: call.id, content });
  }
}
