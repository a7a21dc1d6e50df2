/** Temporal's own integration. With the id `bundle`, it only bundles its workflow, so that no timed run has to. */
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { setTracingDisabled } from '@openai/agents-core';
import { OpenAIProvider } from '@openai/agents-openai';
import { Client, Connection } from '@temporalio/client';
import { OpenAIAgentsPlugin } from '@temporalio/openai-agents';
import { bundleWorkflowCode, NativeConnection, Worker } from '@temporalio/worker';
import { job } from './job.js';
import { bash, SHELL } from './shell.js';

setTracingDisabled(true);
const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
const codePath = beside('temporal-bundle.js');
const modelProvider = new OpenAIProvider({ baseURL: job.url, apiKey: 'dummy', useResponses: false });
const plugins = [new OpenAIAgentsPlugin({ modelProvider, modelParams: { startToCloseTimeout: '30s' } })];

if (job.id === 'bundle') {
  const { code } = await bundleWorkflowCode({
    workflowsPath: beside('temporal-workflow.js'),
    plugins,
    // Webpack would otherwise split a dynamic import off, and load it as a browser does.
    webpackConfigHook: (config) => ({ ...config, output: { ...config.output, asyncChunks: false } }),
  });
  writeFileSync(codePath, code);
} else {
  const address = job.store;
  const taskQueue = job.id;
  const connection = await NativeConnection.connect({ address });
  const own = { workflowBundle: { codePath }, activities: { bash } };
  const worker = await Worker.create({ connection, taskQueue, plugins, ...own });
  const client = new Client({ connection: await Connection.connect({ address }), plugins });
  await worker.runUntil(
    client.workflow.execute('agent', {
      args: [job.goal, SHELL],
      taskQueue,
      workflowId: job.id,
      workflowIdConflictPolicy: 'USE_EXISTING',
    }),
  );
}
process.exit();
