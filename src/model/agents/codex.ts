/** Drives Codex. Its output says how a run ends. Each reply's calls and tokens are only in its session's log. */
import type { FailureClass, ToolCall } from '../../protocol/conversation.js';
import { asFields, asList, asNumber, asString, type Fields } from '../../text/json.js';
import { CodexLog } from './codex-log.js';
import { withoutSkills } from './codex-skills.js';
import { actingToolsIn, firstRequestOf } from './codex-tools.js';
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

const DISABLED = `shell_tool view_image hooks goals sleep_tool image_generation apps plugins shell_snapshot
  unbounded_connection_retries`.split(/\s+/);
/** An item of one of these types shows that Codex has used a tool of its own. */
const ACTING_ITEMS = ['command_execution', 'web_search', 'collab_tool_call'];
const PROVIDER = 'model_providers.dogged';

function settingsOf({ endpoint, systemFile, server }: Launch): Fields {
  const { agent, apiKey, reasoningEffort } = endpoint;
  return {
    approval_policy: 'never',
    web_search: 'disabled',
    'agents.enabled': false,
    // With analytics on, it lingers for seconds after each answer.
    'analytics.enabled': false,
    model_instructions_file: systemFile,
    model_reasoning_effort: reasoningEffort,
    tool_output_token_limit: LARGEST_RESULT.tokens,
    'features.code_mode.direct_only_tool_namespaces': [NAMESPACE],
    'skills.include_instructions': false,
    'skills.bundled.enabled': false,
    include_permissions_instructions: false,
    include_environment_context: false,
    // The home may lie inside a repository, whose files Codex must not take for its project's.
    project_root_markers: [],
    project_doc_max_bytes: 0,
    [`mcp_servers.${SERVER}.url`]: server.url,
    [`mcp_servers.${SERVER}.required`]: true,
    [`mcp_servers.${SERVER}.default_tools_approval_mode`]: 'approve',
    [`mcp_servers.${SERVER}.tool_timeout_sec`]: CALL_TIMEOUT_S,
    [`mcp_servers.${SERVER}.bearer_token_env_var`]: TOKEN_VARIABLE,
    ...(agent.baseUrl && {
      model_provider: 'dogged',
      [`${PROVIDER}.name`]: 'dogged',
      [`${PROVIDER}.base_url`]: agent.baseUrl,
      [`${PROVIDER}.wire_api`]: 'responses',
      [`${PROVIDER}.env_key`]: apiKey && 'CODEX_API_KEY',
    }),
  };
}

function invocation(launch: Launch): Invocation {
  const { endpoint, prompt, resumes } = launch;
  // These values are written alike in JSON and in TOML.
  const settings = Object.entries(settingsOf(launch)).flatMap(([name, value]) =>
    value === undefined ? [] : ['-c', `${name}=${JSON.stringify(value)}`],
  );
  return {
    args: [
      ...['exec', '--json', '--strict-config', '--ignore-user-config', '--ignore-rules', '--skip-git-repo-check'],
      ...['-s', 'read-only', ...DISABLED.flatMap((feature) => ['--disable', feature]), ...settings],
      ...['-c', withoutSkills(endpoint.agent.env)],
      ...(endpoint.agent.model ? [`--model=${endpoint.agent.model}`] : []),
      ...(resumes ? ['resume', resumes] : []),
      ...prompt.pictures.map(({ path }) => `--image=${path}`),
      '-',
    ],
    // With no place to run things, the `apply_patch` that it still offers can do nothing.
    env: { CODEX_EXEC_SERVER_URL: 'none', CODEX_API_KEY: endpoint.apiKey },
    input: prompt.text,
  };
}

class CodexReader implements Reader {
  private readonly log: CodexLog;
  private text: string[] = [];
  private answer = '';
  private calls: ToolCall[] = [];
  private resetsAt: number | undefined;

  constructor(
    { endpoint, resumes }: Launch,
    private readonly listener: Listener,
  ) {
    this.log = new CodexLog(endpoint.agent.env, resumes);
  }

  read({ type, thread_id, item, error }: Fields): void {
    if (type === 'thread.started') {
      this.log.follow(asString(thread_id));
      this.listener.started(asString(thread_id));
    } else if (type === 'item.started' || type === 'item.completed') this.item(asFields(item));
    else if (type === 'turn.completed') this.listener.ended({ answer: this.answer });
    else if (type === 'turn.failed') {
      this.poll();
      const message = asString(asFields(error).message);
      this.listener.ended({ failure: this.classOf(message), message });
    }
  }

