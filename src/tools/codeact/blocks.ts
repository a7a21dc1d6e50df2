/** CodeAct: the model acts by writing one block of Python a turn, and no tool schemas are sent. */
import type { Message, Reply, ToolSpec } from '../../protocol/conversation.js';

const OPENING = /^([ \t]*)(`{3,}|~{3,})[ \t]*(?:python3?|py)\b.*$/i;

function insideString(code: string): boolean {
  const tokens = code.match(
    /"""[\s\S]*?(?:"""|$(?![\s\S]))|'''[\s\S]*?(?:'''|$(?![\s\S]))|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])*'|#.*/g,
  );
  const last = tokens?.at(-1) ?? '';
  return /^("""|''')/.test(last) && (last.length < 6 || !last.endsWith(last.slice(0, 3)));
}

/** Finds the first Python block. A fence inside one of its strings does not close it. */
export function firstBlock(text: string): { code: string; more: boolean } | 'unclosed' | undefined {
  const lines = text.split(/\r?\n/);
  const start = lines.findIndex((line) => OPENING.test(line));
  const [, indent = '', fence = ''] = OPENING.exec(lines[start] ?? '') ?? [];
  if (start < 0) return undefined;
  const codeUpTo = (end: number): string =>
    lines
      .slice(start + 1, end)
      .map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line))
      .join('\n');
  const fences = lines.flatMap((line, index) =>
    index > start && line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim()) ? [index] : [],
  );
  const end = fences.slice(0, 200).find((index) => !insideString(codeUpTo(index))) ?? fences[0];
  return end === undefined
    ? 'unclosed'
    : { code: codeUpTo(end), more: lines.slice(end + 1).some((line) => OPENING.test(line)) };
}

/**
 * How long a reply may go on after its block.
 * Most replies end by then, and only one that ends reports its token counts.
 */
const AFTER_BLOCK_MS = 1500;
/** A block that comes later than this may be a draft in the model's thinking. */
const MAX_PREAMBLE = 400;
/** Only this much of a reply is watched, since the text is parsed again at each fence. */
const MAX_WATCHED = 20_000;

/**
 * Watches a streaming reply, so that it can be cut off after its block.
 * Small models go on to explain the block or to invent its output, and none of that is run.
 */
export class BlockWatch {
  private text = '';
  private closedAt: number | undefined;

  add(delta: string, now: number): void {
    if (this.closedAt !== undefined || this.text.length > MAX_WATCHED) return;
    const atFence = /[`~]/.test(this.text.slice(-2) + delta) && delta.includes('\n');
    this.text += delta;
    const start = atFence ? this.text.slice(0, MAX_PREAMBLE).search(/```|~~~/) : -1;
    if (start < 0 || this.text.slice(0, start).includes('<')) return;
    const block = firstBlock(this.text);
    // `firstBlock` falls back on a fence inside a string if there is no later one, but here a later one may yet come.
    if (typeof block === 'object' && !insideString(block.code)) this.closedAt = now;
  }

  /** If the reply was cut off, this drops its unfinished last line. */
  trim(text: string, now: number): string {
    return this.isOverdue(now) && text.startsWith(this.text) ? this.text.slice(0, this.text.lastIndexOf('\n')) : text;
  }

  isOverdue(now: number): boolean {
    return now - (this.closedAt ?? Infinity) > AFTER_BLOCK_MS;
  }
}

/** Turns the block into a call of `python`, so that the rest of the loop is the same in both modes. */
export function withBlockAsCall(reply: Reply): Reply {
  // A reply that is only `finish_step(N)` is run as a block, since it can mean nothing else.
  const bare = /^`?(finish_step\(\d+\))`?$/.exec(reply.text.trim())?.[1];
  const block = bare ? { code: bare, more: false } : firstBlock(reply.text);
  if (block === 'unclosed') return { ...reply, calls: [], flaw: 'cut' };
  // A block that holds only a comment is not a call. Small models end with one, such as "# the task is complete".
  const calls =
    block && (block.more || /^[ \t]*[^#\s]/m.test(block.code))
      ? [{ id: '', name: 'python', arguments: JSON.stringify(block) }]
      : [];
  return { ...reply, calls, flaw: block ? undefined : reply.flaw };
}

export function asPlainMessages(message: Message): Message[] {
  if (message.role === 'user' || message.results.length === 0) return [message];
  return [
    { role: 'assistant', reply: { ...message.reply, calls: [] }, results: [] },
    { role: 'user', text: `Observation:\n${message.results.join('\n')}`, images: message.images?.flat() },
  ];
}

/** Gives the tools that Python cannot replace, by the name of the helper function that calls each. */
export function helpersOf(
  specs: ToolSpec[],
): Record<string, [tool: string, parameters: string[], description: string]> {
  const wanted = specs.filter(({ name }) => !['python', 'read', 'write', 'edit'].includes(name));
  return Object.fromEntries(
    wanted.map(({ name, parameters, description }) => [
      name.replaceAll('-', '_'),
      [name, Object.keys(parameters.properties ?? {}), description],
    ]),
  );
}

export function codeActRules(specs: ToolSpec[]): string {
  const helpers = Object.entries(helpersOf(specs)).map(
    ([name, [, parameters, description]]) => `${name}(${parameters.join(', ')}): ${description}`,
  );
  const planning = specs.some(({ name }) => name === 'plan')
    ? ['Inside a block, write plan([{"title": TEXT, "check": COMMAND}]), and later finish_step(NUMBER).']
    : [];
  return [
    '# How to act',
    'Write one short fenced Python block in a reply, with no other words, and then stop. For example:',
    '```python\ntext = open("notes.txt").read().replace("draft", "final")\nopen("notes.txt", "w").write(text)\nprint(text)\n```',
    'It runs in a fresh interpreter in the workspace, and you get its output or traceback. Only files last between blocks. It has 120 seconds, unless its first line is like: # timeout_s: 600',
    ...(helpers.length > 0
      ? [
          'These functions need no import. They return nothing: they run in order once the block has ended, and their results follow its output.',
        ]
      : []),
    ...helpers,
    ...planning,
  ].join('\n');
}
