/**
 * Kills dogged's processes at random while tasks append to ledgers, then holds the ledgers against
 * what the model saw.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, Machine, type TestTask } from './machine.js';
import { random } from './random.js';
import { roundOf } from './rounds.js';
import { type Call, call, calls, type Request, verdict } from './scripted-model.js';

const VICTIMS = ['worker', 'worker', 'worker', 'server', 'server', 'keeper', 'cli', 'all'] as const;
const TASKS_AT_ONCE = 3;
const APIS = ['chat', 'responses', 'messages'];

export interface Chaos {
  seed: number;
  kills: number;
  /** With none, tasks take turns at all three. */
  api?: string;
  /** Of each task, a multiple of four. */
  length?: number;
  log?(line: string): void;
}

/** The names of a turn's commands. Every fourth turn is an edit that would show if it were applied twice. */
const commandsOf = (turn: number) => (turn % 4 === 3 ? [] : turn % 4 === 1 ? [`${turn}a`, `${turn}b`] : [`${turn}`]);

/** Every other task answers halfway, with its check failing, until a second round does the rest. */
const firstTurnOf = (request: Request, length: number) => (roundOf(request) > 1 ? length / 2 : 0);

export async function chaos({ seed, kills, api = process.env.TEST_API, length = 40, log = () => {} }: Chaos) {
  const next = random(seed);
  const machine = new Machine();
  const tasks: TestTask[] = [];
  const clis = new Map<TestTask, number>();
  const killed: Record<string, number> = {};
  let calm = false;
  let begun = 0;

  const script = (inRounds: boolean) => async (request: Request) => {
    const turn = firstTurnOf(request, length) + request.turn;
    const pace = random(seed * 1000 + turn);
    if (turn >= (inRounds && roundOf(request) === 1 ? length / 2 : length)) return 'Done.';
    const command = (name: string): Call => [
      'bash',
      { command: `echo ${name} >> ledger; sleep 0.${pace.pick(['0', '0', '05', '3'])}; echo out-${name}` },
    ];
    const edit: Call = ['edit', { path: 'edits', old_string: 'END', new_string: `${turn} END` }];
    const all = commandsOf(turn).map(command);
    return { ...calls(...(all.length > 0 ? all : [edit])), text: 'Working.', until: sleep(pace.pick([0, 0, 30, 150])) };
  };

  /** A person who runs one task after another, and attaches again whenever their CLI is killed. */
  async function person() {
    while (!calm) {
      const number = begun++;
      const task = await machine.task(script(number % 2 === 1), { edits: 'END' });
      task.model.reviewWith(
        [call('read', { path: 'edits' }), verdict(true)].map((reply) => () => ({ ...reply, until: sleep(200) })),
      );
      const flags = [
        '--api',
        api ?? APIS[number % APIS.length],
        '--check',
        `grep -q '${length - 1} END' edits`,
        '--rounds',
        '2',
      ];
      tasks.push(task);
      for (let exitCode: number | undefined; exitCode === undefined; ) {
        const cli = task.entries().length > 0 ? task.cli(['attach', task.id]) : task.spawn(flags);
        clis.set(task, cli.pid as number);
        const done = await cli;
        clis.delete(task);
        ({ exitCode } = done);
        if (exitCode) log(`${task.id} exited ${exitCode}: ${done.stderr.slice(-300)}`);
      }
    }
  }

  const people = Promise.all(Array.from({ length: TASKS_AT_ONCE }, person));
  const progress = () => tasks.reduce((sum, { model }) => sum + model.requests.length, 0);
  let outcome: ReturnType<typeof audit>;
  try {
    for (let done = 0; done < kills; ) {
      // Most kills land on tasks at work. The rest land on the recovery from the last one.
      const before = progress() + next.below(12);
      if (done === 0 || next.below(4) > 0)
        await eventually(() => progress() > before, 'any task to go on').catch(() => {});
      await sleep(next.below(700));
      const victim = next.pick(VICTIMS);
      const engine = (['worker', 'server', 'keeper'] as const).filter((part) => victim === part || victim === 'all');
      const ofClis =
        victim === 'all'
          ? [...clis.values()]
          : victim === 'cli'
            ? [next.pick([...clis.values(), 0].slice(0, clis.size || 1))]
            : [];
      const pids = [...engine.map((part) => machine.pid(part)), ...ofClis].filter((pid) => machine.owns(pid));
      if (pids.length === 0) continue;
      await machine.crash(...pids);
      killed[victim] = (killed[victim] ?? 0) + 1;
      if (++done % 25 === 0) log(`${done} kills, ${progress()} requests`);
    }
  } finally {
    calm = true;
    await Promise.race([people, sleep(150_000, undefined, { ref: false })]);
    outcome = audit(tasks, length, log);
  }
  const running = tasks.flatMap((task) => [...task.commands(), ...(task.supervisor ? [task.supervisor] : [])]);
  const { invalidRequests, leftovers } = await machine.dispose();
  const faults = {
    ...outcome.faults,
    invalidRequests: invalidRequests.length,
    leftOver: running.length + leftovers.length,
  };
  return { seed, killed, tasks: tasks.length, ...outcome, faults };
}

function audit(tasks: TestTask[], length: number, log: (line: string) => void) {
  const faults = { startedTwice: 0, resultsLost: 0, editsWrong: 0, stuck: 0, unreviewed: 0 };
  const turns = Array.from({ length }, (_, turn) => turn);
  let commands = 0;
  for (const task of tasks) {
    const ledger = task.read('ledger').split('\n').filter(Boolean);
    commands += ledger.length;
    faults.startedTwice += ledger.length - new Set(ledger).size;
    const expectedOf = (request: Request) =>
      turns
        .slice(firstTurnOf(request, length))
        .flatMap((turn) =>
          commandsOf(turn).length > 0 ? commandsOf(turn).map((name) => `out-${name}\n[exit code 0]`) : ['Edited'],
        );
    const wrong = new Set(
      task.model.requests.flatMap((request) =>
        request.results.flatMap((result, index) =>
          result.startsWith(expectedOf(request)[index] as string) ? [] : [`${task.id}, result ${index}: ${result}`],
        ),
      ),
    );
    faults.resultsLost += wrong.size;
    wrong.forEach((line) => void log(line));
    if (task.entries('result').at(-1)?.stoppedBy !== 'success') faults.stuck++;
    else {
      faults.unreviewed += Number(task.entries('review').at(-1)?.verdict !== 'accepted');
      faults.resultsLost +=
        Math.abs(expectedOf(task.model.last).length - task.model.last.results.length) +
        turns.flatMap(commandsOf).filter((name) => !ledger.includes(name)).length;
      faults.editsWrong += Number(
        task.read('edits') !== `${turns.filter((turn) => commandsOf(turn).length === 0).join(' ')} END`,
      );
    }
  }
  const all = (type: string) => tasks.flatMap((task) => task.entries(type));
  return { commands, reviews: all('review').length, secondRounds: all('round_started').length, faults };
}
