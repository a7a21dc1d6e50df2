#!/usr/bin/env node
// Stands in for Claude Code or Codex, by the name that it is run under. It prints their events, calls dogged's tools one
// by one as they do, and keeps a session's log. Its model is a scripted one. It is set up by ~/stand-in.json.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

const { HOME, DOGGED_MCP_TOKEN } = process.env;
const name = basename(process.argv[1]);
const args = process.argv.slice(2);
const given = JSON.parse(fs.readFileSync(join(HOME, 'stand-in.json'), 'utf8'))[name];
const after = (flag) => (args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined);
const assigned = (key) => args.find((arg) => arg.startsWith(`${key}=`))?.slice(key.length + 1);
const setting = (key) => JSON.parse(assigned(key) ?? 'null');
const print = (event) => fs.writeSync(1, `${JSON.stringify(event)}\n`);
const post = (url, body, headers) => fetch(url, { method: 'POST', body: JSON.stringify(body), headers });

function append(path, line) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.appendFileSync(path, `${JSON.stringify(line)}\n`);
}

function exit(code, complaint = '') {
  fs.writeSync(2, complaint);
  process.exit(code);
}

const claude = {
  version: '2.1.358 (Claude Code)',
  status() {
    const byKey = process.env.ANTHROPIC_API_KEY && { authMethod: 'api_key' };
    const login = byKey || (given.hasPlan && { authMethod: 'claude.ai', subscriptionType: 'max' });
    print({ loggedIn: Boolean(login), ...login });
    exit(login ? 0 : 1);
  },
  idField: 'claudecode/toolUseId',
  read: (input) => ({
    url: JSON.parse(after('--mcp-config')).mcpServers.dogged.url,
    systemFile: after('--system-prompt-file'),
    resumes: assigned('--resume'),
    prompt: JSON.parse(input).message.content.at(-1).text,
  }),
  started(session_id, tools) {
    const names = [...tools.map((tool) => `mcp__dogged__${tool.name}`), ...(given.ownTools ?? [])];
    const mcp_servers = [{ name: 'dogged', status: 'connected' }];
    print({ type: 'system', subtype: 'init', session_id, tools: names, mcp_servers });
  },
  replied(_, { content, tool_calls }, input_tokens, output_tokens) {
    const message = { id: randomUUID(), model: 'claude-opus-5-6', usage: { input_tokens, output_tokens: 1 } };
    const stream = (event) => print({ type: 'stream_event', event });
    const uses = tool_calls.map(({ id, function: called }) => {
      return { type: 'tool_use', id, name: `mcp__dogged__${called.name}`, input: JSON.parse(called.arguments) };
    });
    stream({ type: 'message_start', message });
    stream({ type: 'content_block_delta', delta: { text: content } });
    for (const block of [{ type: 'text', text: content }, ...uses])
      print({ type: 'assistant', message: { ...message, content: [block] } });
    stream({ type: 'message_delta', usage: { output_tokens } });
    stream({ type: 'message_stop' });
  },
  answered: (result) => print({ type: 'result', is_error: false, result }),
  failed(_, api_error_status, { message, resets_at }) {
    if (resets_at) print({ type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: resets_at } });
    print({ type: 'result', is_error: true, subtype: 'success', api_error_status, result: message });
  },
};

const rollout = (id, type, payload) =>
  append(join(HOME, `.codex/sessions/2027/01/02/rollout-now-${id}.jsonl`), { type, payload });

const codex = {
  version: 'codex-cli 0.177.4',
  status: () => (given.hasPlan ? exit(0, 'Logged in using ChatGPT') : exit(1, 'Not logged in')),
  idField: 'callId',
  read: (prompt) => ({
    url: setting('mcp_servers.dogged.url'),
    systemFile: setting('model_instructions_file'),
    resumes: after('resume'),
    prompt,
  }),
  async started(thread_id) {
    const tools = ['update_plan', ...(given.ownTools ?? [])].map((each) => ({ type: 'function', name: each }));
    if (args.includes('--ephemeral')) await post(`${setting('model_providers.dogged.base_url')}/responses`, { tools });
    print({ type: 'thread.started', thread_id });
  },
  replied(session, { content, tool_calls }, input_tokens, output_tokens) {
    print({ type: 'item.completed', item: { type: 'agent_message', text: content } });
    rollout(session, 'response_item', { type: 'message', role: 'assistant', content: [{ text: content }] });
    for (const { id, function: called } of tool_calls)
      rollout(session, 'response_item', { type: 'function_call', namespace: 'mcp__dogged', call_id: id, ...called });
    rollout(session, 'token_usage_record', { model: 'gpt-6.2-sol', usage: { input_tokens, output_tokens } });
  },
  answered: () => print({ type: 'turn.completed' }),
  failed(session, status, { message, resets_at }) {
    const rate_limits = { primary: { used_percent: resets_at ? 100 : 0, resets_at } };
    rollout(session, 'event_msg', { type: 'token_count', rate_limits });
    print({ type: 'turn.failed', error: { message: `unexpected status ${status}: ${message}` } });
  },
};

