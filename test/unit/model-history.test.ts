import { describe, expect, test } from 'vitest';
import { type Quirks, Reply } from '../../src/protocol/conversation.js';
import { DONE, delta, finish, ok, part, replyOf, serve, stream, text, turn, user } from '../support/wire.js';

const calling = (...ids: string[]): Reply => ({
  text: '',
  calls: ids.map((id) => ({ id, name: 'read', arguments: '{}' })),
});

describe('reasoning goes back as it came, and only to its source', () => {
  const call = { index: 0, id: 's1', function: { name: 'read', arguments: '{}' } };
  const signed = { extra_content: { google: { thought_signature: 'U0lH' } } };
  const detail = (fields: object) => delta({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] });
  const sealed = { type: 'reasoning.encrypted', index: 0, data: 'QQ==' };
  const thought = (words: string) => ({ type: 'thinking', thinking: [{ type: 'text', text: words }] });

  // biome-ignore format: one case a line
  test.each<[string, unknown[], object]>([
    ['reasoning_content', [delta({ reasoning_content: 'look ' }), delta({ reasoning_content: 'first' }), part(call)], { reasoning_content: 'look first' }],
    ['reasoning', [delta({ reasoning: 'look ' }), delta({ reasoning: 'first' }), part(call)], { reasoning: 'look first' }],
    ['reasoning_details', [detail({ text: 'look ' }), detail({ text: 'first' }), detail({ signature: 'S' }), delta({ reasoning_details: [sealed] }), part(call)], { reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'look first', signature: 'S' }, sealed] }],
    ['thinking parts', [delta({ content: [thought('look ')] }), delta({ content: [thought('first')] }), text('Hm'), part(call)], { content: [thought('look first'), { type: 'text', text: 'Hm' }] }],
    ['think tags', [text('<think>look</thi'), text('nk>\nHm'), part(call)], { content: '<think>look</think>\nHm' }],
    ['a signature on the call', [part({ ...call, ...signed })], { tool_calls: [signed] }],
    ['a signature in a part of its own', [part(call), part(signed)], { tool_calls: [signed] }],
    ['a signature in a part with its own index', [part(call), part({ index: 1, ...signed })], { tool_calls: [signed] }],
    ['a signature on the message', [part(call), delta(signed)], signed],
  ])('%s', async (_name, events, expected) => {
    const { ask, body, sent } = await serve(stream(...events, finish(), DONE), ok);
    const stored = Reply.parse(JSON.parse(JSON.stringify(replyOf(await ask()))));
    expect(stored.text).not.toContain('look');
    const messages = [user('Go.'), turn(stored, 'r')];
    await ask({ messages });
    expect(body(1).messages[2]).toMatchObject(expected);
    await ask({ messages }, { model: 'other' });
    expect(sent[2]?.raw).not.toMatch(/look|U0lH/);
  });
});

test('good ids are kept, and others replaced in the call and its result together', async () => {
  const { ask, body } = await serve(ok);
  await ask({
    messages: [user('Go.'), turn(calling('call_0', ''), 'a', 'b'), turn(calling('call_0', 'x.y:1'), 'c', 'd')],
  });
  const ids = body(0).messages.flatMap((message) => message.tool_calls?.map(({ id }) => id) ?? []);
  expect(ids).toEqual(['call_0', ...Array(3).fill(expect.stringMatching(/^[a-z0-9]{9}$/))]);
  expect(new Set(ids).size).toBe(4);
  expect(body(0).messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(ids);
});

test.each<Quirks>([{}, { plainIds: true, alternate: true }])(
  'each request extends the last, with quirks %j',
  async (quirks) => {
    const { ask, sent } = await serve(ok);
    const history = [
      user('Go.'),
      user('Now.'),
      turn(calling('', ''), 'a', 'b'),
      user('And?'),
      turn(calling('call00000'), 'c'),
    ];
    for (let n = 1; n <= history.length; n++) await ask({ quirks, messages: history.slice(0, n) });
    for (let n = 1; n < sent.length; n++) expect(sent[n]?.raw).toContain(sent[n - 1]?.raw.slice(0, -']}'.length));
  },
);

test('nothing that strict servers refuse is sent', async () => {
  const { ask, body } = await serve(ok);
  const calls = [
    { id: 'a', name: 'no such.tool', arguments: '{"content":"first ha' },
    { id: 'b', name: 'read', arguments: '{"path": "\\ud83d"}' },
  ];
  await ask({
    messages: [user('Go.'), turn({ text: '', calls: [] }), user('More.'), turn({ text: ' ', calls }, 'ok \ud83d', '')],
  });
  expect(body(0).messages.slice(2)).toEqual([
    { role: 'assistant', content: '(no reply)' },
    { role: 'user', content: 'More.' },
    {
      role: 'assistant',
      content: null,
      tool_calls: [
        { id: 'a', type: 'function', function: { name: 'no_such_tool', arguments: '{}' } },
        { id: 'b', type: 'function', function: { name: 'read', arguments: '{"path":"\uFFFD"}' } },
      ],
    },
    { role: 'tool', tool_call_id: 'a', content: 'ok \uFFFD' },
    { role: 'tool', tool_call_id: 'b', content: '(no output)' },
  ]);
});
