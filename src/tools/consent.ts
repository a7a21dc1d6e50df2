/** This module applies the deny list, and gets a person's approval, before an action starts. */
import { hold } from '../journal/steering.js';
import type { StoredTask } from '../journal/task.js';
import { fingerprint } from '../os/hash.js';
import type { Halt } from '../protocol/halt.js';
import type { Proposal } from '../protocol/task.js';
import { isMeantBy } from '../text/command-pattern.js';
import { matches, simpleCommands } from '../text/shell.js';
import { labelOf } from '../text/strings.js';
import { decisionOn, shownForApproval, visible } from './approval.js';
import { kindsOf } from './kinds.js';
import { denial } from './shell/deny-list.js';
import type { Call, ToolResult } from './tool.js';
import type { Toolkit } from './toolkit.js';

/** Returns the shell script that the model wrote, and that this call would run. */
function scriptOf(task: StoredTask, call: Call): string | undefined {
  if (!('tool' in call)) return undefined;
  const step = task.state.plan[(call.tool.checksStep?.(call.args) ?? 0) - 1];
  return step ? (step.tick ? undefined : step.check) : call.tool.script?.(call.args);
}

/** Two calls that would do the same thing have the same fingerprint, whatever their time limits. */
export function fingerprintOf(call: Call): number {
  return fingerprint(call.name, 'tool' in call ? call.tool.subject(call.args) : call.subject);
}

/**
 * Says why a person must approve this call, if they must, and which kinds of action they could allow instead.
 * A part of an approved action needs approval only if it runs a script, or if a rule names it.
 */
export function whyAsk(task: StoredTask, call: Call, isPart = false): Pick<Proposal, 'why' | 'kinds'> | undefined {
  if (!('tool' in call)) return undefined;
  const { approval, manual, allowed = [] } = task.settings;
  const { tool } = call;
  const script = scriptOf(task, call);
  if (approval.repeats && task.state.unknown.includes(fingerprintOf(call)))
    return { why: 'the outcome of its last run is unknown', kinds: [] };
  // A person who runs an action by hand, with all its inputs, has thereby approved it.
  if (manual?.missing.length === 0 && !isPart) return undefined;
  if (tool.approve) return { why: 'its definition asks for that', kinds: [] };
  if (approval.patterns.length > 0) {
    const commands = simpleCommands(script ?? '');
    const pattern = approval.patterns.find(
      (each) => matches(each, call.name) || matches(each, labelOf(call)) || isMeantBy(each, commands),
    );
    if (pattern) return { why: `it matches "${pattern}"`, kinds: [] };
  }
  const reads = tool.kind === 'read';
  const changes = !reads && (tool.kind === 'change' || tool.kind === 'command' || tool.type !== undefined);
  const covered = script !== undefined || (!isPart && (changes || (reads && approval.mode === 'always')));
  if (approval.mode === 'never' || !covered) return undefined;
  const all = kindsOf(tool, script);
  const kinds = all.filter((kind) => !allowed.includes(kind));
  return all.length > 0 && kinds.length === 0 ? undefined : { why: `of --approve ${approval.mode}`, kinds };
}

export function refusalOf(task: StoredTask, call: Call): string | undefined {
  const script = scriptOf(task, call);
  return script === undefined ? undefined : denial(script, task.settings.commands);
}

/** Returns the whole of what would run, for the person to read. */
function inFull(task: StoredTask, call: Call): string {
  const args =
    'tool' in call && call.tool.kind === 'command'
      ? call.tool.subject(call.args)
      : JSON.stringify('args' in call && call.args, null, 1);
  return shownForApproval(scriptOf(task, call) ?? args);
}

/** Returns undefined if the action may start, a result if it is refused, or a wait for the person. */
export async function consent(
  tools: Pick<Toolkit, 'task' | 'workspace'>,
  key: string,
  call: Call,
  isPart: boolean,
): Promise<ToolResult | Halt | undefined> {
  const { task } = tools;
  const refusal = refusalOf(task, call);
  if (refusal) return { status: 'error', output: refusal };
  const decision = decisionOn(task, key);
  // The mode matters only if there is no decision yet, so a denial stands even if the mode has changed since.
  if (!decision) {
    const asked = whyAsk(task, call, isPart);
    if (!asked || !('tool' in call)) return undefined;
    const { name, subject } = call;
    const text = inFull(task, call);
    const diff = await call.tool.preview?.(call.args, tools.workspace, task.mask);
    return hold(task, {
      reason: 'approval',
      message: `This needs approval, because ${asked.why}:\n${name}: ${text}`,
      action: key,
      approval: {
        id: `${task.settings.id}/${key}`,
        name,
        subject: visible(subject),
        ...asked,
        text,
        diff: diff && visible(diff),
      },
    });
  }
  if (decision.approved) return undefined;
  return {
    status: 'error',
    output: `Not run: the person denied it${decision.text ? `, and said: ${decision.text}` : '.'}`,
  };
}
