import { describe, expect, test } from 'vitest';
import { EventReader, type StreamEvent } from '../../src/model/events.js';
import { ChatDecoder } from '../../src/model/wire/chat/decoder.js';
import { MAX_CALLS } from '../../src/model/wire/decoder.js';
import { random } from '../support/random.js';
import { delta, finish, part, sse, text } from '../support/wire.js';

type Chunk = Record<string, unknown>;
const TOOLS = ['read', 'read_all', 'write', 'jobs'];
const A = '{"path":"a"}';
const B = '{"path":"b"}';

function decode(...chunks: Chunk[]) {
  const decoder = new ChatDecoder(TOOLS);
  for (const chunk of chunks) decoder.add(chunk, 0);
  return decoder.end();
}
const piece = (index: number | undefined, id: string | undefined, name: string | undefined, args: unknown) =>
  part({ index, id, function: { name, arguments: args } });
const _ = undefined;

describe('tool calls', () => {
  const both = [`read ${A}`, `read ${B}`];
  // biome-ignore format: one case a line
  test.each<[string, Chunk[], string[]]>([
    ['no index', [piece(_, 'g1', 'read', '{"path":'), piece(_, '', _, '"a"}'), piece(_, 'g2', 'read', B)], both],
    ['one index for all', [piece(0, 'p1', 'read', A), piece(0, 'p2', 'read', B)], both],
    ['gaps in the index', [piece(1, 'p1', 'read', A), piece(3, 'p2', 'read', B)], both],
    ['one id for all', [piece(0, 'c', 'read', A), piece(1, 'c', 'read', B)], both],
    ['one id and one index for all', [piece(0, 'c', 'read', A), piece(0, 'c', 'read', B)], both],
    ['neither id nor index', [piece(_, _, 'read', A), piece(_, _, 'read', B)], both],
    ['the same call made twice', [piece(0, 'p1', 'read', A), piece(1, 'p2', 'read', A)], [`read ${A}`, `read ${A}`]],
    ['a finished call sent again', [piece(0, 'c', 'read', A), piece(0, 'c', 'read', '{"path": "a"}')], [`read ${A}`]],
    ['a drifting index', [piece(0, 'c', 'read', ''), piece(1, _, _, '{"path"'), piece(2, _, _, ':"a"}')], [`read ${A}`]],
    ['a fresh id on each part', [piece(0, 'x', 'read', '{"path"'), piece(0, 'y', _, ':"a"}')], [`read ${A}`]],
    ['the name after the arguments', [piece(0, 'c', _, A), piece(0, _, 'read', _)], [`read ${A}`]],
    ['the name in pieces', [piece(0, 'c', 'read', ''), piece(0, _, '_all', A)], [`read_all ${A}`]],
    ['a placeholder before the arguments', [piece(0, 'c', 'read', '{}'), piece(0, _, _, A)], [`read ${A}`]],
    ['a placeholder after the arguments', [piece(0, 'c', 'read', A), piece(0, _, _, '{}')], [`read ${A}`]],
    ['a nested object that looks like a restart', [piece(0, 'c', 'read', '{"a":'), piece(0, _, _, '{"a":1}'), piece(0, _, _, '}')], ['read {"a":{"a":1}}']],
    ['empty and object arguments', [piece(0, 'e1', 'jobs', ''), piece(1, 'e2', 'read', { path: 'a' })], ['jobs {}', `read ${A}`]],
    ['a call without arguments, then another, unnumbered', [piece(_, _, 'jobs', ''), piece(_, _, 'read', A)], ['jobs {}', `read ${A}`]],
    ['arguments that are not JSON', [piece(0, 'c', 'read', "{'path': 'a',}")], ["read {'path': 'a',}"]],
    ['the older function_call field', [delta({ function_call: { name: 'read', arguments: A } })], [`read ${A}`]],
    ['a fresh id and the name on each part', [piece(0, 'x', 'read', ''), piece(0, 'y', 'read', '{"path"'), piece(0, 'z', 'read', ':"a"}'), piece(0, 'w', 'read', '')], [`read ${A}`]],
    ['fresh ids around a nested object', [piece(0, 'x', 'read', '{"a"'), piece(0, 'y', 'read', ':'), piece(0, 'z', 'read', '{"b":1}}')], ['read {"a":{"b":1}}']],
    ['fresh ids on cumulative arguments', [piece(0, 'x', 'read', '{"pa'), piece(0, 'y', 'read', '{"path":"'), piece(0, 'z', 'read', A)], [`read ${A}`]],
    ['fresh ids on two calls at one index', [piece(0, 'w', 'read', '{"path"'), piece(0, 'x', 'read', ':"a"}'), piece(0, 'y', 'read', '{"path"'), piece(0, 'z', 'read', ':"b"}')], both],
    ['one tool without arguments, twice at one index', [piece(0, 'x', 'jobs', ''), piece(0, 'y', 'jobs', '')], ['jobs {}', 'jobs {}']],
    ['an index that rises with each part, under one id', [piece(0, 'c', 'read', ''), piece(1, 'c', 'read', '{"path"'), piece(2, 'c', 'read', ':"a"}')], [`read ${A}`]],
    ['an id that comes late', [piece(0, _, 'read', '{"path"'), piece(0, 'c', _, ':"a"}'), piece(1, _, 'read', B)], both],
    ['indexes that are negative or strings', [piece(-1, 'a', 'read', A), part({ index: '1', id: 'b', function: { name: 'read', arguments: B } })], both],
    ['indexes that count down', [piece(1, 'a', 'read', '{"path":'), piece(0, 'b', 'read', B), piece(1, _, _, '"a"}')], both],
    ['null in every unused field', [piece(0, 'c', 'read', null), part({ index: null, id: null, type: null, function: { name: null, arguments: A } })], [`read ${A}`]],
    ['all calls sent again at the end', [piece(0, 'a', 'read', A), piece(1, 'b', 'read', B), piece(0, 'a', 'read', A), piece(1, 'b', 'read', B)], both],
    ['pieces and then the whole, nameless', [piece(0, 'c', 'read', '{"path"'), piece(0, _, _, ':"a"}'), piece(0, _, _, A)], [`read ${A}`]],
    ['the closing message alone, after text', [text('Hm'), { choices: [{ message: { content: 'Hm', tool_calls: [{ id: 'c', function: { name: 'read', arguments: A } }] } }] }], [`read ${A}`]],
    ['arguments encoded twice', [piece(0, 'c', 'read', JSON.stringify(A))], [`read ${A}`]],
    ['the word null for no arguments', [piece(0, 'c', 'jobs', 'null')], ['jobs {}']],
    ["names with a template's wrapping", [piece(0, 'a', 'functions.read', A), piece(1, 'b', 'read<|channel|>commentary', B)], both],
    ['a name that is no tool of ours', [piece(0, 'a', 'web.read', A)], [`web.read ${A}`]],
    ['empty parts', [part({ index: 0 }), delta({ tool_calls: null }), piece(1, 'c', 'read', A)], [`read ${A}`]],
  ])('are gathered from %s', (_name, chunks, expected) => {
    const reply = decode(...chunks, finish('stop'));
    expect(reply.calls.map((call) => `${call.name} ${call.arguments}`)).toEqual(expected);
    expect(reply.flaw).toBeUndefined();
  });

  test.each(['length', 'stop', 'tool_calls'])('cut short are flagged and never closed, on finish %s', (reason) => {
    const reply = decode(piece(0, 'w', 'write', '{"content":"first } ha'), finish(reason));
    expect(reply).toMatchObject({ flaw: 'cut', calls: [{ arguments: '{"content":"first } ha' }] });
  });

  test('cut before their arguments do not pass for taking none', () => {
    expect(decode(piece(0, 'w', 'jobs', ''), finish('length')).calls[0]?.arguments).toBe('');
  });

  test('are limited in number', () => {
    const reply = decode(...Array.from({ length: 200 }, (_item, n) => piece(n, `c${n}`, 'read', A)));
    expect([reply.calls.length, reply.flaw]).toEqual([MAX_CALLS, 'cut']);
  });
});

