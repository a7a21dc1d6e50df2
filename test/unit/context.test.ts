import { expect, test } from 'vitest';
import { clipTogether, firstMessage } from '../../src/agent/conversation.js';
import { whyUnfinished } from '../../src/agent/nudges.js';
import { recapOf, summaryRequest } from '../../src/agent/summary.js';
import { budgetOf, contextOf, keepByCount, keepBySize } from '../../src/agent/window.js';
import { isSmallModel } from '../../src/config/model-size.js';
import { buildBody } from '../../src/model/body.js';
import { History } from '../../src/model/history.js';
import { wire } from '../../src/model/wire/chat/index.js';
import type { Entry } from '../../src/protocol/journal.js';
import { asPlainMessages } from '../../src/tools/codeact/blocks.js';
import { random } from '../support/random.js';
import { faultIn } from '../support/scripted-model.js';

const prompt = { version: 1 as const, system: 'system', opening: 'THE GOAL', skills: [], instructions: {} };
const usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0 };

/** Parallel calls that finish in any order, results lost to damage, messages in mid-batch, and empty replies. */
function conversation(seed: number): Entry[] {
  const next = random(seed);
  const text = () => next.pick(['ok', '🙂', '日本 ', 'x']).repeat(next.pick([1, 1, 40, 900, 10_000]));
  const drafts: object[] = [];
  for (let turn = 1, turns = 1 + next.below(14); turn <= turns; turn++) {
    const calls = Array.from({ length: next.below(4) }, () => ({
      id: next.pick(['', 'a', `c${turn}`]),
      name: 'bash',
      arguments: next.pick(['{}', '{"cut']),
    }));
    const context = { tokens: 0, bytes: 0, messages: 0, cut: false };
    drafts.push({
      type: 'turn',
      turn,
      reply: { text: next.pick(['', 'Hm.']), calls },
      usage,
      estimated: true,
      context,
    });
    for (const index of next.below(2) ? calls.keys() : [...calls.keys()].reverse()) {
      if (next.below(6) === 0) drafts.push({ type: 'message', text: text() });
      if (next.below(12) > 0) drafts.push({ type: 'action', turn, call: index + 1, output: text() });
    }
    if (calls.length === 0) drafts.push({ type: next.pick(['message', 'nudge', 'resumed']), text: text() });
  }
  return drafts.map((draft, index) => ({ ...draft, seq: index + 1, at: 0 }) as Entry);
}

test('every cut of any conversation is a valid request that holds the goal and the plan', () => {
  for (let seed = 1; seed <= 120; seed++) {
    const entries = conversation(seed);
    const whole = contextOf(entries, prompt, [], 8000);
    // At every entry, and not only at the places where compaction would cut.
    for (let keepFrom = 1; keepFrom <= entries.length + 1; keepFrom++) {
      const keep = whole.exchanges.filter(({ seq }) => seq >= keepFrom).length;
      const recap = recapOf(whole, keep, { before: undefined, summary: 'notes', plan: [{ title: 'THE PLAN' }] });
      const cut = contextOf(
        [...entries.slice(keepFrom - 1), { type: 'compaction', seq: 999, ...recap } as Entry],
        prompt,
        [],
        8000,
      );
      const messages = [cut.first, ...cut.exchanges.map(({ message }) => message)];
      const { body } = buildBody(
        { endpoint: { baseUrl: 'http://x', model: 'm' }, system: 'system', messages, tools: [] } as never,
        'chat',
        wire,
        {},
      );
      const sent = JSON.parse(JSON.stringify(body)).messages;
      expect({ seed, keepFrom, fault: faultIn(sent) }).toEqual({ seed, keepFrom, fault: undefined });
      expect(sent[1].content).toMatch(/THE GOAL.*THE PLAN/s);
    }
  }
});

test('a request that is built on the last one is, byte for byte, the one that a new worker would build', () => {
  for (let seed = 1; seed <= 30; seed++) {
    const next = random(seed);
    const entries = conversation(seed);
    const prefix = new History();
    let terms = { from: 0, window: 8000, system: 'system', model: 'm', quirks: {}, plain: false };
    const build = (held: Entry[], kept?: History) => {
      const { window, system, model, quirks, plain } = terms;
      const { first, exchanges } = contextOf(held, prompt, [], window);
      const all = [first, ...exchanges.map(({ message }) => message)];
      const messages = plain ? all.flatMap(asPlainMessages) : all;
      const request = { endpoint: { baseUrl: 'http://x', model }, system, messages, tools: [], history: kept };
      return JSON.stringify(buildBody(request as never, 'chat', wire, quirks));
    };
    for (let count = 1; count <= entries.length; count++) {
      const changes = [
        { from: next.below(count) },
        { window: next.pick([2000, 8000]) },
        { system: 'other' },
        { model: 'n' },
        { quirks: { alternate: true, plainIds: true } },
        { plain: true },
      ];
      terms = { ...terms, ...changes[next.below(30)] };
      const held = entries.slice(terms.from, count);
      expect(build(held, prefix) === build(structuredClone(held)), `seed ${seed}, entry ${count}`).toBe(true);
    }
  }
});

