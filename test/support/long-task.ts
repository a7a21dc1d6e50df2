/** A one-prompt task of many turns. Every request is held to the window, and the worker is killed in mid-compaction. */
import { kill, type Machine } from './machine.js';
import { bash, call, plan, type Request, wantsSummary } from './scripted-model.js';

const GOAL = 'Port modules 1 to 5; leave vendor/ alone';
const RULE = 'Never touch the changelog.';
const STEP = 'Port each module';

export async function longTask(
  machine: Machine,
  { turns, bytes, window }: Record<string, number>,
  onTurn = (_turn: number) => {},
) {
  const faults = new Set<string>();
  const seen = { compactions: 0, largestRequestTokens: 0 };
  let previous: string | undefined;
  let turn = 0;

  const script = async (request: Request) => {
    seen.largestRequestTokens = Math.max(seen.largestRequestTokens, Math.ceil(request.raw.length / 4));
    if (seen.largestRequestTokens > window) faults.add('a request is larger than the window');
    if (wantsSummary(request)) {
      if (++seen.compactions === 2) await kill(machine.pid('worker'));
      previous = undefined;
      return 'running tests';
    }
    const messages = JSON.stringify(request.messages).slice(0, -1);
    if (previous && !messages.startsWith(previous)) faults.add('a request does not extend the last one');
    previous = messages;
    for (const text of turn > 0 ? [GOAL, RULE, STEP] : [GOAL, RULE])
      if (!messages.includes(text)) faults.add(`"${text}" is missing`);
    onTurn(turn++);
    if (turn === 1) return plan(STEP);
    if (turn <= turns + 1)
      return bash(`echo ${turn} >> ledger; head -c ${bytes} /dev/urandom | base64 | head -c ${bytes}`);
    return turn === turns + 2 ? call('finish_step', { step: 1 }) : 'Done.';
  };
  const task = await machine.task(script, { 'AGENTS.md': RULE }, { remember: false });
  task.goal = GOAL;
  const check = `test $(wc -l < ledger) = ${turns} && test $(sort -u ledger | wc -l) = ${turns}`;
  await task.start(['--max-turns', `${turns + 10}`, '--check', check], {
    env: { DOGGED_MAX_CONTEXT_TOKENS: `${window}` },
  });
  const result = await task.wait();
  return { task, result, ...seen, faults: [...faults, ...task.model.faults] };
}
