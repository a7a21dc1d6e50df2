/** This module turns a task's events into the updates that an editor shows. */
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { SessionUpdate, ToolCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import { evidenceRows } from '../../client/words/evidence.js';
import { jobsStopped, landing, losses, verdict } from '../../client/words/format.js';
import type { Proposal, RunningCommand, Step, TaskEvent } from '../../client.js';
import { stepLine } from '../../protocol/plan.js';
import { reasoningOf, THINKING } from '../../protocol/reasoning.js';
import { escaped, verbatim } from '../../text/markdown/index.js';
import { labelOf, oneLine } from '../../text/strings.js';
import { type LineStyle, linesOf } from '../lines.js';
import { evidenceLines } from '../task-lines.js';
import { diffOf, textIn } from './diff.js';

const KINDS: Record<string, ToolKind> = {
  read: 'read',
  write: 'edit',
  edit: 'edit',
  bash: 'execute',
  python: 'execute',
  check: 'execute',
};
/** Calls of these tools are not shown, since the plan or a message shows what they did. */
const UNSHOWN = ['plan', 'finish_step', 'ask_user', 'give_up'];
const CHUNKS = { text: 'agent_message_chunk', reasoning: 'agent_thought_chunk', person: 'user_message_chunk' } as const;
const PLAIN: LineStyle = { paint: (_colour, text) => text, outputLines: 0, cut: (text) => text };

type Chunk = Extract<SessionUpdate, { sessionUpdate: (typeof CHUNKS)[keyof typeof CHUNKS] }>;

const chunk = (of: keyof typeof CHUNKS, text: string): Chunk[] =>
  text ? [{ sessionUpdate: CHUNKS[of], content: { type: 'text', text } }] : [];
const isChunk = (update: SessionUpdate): update is Chunk =>
  Object.values<string>(CHUNKS).includes(update.sessionUpdate);
const output = (text: string): ToolCallContent[] => [
  { type: 'content', content: { type: 'text', text: verbatim(text) } },
];

/** Quotes dogged's own words, to set them apart from the model's. */
export const remark = (lines: (string | undefined)[]): SessionUpdate[] => {
  const text = lines.filter(Boolean).join('\n');
  return chunk('text', text && `\n\n${escaped(text).replace(/^ */gm, '> ').replaceAll('\n', '  \n')}\n\n`);
};
export const markdown = (text: string): SessionUpdate[] => chunk('text', text);

export class Updates {
  private plan: Step[] = [];
  private streamed = { text: '', reasoning: '' };
  /** This maps each open call that the editor knows of to the output that it was last shown. */
  private readonly open = new Map<string, string>();
  /** This is the latest chunk, unless a tool call has come since. */
  private latest: Chunk | undefined;

  constructor(
    private readonly task: string,
    private readonly workspace: string,
  ) {}

  of(event: TaskEvent): SessionUpdate[] {
    const isOfReply = event.type === 'text' || event.type === 'reasoning' || event.type === 'turn';
    const message = isOfReply ? `turn-${event.turn}` : 'seq' in event ? event.seq : randomUUID();
    return this.unmarked(event).map((update) => this.marked(update, `${message}`));
  }

  /** Returns the call that waits for approval, and the update that announces it. */
  proposed(proposal: Proposal): [ToolCall, SessionUpdate] {
    const { id, subject, diff, text } = proposal;
    const call: ToolCall = {
      ...this.about('', proposal),
      toolCallId: id,
      status: 'pending',
      content: diff ? this.diff(subject, diff, textIn(resolve(this.workspace, subject))) : output(text),
    };
    const update = this.marked(this.call(call), id);
    // A sub-task's call ends in its own journal, which this session does not follow.
    if (!id.startsWith(this.idOf(''))) this.open.delete(id);
    return [call, update];
  }

  /** Returns updates for the running commands whose output has changed. */
  tails(commands: RunningCommand[]): SessionUpdate[] {
    return [...this.open].flatMap(([toolCallId, shown]): SessionUpdate[] => {
      const tail = commands.find(({ task, key }) => `${task}/${key}.`.startsWith(`${toolCallId}.`))?.tail;
      if (!tail || tail === shown) return [];
      this.open.set(toolCallId, tail);
      return [{ sessionUpdate: 'tool_call_update', toolCallId, content: output(tail) }];
    });
  }

  /**
   * Gives a chunk the id of its message. Editors that read no ids join all the chunks of one kind up to the next tool
   * call, so a new message also begins a paragraph.
   */
  private marked(update: SessionUpdate, message: string): SessionUpdate {
    if (update.sessionUpdate === 'tool_call') this.latest = undefined;
    if (!isChunk(update) || update.content.type !== 'text') return update;
    const { sessionUpdate, content } = update;
    const messageId = this.idOf(`${message}.${sessionUpdate}`);
    const runsOn = this.latest?.sessionUpdate === sessionUpdate && this.latest.messageId !== messageId;
    const text = runsOn ? content.text.replace(/^\n*/, '\n\n') : content.text;
    const marked = { sessionUpdate, messageId, content: { ...content, text } } as Chunk;
    this.latest = marked;
    return marked;
  }

  private unmarked(event: TaskEvent): SessionUpdate[] {
    switch (event.type) {
      case 'task':
        return chunk('person', event.goal);
      case 'message':
      case 'answer':
        return 'amendment' in event && event.amendment ? remark([event.text]) : chunk('person', event.text);
      case 'text':
      case 'reasoning': {
        const { type, text, restart } = event;
        const note = restart && type === 'text' ? remark(['That reply was interrupted.']) : [];
        this.streamed[type] = (restart ? '' : this.streamed[type]) + text;
        return [...note, ...chunk(type, text)];
      }
      case 'turn': {
        const { text, reasoning } = this.streamed;
        this.streamed = { text: '', reasoning: '' };
        return [
          ...chunk('reasoning', unstreamed(reasoningOf(event.reply), reasoning) ?? ''),
          ...chunk('text', unstreamed(event.reply.text, text) ?? `\n\n${event.reply.text}`),
        ];
      }
      case 'started':
        return UNSHOWN.includes(event.name)
          ? []
          : [this.call({ ...this.about(event.action, event), status: 'in_progress' })];
      case 'action': {
        const { key = '', status, subject, diff } = event;
        if (UNSHOWN.includes(event.name) && !this.open.has(this.idOf(key))) return [];
        const content = diff ? this.diff(subject, diff) : output(event.output);
        return [
          this.call({ ...this.about(key, event), status: status === 'success' ? 'completed' : 'failed', content }),
        ];
      }
      case 'checking':
        return [
          this.call({
            ...this.about(event.key?.replace(/\.checking$/, '') ?? '', { name: 'check', subject: event.command }),
            status: 'in_progress',
          }),
        ];
      case 'check':
      case 'setup': {
        const about = this.about(event.key ?? '', { name: event.type, subject: event.command });
        return [this.call({ ...about, status: event.passed ? 'completed' : 'failed', content: output(event.output) })];
      }
      case 'plan':
        return this.planned(event.steps);
      case 'tick':
        return event.goal
          ? []
          : this.planned(
              this.plan.map((step, index) => (index + 1 === event.step ? { ...step, tick: event.by } : step)),
            );
      case 'hold':
        return event.approval
          ? []
          : event.reason === 'question'
            ? markdown(`\n\n${event.message}`)
            : remark([event.message]);
      case 'stopped': {
        const cutOff = [...this.open.keys()].map(
          (toolCallId): SessionUpdate => ({ sessionUpdate: 'tool_call_update', toolCallId, status: 'failed' }),
        );
        this.open.clear();
        this.streamed = { text: '', reasoning: '' };
        const said =
          event.stoppedBy === 'model' ? undefined : event.stoppedBy === 'cancelled' ? 'Cancelled.' : verdict(event);
        return [
          ...cutOff,
          ...remark([
            said,
            ...evidenceLines(evidenceRows(event), PLAIN.paint),
            landing(event),
            losses(event),
            ...jobsStopped(event),
          ]),
        ];
      }
      case 'decision':
        return [];
      default:
        return remark(linesOf(event, PLAIN));
    }
  }

  private idOf(key: string): string {
    return `${this.task}/${key}`;
  }

  private about(key: string, action: { name: string; subject: string }): ToolCall {
    const kind = KINDS[action.name] ?? 'other';
    const locations =
      kind === 'read' || kind === 'edit' ? [{ path: resolve(this.workspace, action.subject) }] : undefined;
    return { toolCallId: this.idOf(key), title: oneLine(labelOf(action), 200), name: action.name, kind, locations };
  }

  private call(call: ToolCall): SessionUpdate {
    const isKnown = this.open.has(call.toolCallId);
    if (call.status === 'completed' || call.status === 'failed') this.open.delete(call.toolCallId);
    else this.open.set(call.toolCallId, '');
    return isKnown ? { sessionUpdate: 'tool_call_update', ...call } : { sessionUpdate: 'tool_call', ...call };
  }

  private diff(path: string, diff: string, original?: string): ToolCallContent[] {
    return [{ type: 'diff', path: resolve(this.workspace, path), ...diffOf(diff, original) }];
  }

  private planned(steps: Step[]): SessionUpdate[] {
    this.plan = steps;
    const current = steps.findIndex(({ tick }) => !tick);
    const entries = steps.map((step, index) => ({
      content: stepLine(step),
      priority: 'medium' as const,
      status: step.tick ? ('completed' as const) : index === current ? ('in_progress' as const) : ('pending' as const),
    }));
    return [{ sessionUpdate: 'plan', entries }];
  }
}

/**
 * Returns the rest of `whole` after what was streamed, or undefined if they differ.
 * The streamed text may begin with reasoning that `whole` leaves out.
 */
function unstreamed(whole: string, streamed: string): string | undefined {
  const seen = streamed.replace(THINKING, '').trimStart();
  const text = whole.trimStart();
  return text.startsWith(seen) ? text.slice(seen.length) : seen.trimEnd() === text.trimEnd() ? '' : undefined;
}
