/** Lists the APIs that dogged speaks. A wire is loaded at first use, since its SDK is large. */
import type { Wire } from './wire/wire.js';

interface Api {
  /** This path follows the base URL. */
  path: string;
  /** This API is the default for this host. */
  host?: string;
  /** A refusal that matches this is telling us to use this API. */
  named: RegExp;
  load(): Promise<{ wire: Wire }>;
}

export const APIS = {
  chat: {
    path: '/chat/completions',
    named: /\/chat\/completions\b|chat completions api/i,
    load: () => import('./wire/chat/index.js'),
  },
  responses: {
    path: '/responses',
    host: 'api.openai.com',
    named: /(?:v1|\s|['"`])\/responses\b|responses api/i,
    load: () => import('./wire/responses.js'),
  },
  messages: {
    path: '/messages',
    host: 'api.anthropic.com',
    named: /(?:v1|\s|['"`])\/messages\b(?!\/)|messages api/i,
    load: () => import('./wire/messages.js'),
  },
} satisfies Record<string, Api>;

export type ApiName = keyof typeof APIS;
export const API_NAMES = Object.keys(APIS) as [ApiName, ...ApiName[]];

/** A task that names no API was stored when Chat Completions was the only one. */
export function apiNamed(name: unknown): ApiName {
  return API_NAMES.find((each) => each === name) ?? 'chat';
}

export function defaultApi(baseUrl: string): ApiName {
  const { hostname } = new URL(baseUrl);
  // OpenAI has a host for each region, such as eu.api.openai.com.
  return apiNamed(API_NAMES.find((name) => `.${hostname}`.endsWith(`.${(APIS[name] as Api).host}`)));
}
