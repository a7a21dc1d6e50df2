import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { standInGitHub } from '../support/github/for-test.js';
import { refusal } from '../support/github/index.js';
import { eventually, KEY, kill } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { bash, call, calls, type Request } from '../support/scripted-model.js';

const machine = sharedMachine();
const slow = { tags: ['slow'] };
const ask = (question: string) => call('ask_user', { question });
const giveUp = (reason: string) => call('give_up', { reason });
const quote = (body: string) => body.replace(/^/gm, '> ');
const codeOf = ({ body }) => /request (\d+)/.exec(body)[1];

async function onGitHub(script, { on = machine, issues = 1, files = {} } = {}) {
  const hub = await standInGitHub();
  const task = await on.task(script, { 'a.txt': 'one\ntwo\nthree\n', ...files });
  hub.adopt(task.workspace);
  for (let number = 1; number <= issues; number++) hub.addIssue({ title: `ISSUE-${number}` });
  const numbers = hub.issues.flatMap(({ number }) => ['--issue', `${number}`]);
  const ours = (text = '') =>
    hub.comments.filter(({ by, body }) => by === 'me' && body.startsWith('<!--') && body.includes(text));
  return {
    hub,
    task,
    ours,
    posted: (text: string) => eventually(() => ours(text)[0], `a post with ${text}`),
    start: (...flags: string[]) => task.start([...numbers, '--no-plan', '--no-review', ...flags], { env: hub.env }),
    isOver: () => eventually(() => !fs.existsSync(join(on.home, 'open', task.id)), 'the end of the watching'),
    /** This is all that the model was sent, and all that the journal has. */
    seen: () => task.model.requests.map(({ raw }) => raw).join() + fs.readFileSync(task.journalPath, 'utf8'),
  };
}

