/** Several clients give random orders at once to a task with children. None that was acknowledged is lost or outrun. */
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { eventually, jsonLines } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { random } from '../support/random.js';
import { repository } from '../support/rounds.js';
import { bash, calls, type Request } from '../support/scripted-model.js';

const machine = sharedMachine();

const opening = ({ messages }: Request) => messages[1].content ?? '';
const attemptOf = (request: Request) => /The workspace is (\S+)\./.exec(opening(request))?.[1];
const partOf = (request: Request) => /Goal:\nPART (\S+)/.exec(opening(request))?.[1];
const isSameConversation = (a: Request, b: Request) => attemptOf(a) === attemptOf(b) && partOf(a) === partOf(b);

/** The request that came before this one and led to it. A sub-task's first follows from its parent's. */
function causeOf(request: Request, all: Request[]) {
  const earlier = all.slice(0, all.indexOf(request));
  if (request.turn > 0) return earlier.findLast((each) => isSameConversation(each, request));
  return earlier.findLast((each) => attemptOf(each) === attemptOf(request) && !partOf(each));
}

/** The top starts pairs of short sub-tasks until `isOver`, so there is always one at work, finished or about to start. */
function keepsDelegating(isOver: () => boolean) {
  return async (request: Request) => {
    await sleep(20);
    const { turn } = request;
    if (isOver()) return 'Done.';
    if (partOf(request)) return turn < 2 ? bash(`echo ${partOf(request)} ${turn} # asked at ${request.at}`) : 'Done.';
    return calls(['delegate', { goal: `PART ${turn}a` }], ['delegate', { goal: `PART ${turn}b` }]);
  };
}

function journalsOf(id: string) {
  const tasks = join(machine.home, 'tasks');
  const family = fs.readdirSync(tasks).filter((name) => name.startsWith(id));
  return family.map((name) => jsonLines(fs.readFileSync(join(tasks, name, 'journal.jsonl'), 'utf8')));
}

async function randomOrders(seed: number, flags: string[], ordersEach: number) {
  let isOver = false;
  const task = await machine.task(keepsDelegating(() => isOver));
  repository(task);
  await task.start(['--no-plan', '--no-review', '--keep-output', '--check', 'true', ...flags]);
  await eventually(() => task.model.requests.some(partOf), 'a sub-task');
  const connect = () => new Dogged({ env: { ...machine.env, OPENAI_BASE_URL: task.model.url } }).task(task.id);

  const said: { text: string; at: number }[] = [];
  const checks = ['true'];
  const pauses: { from: number; to: number }[] = [];
  let approvalsFrom = Infinity;

  async function client(number: number, viaCli: boolean) {
    const { pick, below } = random(seed * 10 + number);
    const handle = connect();
    for (let count = 0; count < ordersEach; count++) {
      const name = `${number}x${count}x`;
      const orders = {
        async say() {
          await (viaCli ? task.viaCli.do('say', `SAID-${name}`) : handle.say(`SAID-${name}`));
          said.push({ text: `SAID-${name}`, at: Date.now() });
        },
        async check() {
          const check = `true ${name}`;
          await (viaCli ? task.viaCli.do('amend', '--check', check) : handle.amend({ checks: [check] }));
          checks.push(check);
        },
        limit: () => (viaCli ? task.viaCli.do('amend', '--max-turns', '900') : handle.amend({ maxTurns: 800 })),
        configure: () => handle.configure({ maxTokens: 1e9 + count }),
      };
      await orders[pick(['say', 'say', 'check', 'check', 'limit', 'configure'])]();
      await sleep(below(viaCli ? 50 : 400));
    }
  }

  /** Only one client pauses and resumes, so that it is known when the task must be still. */
  async function pauser() {
    const { below } = random(seed);
    for (let count = 0; count < 2; count++) {
      await sleep(below(600));
      await connect().pause();
      const from = Date.now();
      await sleep(300 + below(400));
      pauses.push({ from, to: Date.now() });
      await connect().resume();
    }
    await connect().amend({ approve: 'writes' });
    approvalsFrom = Date.now();
  }

  async function approver() {
    let approved = 0;
    while (!connect().status().result?.evidence) {
      // Whether anything is waiting is for the order itself to find out.
      await connect()
        .decide({ approved: true })
        .then(
          () => approved++,
          (error) => expect(error.message).toMatch(/not waiting/),
        );
      await sleep(50);
    }
    return approved;
  }

  const approving = approver();
  await Promise.all([client(1, true), client(2, true), client(3, false), client(4, false), pauser()]);
  const lastOrderAt = Date.now();
  const ranSince = (at: number) =>
    journalsOf(task.id).flatMap((entries) =>
      entries
        .filter(({ type, name, subject }) => type === 'started' && name === 'bash' && +subject.split(' ').at(-1) > at)
        .map((started) => ({ ...started, entries })),
    );
  await eventually(() => ranSince(lastOrderAt).length >= 2, 'more work after the last order');
  isOver = true;
  const approvals = await approving;
  const result = await task.wait();
  const { requests } = task.model;

  // Nothing is lost.
  expect(result.stoppedBy).toBe('success');
  expect(result.checks.map(({ command }) => command).sort()).toEqual(checks.sort());
  const lastOfEachTop = requests
    .filter((each) => !partOf(each))
    .filter((each, _at, tops) => each === tops.findLast((other) => isSameConversation(each, other)));
  for (const { raw } of lastOfEachTop)
    expect(raw.match(/SAID-\w+/g).sort()).toEqual(said.map(({ text }) => text).sort());
  expect(
    journalsOf(task.id)
      .flat()
      .filter(({ type }) => type === 'decision'),
  ).toHaveLength(approvals);

  // Nothing is outrun. A request may have been on its way as an order came, but not one whose cause came later still.
  for (const request of requests) {
    const causedAt = causeOf(request, requests)?.at ?? 0;
    expect(said.filter(({ text, at }) => at < causedAt && !request.raw.includes(text))).toEqual([]);
    expect(pauses.filter(({ from, to }) => from < causedAt && request.at < to)).toEqual([]);
  }
  for (const { from, to } of pauses) expect(ranSince(from).filter(({ at }) => at < to)).toEqual([]);
  const isApproved = ({ action, entries }) =>
    entries.some((each) => each.type === 'decision' && each.action === action);
  expect(ranSince(approvalsFrom).filter((started) => !isApproved(started))).toEqual([]);
}

test('random orders hold for a task with sub-tasks', () => randomOrders(1, [], 5));

test.each([2, 3, 4])('random orders hold for attempts with sub-tasks, with seed %i', { tags: 'slow' }, (seed) =>
  randomOrders(seed, ['--attempts', '2'], 10),
);
