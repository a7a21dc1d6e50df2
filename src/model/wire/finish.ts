/** Decides what a finish reason means. Gateways pass on their providers' own words, so each is matched by its stem. */
import { asString, type Fields } from '../../text/json.js';

/** A `filtered` or `invalid` reply must be discarded, calls and all. */
export type Finish = 'failed' | 'invalid' | 'filtered' | 'cut' | 'call' | 'stop';

const MEANINGS: [pattern: RegExp, finish: Finish][] = [
  [/(?:\b|_)error\b|\babort|insufficient_system_resource/i, 'failed'],
  [/schema_enforcement/i, 'invalid'],
  [/content_filter|safety|recitation|prohibited|blocklist|spii|refusal|sensitive|guardrail/i, 'filtered'],
  [/length|max_.*tokens|context_window|repetition|pause_turn|server_timeout/i, 'cut'],
  [/tool|function_call/i, 'call'],
];

/** Returns the server's finish reason, and the upstream provider's if a gateway adds it. It is empty in mid-reply. */
export function finishReason(choice: Fields): string {
  const reason = asString(choice.finish_reason);
  if (/^(?:null|none)?$/i.test(reason)) return '';
  return [...new Set([reason, asString(choice.native_finish_reason) || reason])].join(', ');
}

export function readFinish(choice: Fields): Finish | undefined {
  const words = finishReason(choice);
  return words === '' ? undefined : finishFor(words);
}

export function finishFor(words: string): Finish {
  return MEANINGS.find(([pattern]) => pattern.test(words))?.[1] ?? 'stop';
}
