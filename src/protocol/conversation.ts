/**
 * These types hold the conversation in our own terms. A provider's messages are made from them only when it is called.
 */
import * as z from 'zod';
import { AGENT_NAMES } from './agents.js';

export const Usage = z.object({
  /** This counts all input, cached or not. */
  inputTokens: z.number(),
  outputTokens: z.number(),
  /** The part of one request's `outputTokens` that was reasoning, if the provider says. Sums leave it out. */
  reasoningTokens: z.number().optional(),
  /** The part of `inputTokens` that the provider served from its prompt cache. */
  cachedTokens: z.number(),
  /** The part that it wrote to that cache, if any. */
  cacheWriteTokens: z.number().optional(),
  /** The part of one request's writes that is kept for an hour, at a higher price. Sums leave it out. */
  hourWriteTokens: z.number().optional(),
  /** US dollars, when the provider, the catalogue or the configured prices say. */
  cost: z.number().optional(),
});
export type Usage = z.infer<typeof Usage>;

export const ToolCall = z.object({
  id: z.string(),
  name: z.string(),
  /** The arguments are kept as the model wrote them, so they may not be valid JSON. */
  arguments: z.string(),
  /** Provider fields of the call, such as a signature, that must go back unchanged. */
  extra: z.record(z.string(), z.unknown()).optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const Reply = z.object({
  text: z.string(),
  calls: z.array(ToolCall),
  /** Reasoning and other provider fields of the message, by field name. They go back only to `source`. */
  extra: z.record(z.string(), z.unknown()).optional(),
  /** A short hash of the endpoint, model and API that wrote the reply, and of all else that its reasoning rests on. */
  source: z.string().optional(),
  /**
   * `cut`:
   * the output limit, or our size cap, ended it. `call_as_text`: it meant to call a tool, but none was parsed.
   */
  flaw: z.enum(['cut', 'call_as_text']).optional(),
});
export type Reply = z.infer<typeof Reply>;

/** These limits suit all three APIs. The size follows from Anthropic's limit of 5 MB of base64. */
export const MAX_IMAGE_BYTES = 3_750_000;
export const MAX_IMAGE_SIDE = 8000;

export const Image = z.object({
  /** This names a file in the task's `images/`. */
  file: z.string().regex(/^\w+\.\w+$/),
  /** The model and the person know the image by this name. */
  name: z.string(),
  type: z.string(),
  bytes: z.number(),
  width: z.number(),
  height: z.number(),
});
export type Image = z.infer<typeof Image>;

/** A reply and the results of its calls are one message, so that trimming can never separate them. */
export type Message =
  | { role: 'user'; text: string; images?: Image[] }
  | { role: 'assistant'; reply: Reply; results: string[]; images?: Image[][] };

export const ToolSpec = z.object({
  name: z.string(),
  description: z.string(),
  parameters: z.record(z.string(), z.unknown()),
});
export type ToolSpec = z.infer<typeof ToolSpec>;

/** A model that the engine serves with llama.cpp. */
export const LocalModel = z.object({
  /** An absolute path, or a name on Hugging Face. */
  source: z.string(),
  /** These are added to the server's own arguments. */
  args: z.array(z.string()),
  /** Both are found before the task starts. */
  file: z.string().optional(),
  program: z.string().optional(),
});
export type LocalModel = z.infer<typeof LocalModel>;

/** Where a local model is being served just now, and its window in tokens. */
export interface Served {
  baseUrl: string;
  apiKey: string;
  window: number;
}

/** A person's own program, which is asked in place of an API. */
const Agent = z.object({
  name: z.enum(AGENT_NAMES),
  /** Without this, the program chooses. */
  model: z.string().optional(),
  /** The program calls this endpoint instead of its vendor's. */
  baseUrl: z.string().optional(),
  /** The program gets these variables. None is a secret. */
  env: z.record(z.string(), z.string()),
  /** Both are found before the task starts. */
  path: z.string().optional(),
  billing: z.enum(['plan', 'key']).optional(),
});

export const Endpoint = z.object({
  baseUrl: z.string(),
  apiKey: z.string().optional(),
  model: z.string(),
  /** The default is Chat Completions. */
  api: z.string().optional(),
  /** This names the model's entry under `models` in the config file. */
  name: z.string().optional(),
  /** Set if the URL and the key came from Anthropic's variables. */
  vendor: z.literal('anthropic').optional(),
  /** This names the setting that holds the key, unless that is OPENAI_API_KEY. */
  keySetting: z.string().optional(),
  vision: z.boolean().optional(),
  /** If set, the URL and the key come from the engine at each call. */
  local: LocalModel.optional(),
  /** If set, `baseUrl` and `model` only name the agent. */
  agent: Agent.optional(),
  /** The header that carries the bare key, for servers that do not take `Authorization: Bearer`. */
  keyHeader: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  /** Extra fields of the request body. */
  body: z.record(z.string(), z.unknown()).optional(),
  reasoningEffort: z.string().optional(),
  maxOutputTokens: z.number().optional(),
  firstTokenTimeoutS: z.number().optional(),
  stallTimeoutS: z.number().optional(),
  proxy: z.object({ http: z.string().optional(), https: z.string().optional(), no: z.string().optional() }).optional(),
  /** `authorities` are files and folders of certificates to trust, beside Node's own. */
  tls: z.object({ authorities: z.array(z.string()).optional(), insecure: z.boolean().optional() }).optional(),
});
export type Endpoint = z.infer<typeof Endpoint>;
export type AgentEndpoint = Endpoint & { agent: z.infer<typeof Agent> };

export const hasAgent = (endpoint: Endpoint): endpoint is AgentEndpoint => endpoint.agent !== undefined;

/** These are the adjustments, by name, that an endpoint's refusals have shown it to need. The task remembers them. */
export const Quirks = z.record(z.string(), z.union([z.boolean(), z.number(), z.string()]));
export type Quirks = z.infer<typeof Quirks>;

export type FailureClass =
  /** There was no HTTP answer: the connection was refused or timed out, or DNS or TLS failed. */
  | { kind: 'unreachable' }
  /** Waiting may help. */
  | { kind: 'retry'; afterMs?: number }
  /**
   * A usage window is used up, and opens by itself. It does so in `afterMs`, if the provider gave a time that can be
   * trusted. Otherwise it must be probed, and `guessMs` is the next moment at which it is likely to be open.
   */
  | { kind: 'limit'; afterMs?: number; guessMs?: number }
  /** The model was still thinking when its time was up. */
  | { kind: 'slow' }
  /** The provider has stopped the conversation for a person to review, so no model may go on with it. */
  | { kind: 'halted' }
  /** The endpoint answered, but not with a usable reply. */
  | { kind: 'garbled' }
  /** The prompt must shrink; `window` is in tokens, when the provider stated it. */
  | { kind: 'overflow'; window?: number }
  | { kind: 'person'; reason: 'auth' | 'quota' }
  | {
      kind: 'final';
      reason: 'unknown_model' | 'bad_endpoint' | 'small_window' | 'bad_request' | 'refused' | 'unsafe_agent';
    };

/** A model call that failed. `message` is a line or two in the provider's own words, and never holds the key. */
export type Failure = { message: string } & FailureClass;
