/** Drives Claude Code. Its output has each reply's calls and tokens, and begins with the list of its tools. */
import { readFileSync } from 'node:fs';
import type { FailureClass, ToolCall, Usage } from '../../protocol/conversation.js';
import { asFields, asList, asNumber, asString, type Fields, parseJson } from '../../text/json.js';
import { classOf, limitUntil } from './failures.js';
import {
  CALL_TIMEOUT_S,
  type Invocation,
  LARGEST_RESULT,
  type Launch,
  type Listener,
  type Login,
  NAMESPACE,
  type Program,
  type Reader,
  SERVER,
  TOKEN_VARIABLE,
} from './program.js';

const PREFIX = `${NAMESPACE}__`;
/** It has no lower effort than `low`. */
const EFFORTS: Record<string, string> = { none: 'low', minimal: 'low' };
const OWN_FAILURES: Record<string, FailureClass> = {
  no_credential: { kind: 'person', reason: 'auth' },
  prompt_too_long: { kind: 'overflow' },
  refusal: { kind: 'final', reason: 'refused' },
};

function invocation({ endpoint, systemFile, server, prompt, resumes, isBrief }: Launch): Invocation {
  const { agent, reasoningEffort: effort, apiKey, keySetting = '' } = endpoint;
  const headers = { Authorization: `Bearer \${${TOKEN_VARIABLE}}` };
  const mcpServers = { [SERVER]: { type: 'http', url: server.url, timeout: CALL_TIMEOUT_S * 1000, headers } };
  const images = prompt.pictures.map(({ path, type }) => ({
    type: 'image',
    source: { type: 'base64', media_type: type, data: readFileSync(path, 'base64') },
  }));
  const message = { role: 'user', content: [...images, { type: 'text', text: prompt.text }] };
  return {
    args: [
      ...['-p', '--verbose', '--include-partial-messages'],
      ...['--input-format', 'stream-json', '--output-format', 'stream-json'],
      // With only its tools off, it would still run hooks and helpers, and send any file that the prompt names with @.
      ...['--restricted', '--disable-slash-commands', '--tools', ''],
      ...['--strict-mcp-config', '--mcp-config', JSON.stringify({ mcpServers })],
      ...['--allowedTools', NAMESPACE, '--permission-mode', 'dontAsk', '--system-prompt-file', systemFile],
      ...(agent.model ? [`--model=${agent.model}`] : []),
      ...(effort ? [`--effort=${EFFORTS[effort] ?? effort}`] : []),
      ...(resumes ? [`--resume=${resumes}`] : []),
      ...(isBrief ? ['--no-session-persistence'] : []),
    ],
    env: {
      // The task does the longer waiting, where it is durable and can be seen.
      CLAUDE_CODE_MAX_RETRIES: agent.env.CLAUDE_CODE_MAX_RETRIES ?? '2',
      DISABLE_AUTO_COMPACT: '1',
      MAX_MCP_OUTPUT_TOKENS: `${LARGEST_RESULT.tokens}`,
      ENABLE_TOOL_SEARCH: 'false',
      ...(apiKey && { [keySetting]: apiKey }),
    },
    input: `${JSON.stringify({ type: 'user', message })}\n`,
  };
}

function usageOf(counts: Fields): Usage {
  const count = (name: string): number => asNumber(counts[name]) ?? 0;
  const cachedTokens = count('cache_read_input_tokens');
  const cacheWriteTokens = count('cache_creation_input_tokens');
  return {
    inputTokens: count('input_tokens') + cachedTokens + cacheWriteTokens,
    outputTokens: count('output_tokens'),
    cachedTokens,
    cacheWriteTokens,
    hourWriteTokens: asNumber(asFields(counts.cache_creation).ephemeral_1h_input_tokens),
  };
}

interface Draft {
  id: string;
  model: string;
  text: string;
  calls: ToolCall[];
  counts: Fields;
}

const draftOf = ({ id, model, usage }: Fields): Draft => ({
  id: asString(id),
  model: asString(model),
  text: '',
  calls: [],
  counts: asFields(usage),
});

class ClaudeReader implements Reader {
  /** This is the reply that is being streamed. */
  private draft: Draft | undefined;
  private resetsAt: number | undefined;

  constructor(private readonly listener: Listener) {}

  read(event: Fields): void {
    if (event.type === 'system' && event.subtype === 'init') this.init(event);
    else if (event.type === 'stream_event') this.streamed(asFields(event.event));
    else if (event.type === 'assistant' && !event.is_api_error_message) this.block(asFields(event.message));
    else if (event.type === 'rate_limit_event') this.limited(asFields(event.rate_limit_info));
    else if (event.type === 'result') this.result(event);
  }

