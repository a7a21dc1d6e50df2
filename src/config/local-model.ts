/** This module resolves what `--local` names: a GGUF file, or a model on Hugging Face. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import type { Endpoint } from '../protocol/conversation.js';
import { UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import type { Env } from './paths.js';
import type { UserConfig } from './user-config.js';

/** The default is openly licensed, is trained to call tools, has no slow thinking phase, and fits in 8 GB of memory. */
export const DEFAULT_LOCAL_MODEL = 'unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M';
/** The server takes memory for its whole window at the start. */
export const LOCAL_CONTEXT_TOKENS = 16_384;
/** A CPU can take this long to read a full window, and tasks may have to queue for it. */
const FIRST_TOKEN_S = 3600;

const HUB_PREFIX = /^(hf:(\/\/)?|(https:\/\/)?(hf|huggingface)\.co\/)/;
const HUB_NAME = /^(\w[\w.-]*\/\w[\w.-]*)(?::([\w.-]+)|\/(?:(?:blob|resolve)\/main\/)?([\w./-]+\.gguf))?\/?$/i;

export interface HubName {
  repository: string;
  /** A quantisation, such as Q8_0, or a file's name. */
  choice: string | undefined;
}

export function hubNameIn(source: string): HubName | undefined {
  const [, repository, quantisation, file] = HUB_NAME.exec(source) ?? [];
  return repository ? { repository, choice: quantisation ?? file } : undefined;
}

/** Returns an absolute path, or a Hugging Face name with no prefix. */
function sourceOf(name: string, env: Env): string {
  const path = resolve(name.replace(/^~(?=\/)/, env.HOME || homedir()));
  if (existsSync(path)) return path;
  const bare = name.replace(HUB_PREFIX, '').replace(/\?download=true$/, '');
  const isFileName = bare === name && /^[^:]*\.gguf$/i.test(name) && name.split('/').length < 3;
  if (hubNameIn(bare) && !isFileName) return bare;
  throw new UsageError(
    `--local ${oneLine(name, 200)}: there is no such file, and it is no Hugging Face name like ${DEFAULT_LOCAL_MODEL}.`,
  );
}

/** A local model gets none of the hosted endpoint's key, headers and body. The engine finds the file and the server. */
export function localEndpoint(wanted: string | true, env: Env, config: UserConfig): Endpoint {
  const named = [wanted, config.local].find((name) => typeof name === 'string');
  const source = sourceOf(named?.trim() || DEFAULT_LOCAL_MODEL, env);
  return {
    baseUrl: 'http://local.invalid/v1',
    model: source.startsWith('/') ? basename(source, '.gguf') : source,
    local: { source, args: config.local_args ?? [] },
    firstTokenTimeoutS: config.first_token_timeout_s ?? FIRST_TOKEN_S,
    stallTimeoutS: config.stall_timeout_s,
  };
}
