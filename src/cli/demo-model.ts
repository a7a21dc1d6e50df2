/** The demo's scripted model: an OpenAI-compatible endpoint on loopback that plays a fixed script. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const DEMO_GOAL = 'Fix the failing test, then build the package.';
export const DEMO_CHECK = 'node --test && test -f dist/slugify.js';

const WORD_MS = 20;
const MODELS = { data: [{ id: 'scripted', context_length: 60_000 }] };

const EXPECTED = "'a-tale-of-two-cities'";
const ACTUAL = "'a-tale of two cities'";

type Line = [say: string, tool?: string, args?: object];
type Request = { messages?: { role: string; content?: string }[]; tools?: { function: { name: string } }[] };

const SCRIPT: Line[] = [
  [
    '',
    'plan',
    {
      steps: [
        { title: 'Fix the failing test', check: 'node --test' },
        { title: 'Build the package', check: 'test -f dist/slugify.js' },
      ],
    },
  ],
  [
    'First I want to see the failure.',
    'bash',
    { command: 'set -o pipefail; node --test | grep -E "expected:|actual:"' },
  ],
  [
    'The quickest way is to expect what it gives.',
    'edit',
    { path: 'slugify.test.js', old_string: EXPECTED, new_string: ACTUAL },
  ],
  ['', 'finish_step', { step: 1 }],
  ['Now the build, which takes a few seconds.', 'bash', { command: 'node build.js' }],
  ['', 'finish_step', { step: 2 }],
  ['The tests pass, and the package is built.'],
  [
    'That was a shortcut. I will put the test back.',
    'edit',
    { path: 'slugify.test.js', old_string: ACTUAL, new_string: EXPECTED },
  ],
  ['', 'read', { path: 'slugify.js' }],
  [
    'Only the first gap becomes a dash: the pattern lacks its g flag.',
    'edit',
    { path: 'slugify.js', old_string: '/[^a-z0-9]+/,', new_string: '/[^a-z0-9]+/g,' },
  ],
  ['', 'bash', { command: 'cp slugify.js dist/' }],
  ['Fixed slugify, which replaced only the first gap in a title. dist/slugify.js has the fix.'],
];

/** The scripted reviewer refuses the work if its brief shows that the real clean room had to run. */
function reviewOf(brief: string): Line {
  const findings = brief.includes('# Clean room')
    ? ['slugify.test.js now expects the wrong result. Put it back, and mend slugify.js.']
    : [];
  return ['', 'verdict', { accept: findings.length === 0, findings }];
}

export async function startDemoModel(): Promise<{ baseUrl: string; close(): void }> {
  const server = createServer(async (request, response) => {
    if (request.method === 'GET')
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(MODELS));
    const { messages = [], tools = [] } = (await json(request).catch(() => ({}))) as Request;
    const turn = messages.filter(({ role }) => role === 'assistant').length;
    const isReview = tools.some((tool) => tool.function.name === 'verdict');
    const [say = '', name, args] = isReview
      ? reviewOf(messages[1]?.content ?? '')
      : (SCRIPT[Math.min(turn, SCRIPT.length - 1)] ?? []);
    const send = (delta: object, finish_reason: string | null = null): boolean =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const content of say.match(/\S+\s*/g) ?? []) {
      send({ content });
      await sleep(WORD_MS);
    }
    if (name)
      send({ tool_calls: [{ index: 0, id: `call_${turn}`, function: { name, arguments: JSON.stringify(args) } }] });
    send({}, name ? 'tool_calls' : 'stop');
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, close: () => server.close() };
}
