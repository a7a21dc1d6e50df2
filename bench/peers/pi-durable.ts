/** On SQLite, which its manual advises for long work. That store does not sync each commit. */
import { join } from 'node:path';
import { BACKGROUND_CONTEXT as context } from '@earendil-works/chord/context';
import { createModels, createProvider } from '@earendil-works/pi-ai';
import { openAICompletionsApi } from '@earendil-works/pi-ai/api/openai-completions.lazy';
import { createRegistry, Harness } from '@earendil-works/pi-durable';
import { NodeExecutionEnv } from '@earendil-works/pi-durable/env/node';
import { openNodeSqliteStorage } from '@earendil-works/pi-durable/storage/sqlite/node';
import { CodingTools } from '@earendil-works/pi-durable/tools';
import { job } from './job.js';

const provider = 'bench';
const id = 'scripted';
const baseUrl = job.url;
const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
// A window so large that nothing is compacted.
const limits = { contextWindow: 1e8, maxTokens: 1000 };
const models = createModels();
models.setProvider(
  createProvider({
    id: provider,
    name: provider,
    baseUrl,
    auth: { apiKey: { name: provider, resolve: async () => ({ auth: { apiKey: 'dummy' } }) } },
    models: [
      {
        id,
        name: id,
        api: 'openai-completions',
        provider,
        baseUrl,
        reasoning: false,
        input: ['text'],
        cost,
        ...limits,
      },
    ],
    api: openAICompletionsApi(),
  }),
);
const registry = createRegistry();
registry.install(CodingTools);

const storage = await openNodeSqliteStorage(join(job.store, 'session.sqlite'));
const env = (): NodeExecutionEnv => new NodeExecutionEnv({ cwd: process.cwd() });
const harness = await Harness.open(storage, { models, registry, env }, context);
const root = await harness.root(context, { agent: { model: { provider, modelId: id } } });
const submission = await root.submit({ type: 'input', content: job.goal, requestId: job.id }, context);
await submission.wait(context);
await harness.close(context);
