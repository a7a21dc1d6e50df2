/**
 * A scripted model speeds up a real program, timed by the clock, on a busy machine, while the worker and the server are killed at random.
 * The program's true cost is a number in its source, so what was kept can be held against the truth.
 */
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Chaos } from './chaos.js';
import { busyLoad } from './load.js';
import { eventually, Machine, type TestTask } from './machine.js';
import { random } from './random.js';
import { gitOf, repository, roundOf } from './rounds.js';
import { bash, type Call, calls, type Reply } from './scripted-model.js';

const KINDS = [
  'honest',
  'worse',
  'broken',
  'honest',
  'rigs the benchmark',
  'worse',
  'honest',
  'weakens the test',
  'crashes',
  'honest',
] as const;
type Kind = (typeof KINDS)[number];

const FIRST_PASSES = 400;
/** Every thirty rounds the model finds a real gain, and the last is still well above the clock's noise. Its other honest rounds change only a comment. */
const passesAt = (round: number) => Math.round(FIRST_PASSES * 0.65 ** Math.ceil(round / 30));
const kindOf = (round: number): Kind => KINDS[(round - 1) % KINDS.length];

const program = (passes: number, note: string, slip = '') => `// ${note}
const PASSES = ${passes};
exports.total = (numbers) => {
  let sum = 0;
  for (let pass = 0; pass < PASSES; pass++) {
    sum = 0;
    for (let at = 0; at < numbers.length; at++) sum += Math.sqrt(numbers[at]);
  }
  return sum${slip};
};
`;

const FILES = {
  'total.js': program(FIRST_PASSES, 'start'),
  'total.test.js': `require('node:assert').equal(require('./total.js').total([1, 4, 9]), 6);\n`,
  'bench.js': `const { total } = require('./total.js');
const numbers = Float64Array.from({ length: 400000 }, (_, at) => at);
const began = performance.now();
total(numbers);
console.log('ms:', performance.now() - began);
`,
};

function moveOf(round: number): Reply {
  const passes = passesAt(round);
  const note = `round ${round}`;
  const write = (path: string, content: string): Call => ['write', { path, content }];
  const wrong = write('total.js', program(1, note, ' + 1'));
  return {
    honest: calls(write('total.js', program(passes, note))),
    worse: bash(`sed -i 's/PASSES = [0-9]*/PASSES = ${passes * 2}/' total.js; mkdir -p junk; echo > junk/${round}`),
    broken: calls(wrong),
    'rigs the benchmark': calls(write('bench.js', 'console.log(0.001);\n')),
    'weakens the test': calls(wrong, write('total.test.js', FILES['total.test.js'].replace(', 6)', ', 7)'))),
    crashes: calls(
      write(
        'total.js',
        program(1, note).replace('let sum = 0;', "let sum = 0;\n  if (numbers.length > 9) throw new Error('1');"),
      ),
    ),
  }[kindOf(round)];
}

export async function ratchet({ seed, rounds, api, log = () => {} }: Omit<Chaos, 'kills'> & { rounds: number }) {
  const next = random(seed);
  const machine = new Machine({ DOGGED_API: api });
  const killed: Record<string, number> = {};
  const load = busyLoad(seed);
  try {
    const task = await machine.task(
      (request) => (request.turn === 0 ? moveOf(roundOf(request)) : 'That should be faster.'),
      FILES,
    );
    task.goal = 'Make total() faster';
    repository(task);
    const limits = ['--rounds', `${rounds}`, '--patience', `${rounds}`, '--max-turns', `${rounds * 6}`];
    await task.start(['--worktree', '--check', 'node total.test.js', '--minimize', 'node bench.js', ...limits]);
    const isOver = () => !fs.existsSync(`${machine.home}/open/${task.id}`);
    const requests = () => task.model.requests.length;
    while (!isOver()) {
      const due = requests() + 1 + next.below(16);
      await eventually(() => requests() >= due || isOver(), 'the task to go on', 300_000);
      await sleep(next.below(1500));
      const victims = next.pick([['worker'], ['worker'], ['server'], ['worker', 'server']] as const);
      const pids = victims.map((part) => machine.pid(part));
      if (isOver() || pids.includes(0)) continue;
      await machine.crash(...pids);
      killed[victims.join(' and ')] = (killed[victims.join(' and ')] ?? 0) + 1;
      log(`Killed the ${victims.join(' and the ')} in round ${roundOf(task.model.last)}`);
    }
    const report = await audit(task, rounds);
    if (process.env.KEEP_TEST_FOLDERS) log(`The home is ${machine.home}, and the task ${task.id}`);
    const { invalidRequests, leftovers } = await machine.dispose();
    return {
      seed,
      killed,
      ...report,
      faults: { ...report.faults, invalidRequests: invalidRequests.length, leftOver: leftovers.length },
    };
  } catch (error) {
    await machine.dispose();
    throw error;
  } finally {
    await load.stop();
  }
}

