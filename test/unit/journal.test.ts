import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { Journal } from '../../src/journal/journal.js';
import { pastOf } from '../../src/journal/past.js';
import { linesBackwards, linesFrom, readTail } from '../../src/journal/read.js';
import { repeats, withAction } from '../../src/journal/repeats.js';
import { EMPTY_STATE, fold } from '../../src/journal/state.js';
import { random } from '../support/random.js';

const folder = fs.mkdtempSync(join(tmpdir(), 'dogged-journal-'));
afterAll(() => fs.rmSync(folder, { recursive: true }));

const usage = { inputTokens: 5, outputTokens: 1, cachedTokens: 0 };
const context = { tokens: 1, bytes: 1, messages: 1, cut: false };
const turn = (number: number) =>
  ({
    type: 'turn',
    key: `${number}`,
    turn: number,
    reply: { text: '', calls: [{ id: 'a', name: 'bash', arguments: '{}' }] },
    usage,
    context,
    ms: 1,
  }) as const;
const action = (number: number, output: string) =>
  ({
    type: 'action',
    key: `${number}.1`,
    turn: number,
    call: 1,
    name: 'bash',
    subject: '',
    status: 'success',
    output,
    ms: 1,
    fingerprint: number,
  }) as const;

let made = 0;
function create() {
  const path = join(folder, `${made++}.jsonl`);
  fs.writeFileSync(path, '');
  const journal = new Journal(path);
  journal.append({ type: 'task', version: 1, id: 't', goal: 'g', workspace: '/' });
  return { path, journal };
}

test('cut at every byte of its last record, a journal opens with all the rest, and takes new records', () => {
  const { path, journal } = create();
  journal.append(turn(1));
  const start = fs.statSync(path).size;
  journal.append(action(1, 'é 日本 🙂 "quoted"\n'));
  const whole = fs.readFileSync(path);
  for (let size = start; size <= whole.length; size++) {
    fs.writeFileSync(path, whole.subarray(0, size));
    const reopened = new Journal(path);
    const kept = size >= whole.length - 1;
    expect([reopened.has('1'), reopened.has('1.1'), reopened.state.unanswered, reopened.damaged]).toEqual([
      true,
      kept,
      kept ? 0 : 1,
      [],
    ]);
    reopened.append({ type: 'warning', message: 'next' });
    expect([...linesFrom(path, 0)].map(({ entry }) => entry?.seq)).toEqual(kept ? [1, 2, 3, 4] : [1, 2, 3]);
  }
});

test("a damaged turn's number is never used again, since its actions' keys are taken", () => {
  const { path, journal } = create();
  journal.append(turn(1), action(1, ''), turn(2), action(2, ''));
  fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace('"key":"2",', '"key":'));
  expect(new Journal(path)).toMatchObject({ state: { turn: 2, unanswered: 0 }, damaged: [expect.any(Number)] });
});

test.each([1, 2, 3, 4, 5])('either direction, and any checkpoint, gives the same story (seed %i)', (seed) => {
  const next = random(seed);
  const { path, journal } = create();
  for (let number = 1; number <= 60; number++) {
    journal.append(turn(number), action(number, '日x'.repeat(next.pick([0, 3, 700, 16_380, 70_000]) + next.below(9))));
    if (next.below(10) === 0) fs.appendFileSync(path, next.pick(['\n', '{"type":"turn"}\n', '\0\0\0\n', '[1]\n']));
  }
  fs.appendFileSync(path, next.pick(['', '{"type":"act']));
  const lines = [...linesFrom(path, 0)];
  expect([...linesBackwards(path)].reverse()).toEqual(lines);
  const entries = lines.flatMap(({ entry }) => (entry && entry.type !== 'checkpoint' ? [entry] : []));
  expect(readTail(path).state).toEqual(entries.reduce(fold, EMPTY_STATE));
  expect(readTail(path).state).toEqual(journal.state);
});

test('reading starts at the last checkpoint or compaction, however long the journal', () => {
  const { path, journal } = create();
  for (let number = 1; number <= 3000; number++) journal.append(turn(number), action(number, 'x'.repeat(500)));
  expect(readTail(path).lines.length).toBeLessThan(100);
  const keepFrom = journal.get('turn', '2990')?.seq ?? 0;
  journal.append({
    type: 'compaction',
    method: 'trim',
    keepFrom,
    summary: '',
    messages: [],
    plan: [],
    tokens: { before: 9, after: 1 },
    usage,
  });
  const reopened = new Journal(path);
  expect(reopened.entries).toEqual(journal.entries);
  expect([reopened.entries.length, reopened.has('2989'), reopened.state.usage.inputTokens]).toEqual([
    23,
    false,
    15_005,
  ]);
});

const stored = (path: string, journal = new Journal(path)) => ({ folder: { journal: path }, journal }) as never;