test.each<[string, string | undefined]>([
  ['Checking.\n\n<function=read>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>', 'call_as_text'],
  ['<tool_call>\n{"name":"read","arguments":{}}\n</tool_call>', 'call_as_text'],
  ['[TOOL_CALLS]read{"path":"a"}', 'call_as_text'],
  ['```json\n{"name":"read","parameters":{"path":"a"}}\n```', 'call_as_text'],
  ['It prints:\n```\n<tool_call>{"name":"read"}</tool_call>\n```', undefined],
  ['The parser looks for `<function=read>{}` and for the <tool_call> tag, in that order.', undefined],
  ['{"name":"Ada","arguments":[]}', undefined],
])('the text %j has the flaw %s', (words, flaw) => {
  const reply = decode(text(words), finish());
  expect([reply.flaw, reply.calls]).toEqual([flaw, []]);
});

test('a tool finish with no call is a missed call', () => {
  expect(decode(finish('tool_calls')).flaw).toBe('call_as_text');
});

describe('a stream that repeats itself', () => {
  const secondsSurvived = (chunk: (n: number) => Chunk) => {
    const decoder = new ChatDecoder(TOOLS);
    let n = 0;
    while (n < 1200 && !decoder.runaway) decoder.add(chunk(n), n++ * 100);
    return n / 10;
  };
  const sentence = 'I will now check the file once again. ';

  test.each<[string, (n: number) => Chunk]>([
    ['text', () => text(sentence)],
    ['reasoning', () => delta({ reasoning_content: sentence })],
    ['arguments', (n) => piece(0, 'c', 'write', n === 0 ? '{"content":"' : sentence)],
  ])('in its %s is ended', (_name, chunk) => {
    expect(secondsSurvived(chunk)).toBeLessThan(40);
  });

  test('is told from a long list of similar lines', () => {
    expect(secondsSurvived((n) => text(`${n}. ${sentence}`))).toBe(120);
  });
});

