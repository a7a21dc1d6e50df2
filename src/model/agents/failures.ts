/** Classes what an agent says of a failure, and words it for a person. */
import type { AgentEndpoint, Failure, FailureClass } from '../../protocol/conversation.js';
import { classify } from '../classify.js';
import { quote } from '../explain.js';
import { readRefusal } from '../refusal.js';
import type { Program } from './program.js';

const UNREACHABLE = /unable to connect|connection (?:error|refused|failed)|error sending request|ECONN|ENOTFOUND/i;

/** An agent passes on its provider's words, so they are classed as the provider's would be. */
export function classOf(status: number, message: string): FailureClass {
  if (!status && UNREACHABLE.test(message)) return { kind: 'unreachable' };
  // With no status, it is read like an error inside a good response, whose body may imply one.
  return classify(readRefusal(status || 200, message));
}

/** `resetsAt` is in seconds since the epoch. A time that has passed cannot be trusted, so the limit is probed. */
export function limitUntil(resetsAt: number | undefined, now: number): FailureClass {
  const afterMs = (resetsAt ?? 0) * 1000 - now;
  return afterMs > 0 ? { kind: 'limit', afterMs } : { kind: 'limit' };
}

export function worded(failure: FailureClass, message: string, program: Program, endpoint: AgentEndpoint): Failure {
  const { title, loginCommand, npmPackage, oldestVersion } = program;
  const words = quote(message, endpoint);
  const topic = 'reason' in failure ? failure.reason : failure.kind;
  if (topic === 'unsafe_agent') {
    const advice = `Upgrade dogged, try another --model, or go back to a version that it knows: npm install -g ${npmPackage}@${oldestVersion}`;
    const what = `offers tools of its own that could act outside the sandbox, so it was stopped: ${words}`;
    return { ...failure, message: `${title} ${what}\n${advice}` };
  }
  const advice: Partial<Record<typeof topic, string>> = {
    auth: endpoint.apiKey ? `Check ${endpoint.keySetting}, or log in with: ${loginCommand}` : `Log in: ${loginCommand}`,
    unknown_model: `Give --model a name that ${title} knows.`,
    garbled: `To check the program and its login: dogged doctor --agent ${endpoint.agent.name}`,
    slow: 'Lower --effort, or raise first_token_timeout_s in the config file.',
  };
  const what = topic === 'limit' ? 'has reached a usage limit' : 'failed';
  return { ...failure, message: [`${title} ${what}: ${words}`, advice[topic]].filter(Boolean).join('\n') };
}