test.each([1, 2, 3, 4, 5, 6])(
  "the past is whole, through damage and an older release's checkpoints (seed %i)",
  (seed) => {
    const next = random(seed);
    const { path, journal } = create();
    const open = stored(path, journal);
    const said: string[] = [];
    const rounds: number[] = [];
    for (let number = 1; number <= 300; number++) {
      journal.append(turn(number), action(number, '日x'.repeat(next.pick([0, 3, 700, 700, 20_000]))));
      const kind = next.below(seed * 8);
      if (kind < 2) said.push(`${number}`.repeat(next.pick([1, 30_000])));
      if (kind === 0) journal.append({ type: 'message', text: said.at(-1) });
      if (kind === 1) journal.append({ type: 'answer', action: '', text: said.at(-1) });
      if (kind === 2) rounds.push(number);
      if (kind === 2)
        journal.append({ type: 'round', round: number, outcome: 'kept', dropped: false, why: '', notes: '' });
      if (kind === 3) pastOf(open);
    }
    const past = structuredClone(pastOf(open));
    expect([past.said.map(({ text }) => text), past.rounds.map(({ round }) => round)]).toEqual([said, rounds]);

    const lines = fs.readFileSync(path, 'utf8').split('\n');
    const changed = lines.map((line, index) =>
      line.startsWith('{"type":"action"') && next.below(5) === 0
        ? line.slice(0, 9)
        : line.replace(index < (lines.length * seed) / 6 ? /"pastSeq":\d+,?/ : /^$/, '').replace(/,}}$/, '}}'),
    );
    fs.writeFileSync(path, changed.join('\n'));
    expect(pastOf(stored(path))).toMatchObject({ said: past.said, rounds: past.rounds });
  },
);

test('the past is found without reading the work between its entries', () => {
  const { path, journal } = create();
  for (let number = 1; number <= 3000; number++) {
    journal.append(turn(number), action(number, 'x'.repeat(5000)));
    if (number % 1000 === 500) journal.append({ type: 'message', text: `${number}` });
  }
  const task = stored(path, journal);
  const parse = vi.spyOn(JSON, 'parse');
  expect(pastOf(task).said.map(({ text }) => text)).toEqual(['500', '1500', '2500']);
  expect(parse.mock.calls.length).toBeLessThan(300);
});

/** A turn is one action, or a list of them. */
const recentOf = (turns: (number | number[])[]) =>
  turns
    .map((turn) => [turn].flat())
    .flatMap((turn) => turn.map((action, at) => ({ action, isLast: at === turn.length - 1 })))
    .reduce((recent, { action, isLast }) => withAction(recent, action, isLast), []);
const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);

test.each([
  [[], 0],
  [[1, 2, 3, 4, 5], 1],
  [[9, 1, 1, 1], 3],
  [[1, 2, 1, 2, 1, 2], 3],
  [[1, 2, 3, 1, 2, 3, 1], 2],
  [[1, 1, 1, 1, 2], 1],
  [[1, 7, 1, 8, 1, 9, 1], 1],
  [[1, 2, 3, 4, 5, 5, 3, 1, 4, 2, 2, 1, 5, 4, 3], 3],
  [[[1, 2, 3], 4, [1, 2], [3, 4], [4, 3, 2, 1]], 3],
  [[[1, 1, 1]], 1],
  [upTo(5).map((turn) => [1, 10 + turn]), 1],
])('the turns %j repeat %i times', (turns, expected) => {
  expect(repeats(recentOf(turns))).toBe(expected);
});

test('long rounds and wide turns are seen to repeat, in a list that stays short', () => {
  expect(repeats(recentOf(upTo(6).flatMap(() => upTo(25))))).toBe(6);
  expect(repeats(recentOf(upTo(6).map(() => upTo(100))))).toBe(6);
  expect(recentOf(upTo(1000))).toHaveLength(300);
});

function started(name: string, version = 1) {
  const path = join(folder, name);
  fs.writeFileSync(
    path,
    `${JSON.stringify({ type: 'task', seq: 1, at: 1, version, id: 't', goal: 'g', workspace: '/' })}\n`,
  );
  return path;
}

test('a journal of a newer dogged is refused, behind a checkpoint too, and is left as it is', () => {
  const path = started('newer');
  const journal = new Journal(path);
  for (let n = 1; n <= 9; n++) journal.append(turn(n), action(n, 'x'.repeat(9000)));
  const text = fs.readFileSync(path, 'utf8');
  expect(text).toContain('"checkpoint"');
  for (const newer of [text.replace('"version":1', '"version":2'), `${text}{"type":"unheard_of","seq":99,"at":1}\n`]) {
    fs.writeFileSync(path, newer);
    expect(() => readTail(path)).toThrow('newer dogged');
    expect(() => new Journal(path)).toThrow('newer dogged');
    expect(fs.readFileSync(path, 'utf8')).toBe(newer);
  }
});

test('what could not be synced is not believed, by those who wrote it or by those who saw it', async () => {
  const path = started('unsynced');
  const journal = new Journal(path);
  journal.append(turn(1));
  await journal.sync();
  const failing = vi.spyOn(fs, 'fdatasync').mockImplementationOnce((_fd, done) => done(new Error('EIO')));
  journal.append(action(1, 'a'));
  const first = journal.sync();
  journal.append(turn(2));
  const waits = await Promise.allSettled([first, journal.sync(), journal.synced()]);
  failing.mockRestore();
  expect(waits.map(({ status }) => status)).toEqual(['rejected', 'rejected', 'rejected']);
  expect([journal.has('1.1'), journal.state.turn, journal.state]).toEqual([false, 1, readTail(path).state]);

  journal.append(action(1, 'b'));
  await journal.sync();
  expect(new Journal(path).get('action', '1.1')?.output).toBe('b');
});