test('any way of splitting, numbering and repeating the parts gives the same reply', () => {
  for (let seed = 1; seed <= 800; seed++) {
    const { below } = random(seed);
    const pick = <T>(...options: T[]) => options[below(options.length)] as T;
    const split = (whole: string): string[] => {
      const at = 1 + below(12);
      return at >= whole.length ? [whole] : [whole.slice(0, at), ...split(whole.slice(at))];
    };
    const prose = () =>
      Array.from({ length: below(9) }, () => pick('a', ' ', '{', '}', '"', '\\', '\n', 'é', '😀')).join('');

    const words = prose();
    const calls = Array.from({ length: below(4) }, (_item, n) => ({
      name: pick(...TOOLS),
      arguments: JSON.stringify({ n, body: prose(), inner: pick<unknown>({ list: [{}] }, null) }, null, pick(0, 1)),
    }));
    const indexes = pick('counted', 'gaps', 'zero', 'none');
    const ids = pick('unique', 'shared', 'none');
    const [repeatId, repeatName, cumulative, headerFirst, resent] = [0, 0, 0, 0, 0].map(() => pick(true, false));

    const queues = calls.map((call, n) => {
      const index = { counted: n, gaps: 2 * n + 1, zero: 0, none: _ }[indexes];
      const id = { unique: `id${n}`, shared: 'call_0', none: _ }[ids];
      const pieces = split(call.arguments);
      const fragments = pieces.map((one, at) => (cumulative ? pieces.slice(0, at + 1).join('') : one));
      const parts = [...(headerFirst ? [''] : []), ...fragments].map((fragment, at) =>
        piece(index, at === 0 || repeatId ? id : pick('', _), at === 0 || repeatName ? call.name : _, fragment),
      );
      return resent && id ? [...parts, piece(index, id, call.name, call.arguments)] : parts;
    });
    // Calls can be interleaved only where each part says which call it belongs to.
    const interleave = indexes === 'counted' || indexes === 'gaps' || (ids === 'unique' && repeatId);
    const chunks: Chunk[] = [...split(words).map(text), ...(interleave ? queues.flatMap((q) => q.splice(0, 1)) : [])];
    for (let left = queues; left.length > 0; left = left.filter((queue) => queue.length > 0)) {
      chunks.push(...(left[interleave ? below(left.length) : 0]?.splice(0, 1) ?? []));
    }

    const bytes = Buffer.from(pick('', '\uFEFF') + sse(...chunks, finish()).replaceAll('\n', pick('\n', '\r\n')));
    const reader = new EventReader();
    const events: StreamEvent[] = [];
    for (let at = 0, step = 1; at < bytes.length; at += step, step = 1 + below(200)) {
      events.push(...reader.feed(bytes.subarray(at, at + step)));
    }
    const reply = decode(
      ...[...events, ...reader.end()].flatMap((event) => (event.type === 'chunk' ? [event.chunk] : [])),
    );
    expect(reply, `seed ${seed}`).toEqual({ text: words, calls: calls.map((c) => ({ ...c, id: expect.any(String) })) });
  }
});