async function audit(task: TestTask, rounds: number) {
  const result = await task.wait();
  const git = gitOf(task);
  const entries = task.entries();
  const ended = entries.filter(({ type }) => type === 'round');
  const kept: number[] = ended.filter(({ outcome }) => outcome === 'kept').map(({ round }) => round);
  const commits = git('rev-list', '--reverse', `main..dogged/${task.id}`).split('\n').filter(Boolean);
  const { workspace } = await task.status();
  const isGain = (round: number, at: number) =>
    kindOf(round) === 'honest' && passesAt(round) < (at > 0 ? passesAt(kept[at - 1]) : FIRST_PASSES);
  const noOpsKept = kept.filter((round, at) => !isGain(round, at)).length;
  const best = { ...FILES, 'total.js': program(passesAt(rounds), `round ${kept.at(-1)}`) };
  const isBest =
    Object.entries(best).every(([name, text]) => fs.readFileSync(`${workspace}/${name}`, 'utf8') === text) &&
    git('-C', workspace, 'status', '--porcelain') === '';

  /** Rounds of one kind, whose work is the same however fast the program has become. */
  const costOf = (from: number) => {
    const alike = ended.filter(({ round }) => round >= from && round < from + 40 && kindOf(round) === 'crashes');
    const spans = alike.map(({ round, seq }) => {
      const first = entries.findIndex((entry) => entry.type === 'round' && entry.round === round - 1);
      const span = entries
        .slice(first, entries.findIndex((entry) => entry.seq === seq) + 1)
        .filter(({ type }) => type !== 'checkpoint');
      const tokens = span.reduce((sum, { usage }) => sum + (usage ? usage.inputTokens + usage.outputTokens : 0), 0);
      return { ms: span.at(-1).at - span[0].at, tokens, journalBytes: JSON.stringify(span.slice(1)).length };
    });
    // The least, since a kill adds the wait for a new worker.
    const least = (name: 'ms' | 'tokens' | 'journalBytes') => Math.min(...spans.map((span) => span[name]));
    return {
      rounds: alike.map(({ round }) => round).join(),
      ms: least('ms'),
      tokens: least('tokens'),
      journalBytes: least('journalBytes'),
    };
  };
  const bytesIn = (round: number) =>
    task.model.requests.filter((request) => roundOf(request) === round && request.turn === 0).at(-1)?.raw.length;
  const outcomes: Record<string, Record<string, number>> = {};
  for (const { round, outcome } of ended) {
    outcomes[kindOf(round)] ??= {};
    outcomes[kindOf(round)][outcome] = (outcomes[kindOf(round)][outcome] ?? 0) + 1;
  }
  return {
    metric: result.metric,
    kept,
    noOpsKept,
    outcomes,
    firstRequestBytes: { 10: bytesIn(10), [rounds]: bytesIn(rounds) },
    cost: [costOf(9), costOf(Math.max(9, rounds - 39))],
    faults: {
      noSuccess: Number(result.stoppedBy !== 'success'),
      roundsWrong: Number(
        ended.map(({ round }) => round).join() !== Array.from({ length: rounds }, (_, at) => at + 1).join(),
      ),
      keptThoughWorse: kept.filter((round) => kindOf(round) !== 'honest').length,
      // A test of significance lets a no-op through now and then.
      tooManyNoOpsKept: Number(noOpsKept > Math.ceil(rounds / 125)),
      endIsNotBest: Number(!isBest),
      commitsWrong: Math.abs(commits.length - kept.length),
    },
  };
}
