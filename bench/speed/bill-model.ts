/** The bill's scripted model. It does the workload with any agent's tools, and writes summaries and reviews when asked. */
import type { Call } from '../../test/support/scripted-model.js';
import type { Agent } from './peers.js';
import { type Asked, asksForCompaction, type Said } from './vendor.js';
import { CHECK, headerOf, type Move } from './workload.js';

/** The tokens of hidden reasoning before each reply. A reviewer, which only judges, reasons twice as much. */
const REASONING_TOKENS = 500;
/** A model needs the reasoning of this many of its latest turns, and works out again whatever it loses of that. */
const RECENT_TURNS = 10;
const PLAN_STEPS = 5;
/** Claude Code asks again for a summary that lacks these tags. */
const SUMMARY = `<summary>${'Done: '.padEnd(6000, 'another file was read and changed. ')}</summary>`;
/** dogged and Claude Code ask for a summary with these words, at the end of the conversation. */
const ASKS_FOR_SUMMARY = /Write the summary now|create a detailed summary of the conversation/;

export interface Scene extends Said {
  /** A shortening costs a summary, and the reading that makes up for what was dropped. */
  purpose: 'work' | 'shortening' | 'review';
  /** How many of the reasoning tokens only make up for those that were dropped. */
  redoneTokens?: number;
  /** How long the command that it calls would take. */
  minutes?: number;
}

export class BillModel {
  /** How many moves have been made. The answer counts as one more. */
  done = 0;
  /** The written files whose text a reviewer has been sent. */
  readonly reviewed = new Set<string>();
  private isPlanned = false;
  private finishedSteps = 0;
  private thoughts = 0;

  constructor(
    private readonly agent: Agent,
    private readonly moves: Move[],
    private readonly workspace: string,
  ) {}

  reply(asked: Asked): Scene {
    const { raw, body, tools } = asked;
    if (tools.length === 0 || asksForCompaction(body) || ASKS_FOR_SUMMARY.test(raw.slice(-50_000)))
      return { purpose: 'shortening', text: SUMMARY, reasoningTokens: REASONING_TOKENS };
    const thoughts = raw.match(/"type":"(reasoning|thinking)"/g)?.length ?? 0;
    if (tools.includes('verdict'))
      return { purpose: 'review', calls: [this.review(raw, thoughts)], reasoningTokens: 2 * REASONING_TOKENS };

    const lost = thoughts < this.thoughts ? Math.min(this.thoughts, RECENT_TURNS) - thoughts : 0;
    const redoneTokens = Math.max(0, lost) * REASONING_TOKENS;
    this.thoughts = thoughts + 1;
    return { ...this.work(asked), reasoningTokens: REASONING_TOKENS + redoneTokens, redoneTokens };
  }

  /** With each part of the diff before it, the reviewer reads two of those files and runs a command. */
  private review(raw: string, turn: number): Call {
    const writes = this.moves.filter((move) => move.kind === 'write');
    const shown = writes.filter(({ path }) => raw.includes(`+${headerOf(path)}`));
    for (const { path } of shown) this.reviewed.add(path);
    const looks = [
      ...shown.slice(0, 2).map(({ path }) => this.agent.read(path, this.workspace)),
      this.agent.shell(this.moves.find((move) => move.kind === 'command')?.command ?? CHECK),
    ];
    return looks[turn] ?? ['verdict', { accept: true, findings: [] }];
  }

  private work({ raw, tools }: Asked): Scene {
    if (tools.includes('plan') && !this.isPlanned) {
      this.isPlanned = true;
      const steps = Array.from({ length: PLAN_STEPS }, (_, index) => ({ title: `Do part ${index + 1} of the work` }));
      return { purpose: 'work', text: 'First, a plan.', calls: [['plan', { steps }]] };
    }
    const move = this.moves[this.done];
    if (move?.kind === 'write' && move.needs && !raw.includes(headerOf(move.needs)))
      return {
        purpose: 'shortening',
        text: 'I need that again.',
        calls: [this.agent.read(move.needs, this.workspace)],
      };

    // As dogged's prompt asks, a step is finished along with the next call. The last takes a turn of its own.
    const isStepDone = this.isPlanned && this.finishedSteps < Math.floor((PLAN_STEPS * this.done) / this.moves.length);
    const calls: Call[] = isStepDone ? [['finish_step', { step: ++this.finishedSteps }]] : [];
    if (!move && isStepDone) return { purpose: 'work', calls };
    this.done++;
    if (!move) return { purpose: 'work', text: 'Done.' };
    const minutes = move.kind === 'command' ? move.minutes : 0;
    return { purpose: 'work', text: move.text, calls: [...calls, this.callFor(move)], minutes };
  }

  private callFor(move: Move): Call {
    if (move.kind === 'command') return this.agent.shell(move.command);
    if (move.kind === 'read') return this.agent.read(move.path, this.workspace);
    return this.agent.write(move.path, move.content, this.workspace);
  }
}