  private init({ session_id, tools, mcp_servers }: Fields): void {
    const names = Array.isArray(tools) ? tools.map(asString) : ['it no longer lists them'];
    this.listener.foundTools(names.filter((name) => !name.startsWith(PREFIX)));
    this.listener.started(asString(session_id));
    // It would go on with no tools at all, and its answer would pass for the task's.
    const ours = asList(mcp_servers).find((server) => asFields(server).name === SERVER);
    if (asFields(ours).status !== 'connected')
      this.listener.ended({ failure: { kind: 'garbled' }, message: "It did not connect to dogged's tools." });
  }

  private streamed({ type, message, delta, usage }: Fields): void {
    const { text, thinking } = asFields(delta);
    if (type === 'message_start') {
      this.finish();
      this.draft = draftOf(asFields(message));
    } else if (type === 'message_delta' && this.draft) {
      const given = Object.entries(asFields(usage)).filter(([, count]) => count);
      this.draft.counts = { ...this.draft.counts, ...Object.fromEntries(given) };
    } else if (type === 'message_stop') this.finish();
    else if (text) this.listener.wrote('text', asString(text));
    else if (thinking) this.listener.wrote('reasoning', asString(thinking));
  }

  /** Each block of a reply comes in an event of its own. A reply that was not streamed has no event for its end. */
  private block(message: Fields): void {
    if (this.draft?.id !== message.id) this.finish();
    this.draft ??= draftOf(message);
    for (const { type, text, id, name, input } of asList(message.content).map(asFields)) {
      if (type === 'text') this.draft.text += asString(text);
      if (type !== 'tool_use' || !asString(name).startsWith(PREFIX)) continue;
      const call = { id: asString(id), name: asString(name).slice(PREFIX.length), arguments: JSON.stringify(input) };
      this.draft.calls.push(call);
    }
  }

  private finish(): void {
    const { draft } = this;
    this.draft = undefined;
    if (draft) this.listener.replied({ ...draft, usage: usageOf(draft.counts) });
  }

  private limited({ status, resetsAt, isUsingOverage }: Fields): void {
    this.resetsAt = status === 'rejected' ? asNumber(resetsAt) : undefined;
    if (isUsingOverage)
      this.listener.warn(
        'Claude Code has used up your plan for now, and is spending the extra usage that you allow it.',
      );
  }

  /** Its exit code is no guide, and neither is `subtype`. */
  private result({ is_error, result, errors, api_error, api_error_status, stop_reason }: Fields): void {
    this.finish();
    const message = asString(result) || asList(errors).join(' ');
    const isLimit = api_error === 'usage_limit_reached' || (this.resetsAt !== undefined && api_error_status === 429);
    const failure = isLimit
      ? limitUntil(this.resetsAt, Date.now())
      : (OWN_FAILURES[asString(api_error ?? stop_reason)] ?? classOf(asNumber(api_error_status) ?? 0, message));
    this.listener.ended(is_error === false ? { answer: asString(result) } : { failure, message });
  }
}

function readLogin({ stdout }: { stdout: string }): Login | 'none' | undefined {
  const { loggedIn, authMethod, subscriptionType } = asFields(parseJson(stdout));
  if (loggedIn !== true) return loggedIn === false ? 'none' : undefined;
  return authMethod === 'claude.ai'
    ? { billing: 'plan', words: `your ${asString(subscriptionType) || 'Claude'} plan` }
    : { billing: 'key', words: 'the account that it is logged in to' };
}

export const claude: Program = {
  title: 'Claude Code',
  pathVariable: 'DOGGED_CLAUDE_BIN',
  npmPackage: '@anthropic-ai/claude-code',
  oldestVersion: '2.1.341',
  loginCommand: 'claude auth login',
  loginStatusArgs: ['auth', 'status'],
  readLogin,
  keyVariables: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY'],
  loginVariables: ['CLAUDE_CODE_OAUTH_TOKEN', 'CLAUDE_CODE_OAUTH_REFRESH_TOKEN'],
  ownVariables:
    /^(CLAUDE_CONFIG_DIR|ANTHROPIC_(BASE_URL|(DEFAULT_\w+_)?MODEL)|CLAUDE_CODE_(DISABLE_\w+|MAX_RETRIES|MAX_OUTPUT_TOKENS)|DISABLE_(TELEMETRY|ERROR_REPORTING|AUTOUPDATER))$/,
  usualModel: 'claude-opus-5-6',
  callIdField: 'claudecode/toolUseId',
  invocation,
  reader: (_, listener) => new ClaudeReader(listener),
};
