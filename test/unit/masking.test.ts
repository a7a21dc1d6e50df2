import { describe, expect, test } from 'vitest';
import { planShortening, type Terms } from '../../src/agent/masking.js';
import { contextOf } from '../../src/agent/window.js';
import type { Entry } from '../../src/protocol/journal.js';
import type { Prompt } from '../../src/protocol/prompt.js';
import { linesOfOutput, pointerTo } from '../../src/tools/files/masked.js';

const prompt = { system: 'system', opening: 'THE GOAL' } as Prompt;
const CACHED = { isCached: true, bindsReasoning: false, isFull: false };

interface Move {
  name?: string;
  subject?: string;
  bytes?: number;
  reasoningTokens?: number;
  extra?: object;
  outputTokens?: number;
}

/** A journal that grows by one call a turn, from a provider that counts nothing. */
class Talk {
  entries: Entry[] = [];
  turn = 0;
  constructor(readonly terms: Terms = CACHED) {}

  add(draft: object) {
    this.entries.push({ ...draft, seq: this.entries.length + 1 } as Entry);
  }

  take({ name = 'bash', subject = `make ${this.turn}`, bytes = 10, reasoningTokens, extra, outputTokens = 0 }: Move) {
    const turn = ++this.turn;
    const ciphertext = reasoningTokens && { encrypted_content: 'g'.repeat(reasoningTokens * 8) };
    const reply = {
      text: '',
      calls: [{ id: '', name, arguments: subject }],
      extra: extra ?? (ciphertext || undefined),
    };
    const usage = { inputTokens: 0, outputTokens, cachedTokens: 0, reasoningTokens };
    this.add({ type: 'turn', turn, reply, usage, estimated: true });
    const output = `${turn}`.padEnd(bytes, '.');
    this.add({ type: 'action', key: `${turn}.1`, turn, call: 1, name, subject, status: 'success', output });
    return this;
  }

  get context() {
    return contextOf(this.entries, prompt, [], 1e6, this.terms.bindsReasoning);
  }

  /** Takes turns until a shortening is due, and carries it out if it is a mask. */
  until(move: (turn: number) => Move, most = 300) {
    while (this.turn < most) {
      const { exchanges } = this.take(move(this.turn + 1)).context;
      const shortening = planShortening(exchanges, this.terms);
      if (shortening?.by === 'mask') this.add({ type: 'masked', before: exchanges.at(-shortening.keep)?.seq });
      if (shortening) return `${shortening.by} at ${this.turn}`;
    }
    return 'never';
  }

  isMasked(turn: number) {
    const { message } = this.context.exchanges[turn - 1];
    return message.role === 'assistant' && message.results[0].startsWith('[Old output');
  }
}

describe('reasoning', () => {
  const tokensOf = (move: Move) => new Talk().take(move).context.exchanges[0].reasoning / 4;

  test.each([
    ['by the count, and not by its ciphertext', { reasoningTokens: 480 }, 480],
    ['by the count, and not by its summary', { reasoningTokens: 900, extra: { thinking: 'In short.' } }, 900],
    ['by the output that is left over, if there is no count', { extra: { signature: 's' }, outputTokens: 523 }, 500.5],
    ['as text, if that is longer than the count says', { extra: { reasoning_content: 'x'.repeat(400) } }, 100],
    ['as nothing, if it is not sent back', { outputTokens: 5000 }, 0],
  ])('is sized %s', (_, move, tokens) => {
    expect(tokensOf(move)).toBe(tokens);
  });

  test('that the provider has left out of its count is not in ours', () => {
    const talk = new Talk();
    for (let turn = 0; turn < 20; turn++) talk.take({ reasoningTokens: 5000 });
    const { bytes, tokens } = talk.context;
    expect(tokens).toBeGreaterThan(100_000);
    const usage = { inputTokens: 900, outputTokens: 5, cachedTokens: 0 };
    talk.add({ type: 'turn', turn: 21, reply: { text: 'Done.', calls: [] }, usage, context: { bytes } });
    expect(talk.context.tokens).toBeLessThan(1000);
  });

  test('that is bound to the conversation is gone once that changes', () => {
    const talk = new Talk({ ...CACHED, bindsReasoning: true });
    talk.until(() => ({ bytes: 12_000, reasoningTokens: 100 }));
    expect(talk.take({ reasoningTokens: 100 }).context.exchanges.filter(({ reasoning }) => reasoning)).toHaveLength(1);
  });
});