test('one compaction brings any conversation within the budget, and its own request fits too', () => {
  for (let seed = 1; seed <= 200; seed++) {
    const entries = conversation(seed);
    const context = contextOf(entries, prompt, [], 8000);
    const keep = keepBySize(context);
    expect(keep).toBeLessThan(context.exchanges.length);
    const dropped = context.exchanges.slice(0, context.exchanges.length - keep);
    const request = summaryRequest(context, dropped, { goal: 'g'.repeat(seed * 500), before: undefined }, 20_000);
    expect(Buffer.byteLength(request)).toBeLessThan(22_000);
    const recap = recapOf(context, keep, { before: undefined, summary: 'notes '.repeat(seed * 50), plan: [] });
    const kept = entries.filter(({ seq }) => seq >= (context.exchanges[dropped.length]?.seq ?? Infinity));
    expect(
      contextOf([...kept, { type: 'compaction', ...recap } as Entry], prompt, [], 8000).tokens,
    ).toBeLessThanOrEqual(context.budget);
    expect(keepByCount(context.exchanges, 8)).toBeGreaterThan(0);
  }
});

test('the reserve is 8,000 tokens, and less in a small window', () => {
  expect([60_000, 32_000, 8000].map(budgetOf)).toEqual([52_000, 24_000, 6000]);
});

test('only the longest texts are shortened', () => {
  const [short, long] = clipTogether(['short', 'x'.repeat(5000)], 1000);
  expect([short, long.length <= 1000, firstMessage({ opening: 'goal' }, undefined)]).toEqual([
    'short',
    true,
    { role: 'user', text: 'goal' },
  ]);
});

test.each([
  ["Next I'll open the config:", true],
  ['The import is wrong. Let me check src/a.ts.', true],
  ["Now I'll fix the parser", true],
  ['Done. Let me know if you need more.', false],
  ["I'll update the docs if you want.", false],
  ['I ran it:\n\n```\nok\n```', false],
  ['Hello! What shall we do?', false],
])('%j is unfinished: %s', (text, expected) => {
  expect(whyUnfinished({ text, calls: [] }, false) !== undefined).toBe(expected);
});

test.each([
  ['qwen3:8b', false, true],
  ['meta-llama/Llama-3.2-3B-Instruct', false, true],
  ['SmolLM2-360M', false, true],
  ['gemma-3n-E4B-it', false, true],
  ['llama3.2:latest', false, true],
  ['my-model', true, true],
  ['Qwen3-Coder-30B-A3B-Instruct', true, false],
  ['mixtral-8x7b', false, false],
  ['gpt-oss:120b', false, false],
  ['claude-opus-5-5[1m]', false, false],
  ['gpt-6.1-sol', false, false],
])('%s (local: %s) is small: %s', (model, isLocal, expected) => {
  expect(isSmallModel({ model, local: isLocal ? { source: model, args: [] } : undefined })).toBe(expected);
});

test("the person's messages are kept word for word within a budget, short ones before long ones", () => {
  const kept = (...messages: string[]) => {
    const entries = messages.map((text, at) => ({ type: 'message', seq: at + 1, text }) as Entry);
    return recapOf(contextOf(entries, prompt, [], 8000), 0, { before: undefined, summary: 'notes', plan: [] }).messages;
  };
  const rule = 'Do not touch preload.js';
  const chatter = (count: number) => Array.from({ length: count }, (_, at) => `How is part ${at} going?`);
  expect(kept(rule, ...chatter(100))).toEqual([rule, ...chatter(100)]);
  expect(kept(rule, ...Array(5000).fill('Well?'))).toEqual([rule, 'Well?']);
  expect(kept(rule, 'a'.repeat(50_000), 'b'.repeat(50_000))).toEqual([
    rule,
    expect.stringMatching(/^a+\W/),
    expect.stringMatching(/^b+\W/),
  ]);
  const many = kept(...chatter(5000));
  expect([many.at(-1), many.length > 100, many.join().length < 12_000]).toEqual([
    'How is part 4999 going?',
    true,
    true,
  ]);
});