const agent = { claude, codex }[name];
if (args[0] === '--version') {
  fs.writeSync(1, given.version ?? agent.version);
  exit(0);
}
if (args[1] === 'status') agent.status();

const { url, systemFile, resumes, prompt } = agent.read(await text(process.stdin));
if (!args.includes('--ephemeral'))
  append(join(HOME, 'starts.jsonl'), { name, pid: process.pid, args, env: process.env, url, resumes, prompt });

async function mcp(method, params) {
  const headers = {
    authorization: `Bearer ${DOGGED_MCP_TOKEN}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  };
  const response = await post(url, { jsonrpc: '2.0', id: 1, method, params }, headers);
  return JSON.parse(/\{.*/.exec(await response.text())[0]).result;
}

async function think(messages, tools) {
  const body = {
    model: name,
    messages,
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: 'function', function: { name: tool.name } })) }),
    stream: true,
    stream_options: { include_usage: true },
  };
  const key = process.env.ANTHROPIC_API_KEY ?? process.env.CODEX_API_KEY ?? 'plan';
  const response = await post(`${given.url}/chat/completions`, body, { authorization: `Bearer ${key}` });
  if (!response.ok) return { status: response.status, ...(await response.json()) };
  const chunks = [...(await response.text()).matchAll(/^data: (\{.*)/gm)].map(([, json]) => JSON.parse(json));
  const deltas = chunks.flatMap(({ choices }) => choices[0]?.delta ?? []);
  const tool_calls = [];
  for (const { index, function: piece } of deltas.flatMap((delta) => delta.tool_calls ?? [])) {
    tool_calls[index] ??= { id: `c${randomUUID()}`, type: 'function', function: { name: piece.name, arguments: '' } };
    tool_calls[index].function.arguments += piece.arguments ?? '';
  }
  const content = deltas.map((delta) => delta.content ?? '').join('');
  return { reply: { role: 'assistant', content, tool_calls }, usage: chunks.findLast(({ usage }) => usage).usage };
}

const session = resumes ?? randomUUID();
const log = join(HOME, `.${name}/stand-in/${session}.jsonl`);
if (resumes && !fs.existsSync(log)) exit(1, 'No such session.');
const messages = resumes ? fs.readFileSync(log, 'utf8').trim().split('\n').map(JSON.parse) : [];
function add(message) {
  messages.push(message);
  append(log, message);
}

const { tools } = await mcp('tools/list', {});
await agent.started(session, tools);
for (const { id } of messages.findLast(({ role }) => role === 'assistant')?.tool_calls ?? [])
  if (!messages.some(({ tool_call_id }) => tool_call_id === id))
    add({ role: 'tool', tool_call_id: id, content: 'Interrupted.' });
add({ role: 'user', content: prompt });
for (const system = { role: 'system', content: fs.readFileSync(systemFile, 'utf8') }; ; ) {
  const { reply, usage, status, error } = await think([system, ...messages], tools);
  if (!reply) {
    agent.failed(session, status, error);
    exit(1);
  }
  add(reply);
  agent.replied(session, reply, usage.prompt_tokens, usage.completion_tokens);
  if (reply.tool_calls.length === 0) {
    agent.answered(reply.content);
    exit(0);
  }
  for (const { id, function: called } of reply.tool_calls) {
    const params = { name: called.name, arguments: JSON.parse(called.arguments), _meta: { [agent.idField]: id } };
    const { content } = await mcp('tools/call', params);
    add({ role: 'tool', tool_call_id: id, content: content.map((part) => part.text ?? `[${part.mimeType}]`).join('') });
  }
}