test.each([
  ['logs with no cache', { isCached: false }, { bytes: 12_000 }, 'mask at 19'],
  ['logs, which first pay for the cache that is lost', {}, { bytes: 12_000 }, 'mask at 32'],
  ['logs, beside reasoning that stays', {}, { bytes: 12_000, reasoningTokens: 500 }, 'mask at 39'],
  ['logs, beside reasoning that goes', { bindsReasoning: true }, { bytes: 12_000, reasoningTokens: 500 }, 'mask at 47'],
  [
    'the same in a full window',
    { bindsReasoning: true, isFull: true },
    { bytes: 12_000, reasoningTokens: 500 },
    'mask at 19',
  ],
  ['logs, beside much reasoning that is long past', {}, { bytes: 1500, reasoningTokens: 500 }, 'summary at 96'],
  ['files, which may be read again', {}, { name: 'read', bytes: 12_000 }, 'mask at 49'],
  ['reasoning alone', {}, { reasoningTokens: 500 }, 'never'],
  ['reasoning alone with no cache', { isCached: false }, { reasoningTokens: 500 }, 'never'],
  ['short results', {}, { bytes: 290 }, 'summary at 248'],
])('a conversation is shortened when that pays: %s', (_, terms, move, expected) => {
  expect(new Talk({ ...CACHED, ...terms }).until(() => move)).toBe(expected);
});

test('the files that the model is working on are spared, and stay so', () => {
  const read = (subject: string, name = 'read') => ({ name, subject, bytes: 5000 });
  const moves = [
    read('./src/edited.ts'),
    read('src/unedited.ts'),
    read("sed -n '1,200p' src/printed.ts", 'bash'),
    read('src/twice.ts'),
    read('src/twice.ts'),
    read('node src/edited.ts', 'bash'),
    { name: 'edit', subject: '/work/src/edited.ts' },
    { name: 'edit', subject: 'src/printed.ts' },
  ];
  const talk = new Talk({ ...CACHED, isCached: false });
  const masked = () => [1, 2, 3, 4, 5, 6].filter((turn) => talk.isMasked(turn));
  talk.until((turn) => moves[turn - 1] ?? { bytes: 12_000 });
  expect(masked()).toEqual([2, 4, 6]);
  for (let batch = 0; batch < 4; batch++) talk.until(() => ({ bytes: 12_000 }));
  expect([talk.turn > 50, masked()]).toEqual([true, [2, 4, 6]]);
});

describe('masked output', () => {
  const command = { name: 'bash', output: 'a\nb\nc\nd' };
  const file = { name: 'read', output: '500\ta\n501\tb\n502\tc' };

  test.each([
    [command, {}, 'a\nb\nc\nd'],
    [command, { offset: 2, limit: 2 }, 'b\nc\n[1 more line. Continue with offset=4.]'],
    [command, { offset: 0, limit: 1 }, 'a\n[3 more lines. Continue with offset=2.]'],
    [command, { offset: 4, limit: 9 }, 'd'],
    [file, { offset: 501, limit: 1 }, '501\tb\n[1 more line. Continue with offset=502.]'],
  ])('%j is read by %j', (action, range, expected) => {
    expect(linesOfOutput(action, range)).toBe(expected);
  });

  test('says where it ends', () => {
    expect(() => linesOfOutput(file, { offset: 503 })).toThrow('ends at line 502');
  });

  test('keeps its pointer when it has been read back', () => {
    const action = { key: '40.1', name: 'read', subject: 'output:2.1', status: 'success', output: 'x'.repeat(400) };
    expect(pointerTo(action as never)).toContain('output:2.1]');
  });
});
