/** Tasks that append to ledgers while dogged's processes are killed. The ledgers are then held against what the model saw. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { engineVictims, type Log, underFire } from './killer.js';
import { Machine, type TestTask } from './machine.js';
import { random } from './random.js';
import { gitOf, repository, roundOf } from './rounds.js';
import { type Call, call, calls, type Request, verdict } from './scripted-model.js';

const APIS = ['chat', 'responses', 'messages'];

export interface Chaos {
  seed: number;
  kills: number;
  /** With none, tasks take turns at all three. */
  api?: string;
  /** Of each task, a multiple of four. */
  length?: number;
  log?: Log;
}

/** Gives a socket that the machine's programs can reach. Without one, a server opens its own on the loopback. */
export type Listen = () => Promise<Server | undefined>;

/** The names of a turn's commands. Every fourth turn is an edit that would show if it were applied twice. */
const commandsOf = (turn: number) => (turn % 4 === 3 ? [] : turn % 4 === 1 ? [`${turn}a`, `${turn}b`] : [`${turn}`]);

/** Every other task answers halfway, with its check failing, until a second round does the rest. */
const firstTurnOf = (request: Request, length: number) => (roundOf(request) > 1 ? length / 2 : 0);

/** It answers `/TASK/NAME/MS` with that command's output, which it takes that long to finish. */
async function outputServer(listener: Server | undefined) {
  const fetched: string[] = [];
  const server = createServer(async ({ url = '' }, response) => {
    const [, task, name, ms] = url.split('/');
    fetched.push(`${task}/${name}`);
    response.write('out-');
    response.end(await sleep(Number(ms), `${name}\n`));
  });
  await once(listener ? server.listen(listener) : server.listen(0, '127.0.0.1'), 'listening');
  return { server, fetched, host: `localhost:${(server.address() as AddressInfo).port}` };
}

/** Each command's output comes from a server, through the sandbox's proxy. Half of the tasks work in a checkout. */
export async function ledgers(
  machine: Machine,
  { seed, api = process.env.TEST_API, length = 40, log = () => {} }: Omit<Chaos, 'kills'>,
  people: number,
  listen: Listen = async () => undefined,
) {
  const { server, fetched, host } = await outputServer(await listen());
  const tasks: TestTask[] = [];
  const inCheckout = new Set<TestTask>();
  let begun = 0;

  const script = (inRounds: boolean, idOf: () => string) => async (request: Request) => {
    const turn = firstTurnOf(request, length) + request.turn;
    const pace = random(seed * 1000 + turn);
    if (turn >= (inRounds && roundOf(request) === 1 ? length / 2 : length)) return 'Done.';
    const command = (name: string): Call => {
      const curl = `curl -fsS --noproxy '' --proxy "$http_proxy" ${pace.pick(['', '--proxytunnel'])}`;
      const url = `http://${host}/${idOf()}/${name}/${pace.pick([0, 0, 50, 300])}`;
      return ['bash', { command: `echo ${name} >> ledger; ${curl} ${url}` }];
    };
    const edit: Call = ['edit', { path: 'edits', old_string: 'END', new_string: `${turn} END` }];
    const all = commandsOf(turn).map(command);
    return { ...calls(...(all.length > 0 ? all : [edit])), text: 'Working.', until: sleep(pace.pick([0, 0, 30, 150])) };
  };

  return {
    people,
    requests: () => tasks.reduce((sum, { model }) => sum + model.requests.length, 0),
    async runOne(follow) {
      const number = begun++;
      const scene = script(number % 2 === 1, () => task.id);
      const task = await machine.task(scene, { edits: 'END' }, { listener: await listen() });
      task.model.reviewWith(
        [call('read', { path: 'edits' }), verdict(true)].map((reply) => () => ({ ...reply, until: sleep(200) })),
      );
      tasks.push(task);
      if ([1, 2].includes(number % 4)) {
        repository(task);
        inCheckout.add(task);
      }
      await follow(task, [
        ...['--model', 'scripted', '--api', api ?? APIS[number % APIS.length], '--allow-host', host],
        ...['--check', `grep -q '${length - 1} END' edits`, '--rounds', '2'],
        ...(inCheckout.has(task) ? ['--worktree'] : []),
      ]);
    },
    async audit() {
      server.close().closeAllConnections();
      const { faults, ...counts } = audit(tasks, inCheckout, length, log);
      faults.startedTwice += fetched.length - new Set(fetched).size;
      return { tasks: tasks.length, checkouts: inCheckout.size, fetches: fetched.length, ...counts, faults };
    },
  };
}

export async function chaos({ kills, log = () => {}, ...options }: Chaos) {
  const machine = new Machine();
  const { worker, server, keeper, cli, all } = engineVictims(machine);
  return underFire(
    machine,
    { ledgers: await ledgers(machine, { ...options, log }, 3) },
    {
      seed: options.seed,
      kills,
      victims: { worker: [3, worker], server: [2, server], keeper: [1, keeper], cli: [1, cli], all: [1, all] },
      log,
    },
  );
}

function audit(tasks: TestTask[], inCheckout: Set<TestTask>, length: number, log: Log) {
  const faults = {
    startedTwice: 0,
    resultsLost: 0,
    editsWrong: 0,
    stuck: 0,
    unreviewed: 0,
    personsFolderChanged: 0,
    leftOver: 0,
  };
  const turns = Array.from({ length }, (_, turn) => turn);
  let commands = 0;
  for (const task of tasks) {
    faults.leftOver += task.commands().length + Number(task.supervisor > 0);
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
    if (task.entries('result').at(-1)?.stoppedBy !== 'success') {
      faults.stuck++;
      continue;
    }
    const git = gitOf(task);
    const delivered = (name: string) =>
      inCheckout.has(task) ? git('show', `dogged/${task.id}:${name}`) : task.read(name);
    const ledger = delivered('ledger').split('\n').filter(Boolean);
    commands += ledger.length;
    faults.startedTwice += ledger.length - new Set(ledger).size;
    faults.unreviewed += Number(task.entries('review').at(-1)?.verdict !== 'accepted');
    faults.resultsLost +=
      Math.abs(expectedOf(task.model.last).length - task.model.last.results.length) +
      turns.flatMap(commandsOf).filter((name) => !ledger.includes(name)).length;
    faults.editsWrong += Number(
      delivered('edits') !== `${turns.filter((turn) => commandsOf(turn).length === 0).join(' ')} END`,
    );
    faults.personsFolderChanged += Number(inCheckout.has(task) && git('status', '--porcelain') !== '');
  }
  const all = (type: string) => tasks.flatMap((task) => task.entries(type));
  return { commands, reviews: all('review').length, secondRounds: all('round_started').length, faults };
}
