import { Agent } from '@openai/agents-core';
import { activityAsTool, TemporalOpenAIRunner } from '@temporalio/openai-agents/workflow';

export async function agent(goal: string, shell: Parameters<typeof activityAsTool>[0]): Promise<void> {
  const tools = [activityAsTool(shell, { startToCloseTimeout: '10s' })];
  const worker = new Agent({ name: 'bench', model: 'scripted', tools });
  await new TemporalOpenAIRunner().run(worker, goal, { maxTurns: 100_000 });
}
