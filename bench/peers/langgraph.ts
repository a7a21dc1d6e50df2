/** With the message channel that stores only what each step adds, which LangGraph advises for long threads. */
import { tool } from '@langchain/core/tools';
import { END, MessagesDeltaValue, START, StateGraph, StateSchema } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { ChatOpenAI } from '@langchain/openai';
import { job } from './job.js';
import { bash, SHELL } from './shell.js';

const tools = [tool(bash, { name: SHELL.name, description: SHELL.description, schema: SHELL.parameters })];
const model = new ChatOpenAI({ model: 'scripted', apiKey: 'dummy', configuration: { baseURL: job.url } }).bindTools(
  tools,
);
const checkpointer = PostgresSaver.fromConnString(job.store);
await checkpointer.setup();

const graph = new StateGraph(new StateSchema({ messages: MessagesDeltaValue }))
  .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode('tools', new ToolNode(tools))
  .addEdge(START, 'model')
  .addConditionalEdges('model', toolsCondition, ['tools', END])
  .addEdge('tools', 'model')
  .compile({ checkpointer });

const config = { configurable: { thread_id: job.id }, recursionLimit: 100_000 };
const begun = await checkpointer.getTuple(config);
await graph.invoke(begun ? null : { messages: [{ role: 'user', content: job.goal }] }, config);
await checkpointer.end();
