/** Words a failure for a person. The message says what happened, quotes the provider, and then says what to change. */
import { stripVTControlCharacters } from 'node:util';
import type { Endpoint, Failure, FailureClass } from '../protocol/conversation.js';
import { NO_TOOLS } from './classify.js';

const MAX_QUOTE_CHARS = 400;

export const WINDOW_ADVICE =
  "Raise the server's context window (OLLAMA_CONTEXT_LENGTH or num_ctx for Ollama, --ctx-size for llama.cpp), or set DOGGED_MAX_CONTEXT_TOKENS to fit it.";

type Topic = Extract<FailureClass, { reason: string }>['reason'] | FailureClass['kind'];

/** Names the setting that the endpoint's URL came from. */
export function urlSetting({ name, vendor }: Endpoint): string {
  if (name) return `models.${name} in the config file`;
  return vendor === 'anthropic' ? 'ANTHROPIC_BASE_URL' : 'OPENAI_BASE_URL or --base-url';
}

function adviceFor(endpoint: Endpoint): Partial<Record<Topic, string>> {
  const url = urlSetting(endpoint);
  const key = endpoint.keySetting ?? 'OPENAI_API_KEY';
  return {
    unreachable: `Check that the server is running, and ${url}${endpoint.proxy?.https || endpoint.proxy?.http ? ', and the proxy' : ''}.`,
    auth: `Set ${key} to a key that this endpoint accepts.`,
    quota: `Add credit or quota to the account, or set ${key} to another key.`,
    unknown_model: `Set ${endpoint.name ? url : 'MODEL_ID or --model'} to a model that this endpoint serves.`,
    bad_endpoint: `Check ${url}; it usually ends in /v1. If the server has another API, give --api.`,
    small_window: WINDOW_ADVICE,
    bad_request: "Check the server's and the config file's settings, or try another model with MODEL_ID or --model.",
    refused:
      'The provider refused this under its content policy. Reword the goal, or go on with another model: --model or --fallback-model.',
    halted:
      'The provider stopped this conversation for a person to review. Compare what the task did (dogged log, dogged diff) with what you asked for. Nothing was undone.',
    slow: 'Lower --effort, or raise first_token_timeout_s in the config file.',
  };
}

/** A failure that matches one of these gets its advice instead of the topic's general advice. */
const PARTICULAR_ADVICE: [topic: Topic, pattern: RegExp, advice: string][] = [
  [
    'unreachable',
    /altnames|has expired|not yet valid/i,
    "The server's certificate is not valid for that name, or for today.",
  ],
  [
    'unreachable',
    /certificate/i,
    'Its certificate is not trusted. Set NODE_EXTRA_CA_CERTS to the PEM file of its authority, then resume the task.',
  ],
  ['unreachable', /proxy/i, 'Check HTTPS_PROXY and NO_PROXY, then resume the task.'],
  ['bad_request', NO_TOOLS, 'Use a model and server setting that calls tools, or --mode codeact, which needs none.'],
];

/** `what` completes a sentence that begins with the endpoint's host. */
export function explain(failureClass: FailureClass, endpoint: Endpoint, what: string, providerMessage = ''): Failure {
  const host = (URL.canParse(endpoint.baseUrl) && new URL(endpoint.baseUrl).host) || 'The endpoint';
  const words = quote(providerMessage, endpoint);
  const topic = 'reason' in failureClass ? failureClass.reason : failureClass.kind;
  const particular = PARTICULAR_ADVICE.find(([about, pattern]) => about === topic && pattern.test(providerMessage));
  const advice = particular?.[2] ?? adviceFor(endpoint)[topic];
  return { ...failureClass, message: `${host} ${what}${words ? `: ${words}` : '.'}${advice ? `\n${advice}` : ''}` };
}

/**
 * Returns the message as one clean line. Secrets are hidden before it is shortened, so that no piece of one is left.
 */
export function quote(providerMessage: string, endpoint: Endpoint): string {
  const line = secretsOf(endpoint)
    .reduce(hide, stripVTControlCharacters(providerMessage))
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return (line.length > MAX_QUOTE_CHARS ? `${line.slice(0, MAX_QUOTE_CHARS)}…` : line).toWellFormed();
}

function secretsOf({ apiKey, headers = {}, baseUrl }: Endpoint): string[] {
  const url = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  const named = [...Object.entries(headers), ...(url?.searchParams ?? [])];
  const values = named.filter(([name]) => /key|auth|token|secret|sig|cookie/i.test(name)).map(([, value]) => value);
  return [apiKey, url?.password, ...values].flatMap((secret) => secret?.trim().replace(/^Bearer /i, '') || []);
}

/** A short key is a placeholder such as `x`, and is hidden only where it stands as a word. */
function hide(text: string, secret: string): string {
  if (secret.length >= 8) return text.replaceAll(secret, '[hidden]');
  return text.replace(/[\w-]+/g, (word) => (word === secret ? '[hidden]' : word));
}