  poll(): void {
    for (const { type, payload } of this.log.newLines()) {
      const fields = asFields(payload);
      if (type === 'token_usage_record') this.finish(fields);
      else if (fields.type === 'additional_tools') this.listener.foundTools(actingToolsIn({ input: [fields] }));
      else if (fields.type === 'token_count') this.limited(asFields(fields.rate_limits));
      else if (fields.role === 'assistant')
        this.text.push(...asList(fields.content).map((part) => asString(asFields(part).text)));
      else if (fields.type === 'function_call' && fields.namespace === NAMESPACE)
        this.calls.push({
          id: asString(fields.call_id),
          name: asString(fields.name),
          arguments: asString(fields.arguments),
        });
    }
  }

  private item({ type, text, status }: Fields): void {
    const hasActed = ACTING_ITEMS.includes(asString(type)) || (type === 'file_change' && status === 'completed');
    if (hasActed) this.listener.foundTools([asString(type)]);
    if (type === 'mcp_tool_call') this.answer = '';
    if (type === 'reasoning') this.listener.wrote('reasoning', `${asString(text)}\n`);
    if (type !== 'agent_message' || !text) return;
    this.answer = asString(text);
    this.listener.wrote('text', `${this.answer}\n`);
  }

  private finish({ usage, model }: Fields): void {
    const count = (name: string): number => asNumber(asFields(usage)[name]) ?? 0;
    this.listener.replied({
      text: this.text.splice(0).join('\n'),
      calls: this.calls.splice(0),
      model: asString(model),
      usage: {
        inputTokens: count('input_tokens'),
        outputTokens: count('output_tokens'),
        cachedTokens: count('cached_input_tokens'),
        cacheWriteTokens: count('cache_write_input_tokens') || undefined,
      },
    });
  }

  /** A plan has a short window and a weekly one, and the task must wait for each that is full. */
  private limited({ primary, secondary }: Fields): void {
    const full = [primary, secondary].map(asFields).filter(({ used_percent }) => Number(used_percent) >= 100);
    this.resetsAt = Math.max(0, ...full.map(({ resets_at }) => asNumber(resets_at) ?? 0)) || undefined;
  }

  private classOf(message: string): FailureClass {
    if (/ran out of room/i.test(message)) return { kind: 'overflow' };
    const isLimit = /hit your usage limit/i.test(message);
    if (isLimit && this.resetsAt) return limitUntil(this.resetsAt, Date.now());
    const failure = classOf(Number(/\bstatus:? (\d{3})\b/.exec(message)?.[1] ?? (isLimit ? 429 : 0)), message);
    if (isLimit && failure.kind !== 'limit') return { kind: 'limit' };
    const isCutOff = failure.kind === 'garbled' && /stream disconnected|high demand|at capacity/i.test(message);
    return isCutOff ? { kind: 'retry' } : failure;
  }
}

async function ownTools(launch: Launch, signal: AbortSignal): Promise<string[]> {
  return actingToolsIn(await firstRequestOf(launch, invocation, signal));
}

function readLogin({ stdout, stderr, exitCode }: Parameters<Program['readLogin']>[0]): Login | 'none' | undefined {
  if (exitCode !== 0) return /not logged in/i.test(stdout + stderr) ? 'none' : undefined;
  return /using ChatGPT/i.test(stdout + stderr)
    ? { billing: 'plan', words: 'your ChatGPT plan' }
    : { billing: 'key', words: 'the key that it is logged in with' };
}

export const codex: Program = {
  title: 'Codex',
  pathVariable: 'DOGGED_CODEX_BIN',
  npmPackage: '@openai/codex',
  oldestVersion: '0.177.4',
  loginCommand: 'codex login',
  loginStatusArgs: ['login', 'status'],
  readLogin,
  keyVariables: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  loginVariables: ['CODEX_ACCESS_TOKEN'],
  ownVariables: /^CODEX_(HOME|CA_CERTIFICATE)$/,
  urlVariable: 'DOGGED_CODEX_BASE_URL',
  usualModel: 'gpt-6.3-astra',
  callIdField: 'callId',
  invocation,
  reader: (launch, listener) => new CodexReader(launch, listener),
  ownTools,
};