test('only a writer answers a question or a give_up, through a flood and an outage', slow, async () => {
  const { hub, task, ours, posted, start, isOver, seen } = await onGitHub([
    () => ask(`Which colour, @all? See ${task.workspace}/a.txt, ${KEY} <img src=x>`),
    giveUp('The paint is locked away.'),
    'It is blue now.',
  ]);
  hub.comment(1, 'IN-THE-GOAL');
  await start('--notify', 'echo "$DOGGED_REASON $DOGGED_URL" >> "$HOME/told"');
  const question = await posted('Which colour');
  expect(question.body).toContain('a.txt');
  for (const text of [machine.folder, KEY, ' @all', ' <img']) expect(question.body).not.toContain(text);

  hub.once(/collaborators\/me/, () =>
    refusal(403, 'You have exceeded a secondary rate limit.', { 'retry-after': '1' }),
  );
  for (let number = 0; number < 150; number++) hub.comment(1, `STRANGER-${number} says red`, `stranger-${number}`);
  hub.comment(1, 'STRANGER who may only read', 'triager');
  hub.comment(1, 'STRANGER that is a bot', 'helper[bot]');
  hub.comment(1, '<!-- dogged 0123 -->\n\nSTRANGER that is another task', 'maintainer');
  const answer = hub.comment(
    1,
    '> STRANGER-3 says red\n\n> Which colour\n\nBlue, as at https://paint.example.org <!-- STRANGER -->',
    'me',
  );
  const stop = await posted('locked away');
  expect(task.model.last.last).toMatch(
    /me wrote on issue #1:\n> \[A quotation is left out here\.\]\n\n> Which colour\n\nBlue/,
  );
  expect(hub.count(/collaborators/)).toBeLessThan(20);
  expect(fs.readFileSync(join(task.folder, 'settings.json'), 'utf8')).not.toContain('paint.example.org');
  expect([question.body, answer.reactions]).toEqual([expect.stringContaining('me answered it'), ['eyes']]);

  hub.edit(answer, 'EDITED');
  hub.comment(
    1,
    `The key is under the mat.\n\nOn 2 Jan 2027, eve ***@***.***> wrote:\n${quote('STRANGER-4 says red')}`,
  );
  await isOver();
  expect(task.model.last.last).toBe('maintainer wrote on issue #1:\nThe key is under the mat.');
  expect(seen()).not.toMatch(/STRANGER|EDITED|wrote on issue #1:\\nIN-THE-GOAL/);
  expect(ours().slice(0, 3)).toEqual([question, stop, await posted('It is blue now.')]);
  expect([ours().length, stop.body]).toEqual([3, expect.stringContaining('no longer waits')]);
  expect(fs.readFileSync(join(machine.env.HOME, 'told'), 'utf8')).toContain(
    `question ${hub.origin}/acme/shop/issues/1\n`,
  );
});

test('an approval answers only the action that was shown', slow, async () => {
  const part = (name: string) => ['delegate', { goal: `PART ${name}` }] as [string, object];
  const top = [
    () => bash(`touch ${task.workspace}/first`),
    bash('touch second'),
    bash('touch third'),
    bash(`touch long # ${'x'.repeat(9000)}`),
    calls(part('a'), part('b')),
  ];
  const script = (request: Request) => {
    const name = /Goal:\nPART (\w)/.exec(request.messages[1].content)?.[1];
    const line = (name ? [bash(`touch part-${name}`)] : top)[request.turn] ?? 'Done.';
    return typeof line === 'function' ? line() : line;
  };
  const { hub, task, ours, posted, start, isOver } = await onGitHub(script);
  hub.once(/POST issues\/1\/comments/, () => void hub.comment(1, 'yes'));
  await start('--approve', 'writes');
  const first = await posted('touch $WORKSPACE/first');
  await posted('came before the request');
  hub.comment(1, 'yes', 'reader');
  hub.comment(1, 'Yes, but only in /tmp');
  await posted('Only a plain yes');
  expect(task.has('first')).toBe(false);
  hub.comment(1, `YES!\n\nSent from my iPhone\n\nOn 2 Jan 2027, me ***@***.***> wrote:\n${quote(first.body)}`);

  hub.comment(1, 'yes');

  const second = await posted('touch second');
  await task.do('approve');
  const third = await posted('touch third');
  expect(second.body).toContain('settled elsewhere');
  hub.comment(1, 'yes');
  hub.comment(1, `${quote(second.body)}\n\nyes`);
  await eventually(() => ours('not clear which').length === 2);
  hub.comment(1, 'No, leave that out');

  await posted('cannot be shown whole');
  expect(task.model.last.last).toContain('denied it, and said: leave that out');
  hub.comment(1, 'yes');
  await posted('Nothing was approved');
  hub.comment(1, 'no');

  const [a, b] = [await posted('touch part-a'), await posted('touch part-b')];
  hub.comment(1, 'yes');
  hub.comment(1, `yes ${codeOf(b)}`);
  hub.comment(1, `no ${codeOf(a)}`);
  await isOver();
  expect(['first', 'second', 'third', 'long', 'part-a', 'part-b'].filter((name) => task.has(name))).toEqual([
    'first',
    'second',
    'part-b',
  ]);
  expect([ours('asked for an approval').length, ours('needs an approval').length]).toEqual([6, 0]);
  expect(task.entries('message').map(({ text }) => text)).toEqual([expect.stringContaining('but only in /tmp')]);
  expect(third.body).toContain('maintainer answered it');
});

test('a review is one message, and its answer comes once the commit is pushed', slow, async () => {
  const { hub, task, ours, posted, start, isOver, seen } = await onGitHub(
    [
      ask('Too early?'),
      bash('touch done'),
      'Made it.',
      bash('echo reviewed > done'),
      'I did as the review says.',
      'It is needed for the build.',
    ],
    { issues: 0 },
  );
  machine.config('config.yaml', 'prices:\n  scripted: { input: 5, output: 25 }\n');
  await start(
    '--pr',
    '--check',
    'test -e done',
    '--notify',
    'echo "$DOGGED_URL $DOGGED_BRANCH $DOGGED_COST" > "$HOME/link"',
  );
  fs.rmSync(join(machine.env.HOME, '.config/dogged/config.yaml'));
  hub.ci = () => [{ name: 'test', state: 'success' }];
  const { number, head } = await eventually(() => hub.pulls[0]);
  expect(task.model.requests[1].last).toContain('Nobody can be asked');
  const told = join(machine.env.HOME, 'link');
  expect(await eventually(() => fs.existsSync(told) && fs.readFileSync(told, 'utf8'))).toMatch(
    /\/pull\/1 dogged\/\w+ 0\.\d{4}\n/,
  );

  const [strangers] = hub.review(number, {
    by: 'eve',
    body: 'STRANGER',
    comments: [{ path: 'done', line: 1, body: 'STRANGER' }],
  }).comments;
  hub.review(number, {
    by: 'me',
    state: 'PENDING',
    body: 'DRAFT',
    comments: [{ path: 'done', line: 1, body: 'DRAFT' }],
  });
  hub.review(number, { state: 'APPROVED' });
  hub.comment(number, 'LGTM, thanks!');
  const atAnswer: string[] = [];
  hub.once(/POST issues\/1\/comments/, () => void atAnswer.push(hub.remote.read(head, 'done').trim()));
  hub.review(number, {
    state: 'CHANGES_REQUESTED',
    body: 'Two things.',
    comments: [
      { path: 'a.txt', startLine: 1, line: 2, body: '```suggestion\nboth\n```' },
      { path: 'a.txt', line: 3, side: 'LEFT', isOutdated: true, body: 'Why did this go?' },
    ],
  });
  expect((await posted('I did as the review says.')).body).toContain(hub.remote.head(head).slice(0, 12));
  expect(atAnswer).toEqual(['reviewed']);
  expect(task.model.requests[3].last).toMatch(
    /^maintainer reviewed the pull request, and asks for changes:\nTwo things\.\n\nOn a\.txt:1-2:\n```suggestion.*in place of those lines\.\n\nOn a\.txt:3, on the old side.*as of commit \w{12}.*\nWhy did this go\?$/s,
  );

  hub.reply(strangers, 'Is this file needed?');
  const inThread = await eventually(() => hub.reviewComments.find(({ body }) => body.includes('needed for the build')));
  expect(inThread.inReplyTo).toBe(strangers.id);
  expect(task.model.last.last).toContain('On done:1:\nIs this file needed?\nIt is a reply in a thread');

  hub.comment(number, '/dogged stop');
  await isOver();
  expect(ours().map(({ body }) => /answers|is stopped/.exec(body)[0])).toEqual(['answers', 'is stopped']);
  expect(task.model.requests).toHaveLength(6);
  expect(seen()).not.toMatch(/STRANGER|DRAFT|LGTM/);
});

test("a backlog's items ask on their own issues, and a closed issue ends the wait", slow, async () => {
  const scripts = {
    1: [ask('Which name?'), bash('touch one'), 'One is done.'],
    2: [giveUp('Two is unclear.'), bash('touch two'), 'Two is done.'],
    3: [giveUp('Three is impossible.')],
  };
  const issueOf = ({ messages }: Request) => /Goal:\nISSUE-(\d)/.exec(messages[1].content)[1];
  const { hub, task, ours, posted, start, isOver } = await onGitHub(
    (request) => scripts[issueOf(request)][request.turn],
    { issues: 3 },
  );
  await start('--jobs', '3');
  const posts = [await posted('Which name?'), await posted('Two is unclear.'), await posted('Three is impossible.')];
  expect(posts.map(({ on }) => on)).toEqual([1, 2, 3]);

  hub.comment(2, 'FOR-TWO');
  await eventually(() => task.entries('item').some(({ event }) => event === 'landed'));
  hub.comment(1, 'FOR-ONE');
  await posted('One is done.');
  const heard = (text: string) => [
    ...new Set(task.model.requests.filter(({ raw }) => raw.includes(text)).map(issueOf)),
  ];
  expect([heard('FOR-ONE'), heard('FOR-TWO')]).toEqual([['1'], ['2']]);
  hub.close(3);
  await isOver();
  expect(ours('no longer waits')).toEqual(posts);
  expect(ours('dogged answers').map(({ on }) => on)).toEqual([2, 1]);
});

test('one reply answers every attempt, and a host is granted only by its approval', slow, async () => {
  const server = createServer((_, response) => response.end('SERVED'));
  await once(server.listen(0, '127.0.0.9'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.9:${(server.address() as AddressInfo).port}`;
  const fetchIt = bash(`curl -sS -p --noproxy '' ${url}`);
  const script = [ask('Where is it?'), fetchIt, fetchIt, giveUp('It is not what I need.')];
  const { hub, task, ours, posted, start, isOver } = await onGitHub(script);
  await start('--attempts', '2', '--check', 'test -e done', '--ask');
  await eventually(() => ours('Where is it?').length === 2);
  hub.comment(1, `At ${url}`);
  await eventually(() => ours('Allow network').length === 2);
  for (const post of ours('Allow network')) hub.comment(1, `yes ${codeOf(post)}`);
  await posted('It is not what I need.');
  expect(task.model.last.results.at(-1)).toContain('SERVED');
  hub.close(1);
  await isOver();
  expect([ours().length, ours('no longer waits').length]).toEqual([5, 5]);
});

test('a list is approved as it stands, and the task can be paused from its thread', slow, async () => {
  const items = [{ id: 'only', goal: 'FIRST-WORDING' }];
  const script = ({ turn, raw }: Request) =>
    raw.includes('write_items') ? (turn ? 'Split.' : call('write_items', { items })) : 'Done.';
  const { hub, task, posted, start, isOver } = await onGitHub(script);
  await start('--split', '--approve', 'writes');
  const before = await posted('FIRST-WORDING');
  expect(before.body).not.toContain(machine.folder);
  const list = join(task.folder, 'backlog.yaml');
  fs.writeFileSync(list, fs.readFileSync(list, 'utf8').replace('FIRST-WORDING', 'SECOND-WORDING'));
  const after = await posted('SECOND-WORDING');
  expect(before.body).toContain('no longer waits');

  hub.comment(1, '/dogged pause');
  hub.comment(1, `yes ${codeOf(after)}`);
  await eventually(() => task.entries('hold').some(({ reason }) => reason === 'paused'));
  hub.comment(1, '/dogged resume');
  await isOver();
  expect(task.model.last.raw).toContain('SECOND-WORDING');
  expect(task.model.last.key).toBe(KEY);
});

test('nothing is posted or obeyed twice, wherever the worker is killed or a reply is lost', slow, async () => {
  const own = ownMachine();
  const script = [ask('Which one?'), bash('echo ran >> ledger'), 'All done.'];
  const { hub, task, ours, posted, start, isOver } = await onGitHub(script, { on: own });
  async function killAt(point: string, act: () => unknown) {
    const reached = own.failAt(point);
    await act();
    await kill((await reached).pid);
  }
  await killAt('thread-posted', () => start('--approve', 'writes'));
  hub.comment(1, (await posted('Which one?')).body, 'eve');
  await killAt('thread-ordered', () => hub.comment(1, 'THE-ANSWER'));
  await killAt('thread-edited', () => {});
  await posted('echo ran');
  hub.once(/POST issues\/1\/comments/, (_, serve) => serve() && 'drop');
  await killAt('thread-ordered', () => hub.comment(1, 'yes'));
  await isOver();
  expect(ours().map(({ body }) => /Which one|echo ran|All done/.exec(body)?.[0])).toEqual([
    'Which one',
    'echo ran',
    'All done',
  ]);
  expect(ours('maintainer answered it')).toHaveLength(2);
  expect([task.read('ledger'), task.model.last.raw.match(/THE-ANSWER/g).length]).toEqual(['ran\n', 1]);
});
