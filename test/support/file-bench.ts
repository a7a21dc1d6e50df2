/** A workspace in a temporary folder, for tests of the file tools. */
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ToolError } from '../../src/protocol/errors.js';
import { Mask } from '../../src/text/mask.js';
import { type Access, Workspace } from '../../src/tools/files/workspace.js';
import type { Tool, ToolContext } from '../../src/tools/tool.js';
import { FileChanges } from '../../src/workspace/file-changes.js';
import { Tracker } from '../../src/workspace/track/tracker.js';
import { placeIn } from './place.js';

export function fileBench(access: (paths: { root: string; outside: string }) => Access = () => ({})) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'dogged-files-')));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  // Named so that a check by string prefix would take it for part of the workspace.
  const root = join(base, 'ws');
  const outside = join(base, 'ws-outside');
  mkdirSync(root);
  mkdirSync(outside);
  const workspace = new Workspace(root, access({ root, outside }));
  const scratch = join(base, 'scratch');
  const at = (path: string) => resolve(root, path);
  const tracker = new Tracker(placeIn(base, root));
  // The files that a test puts there count as older than the task.
  const files = new FileChanges(tracker, 't', Infinity);
  const context = {
    key: '1.1.1',
    task: { settings: { endpoint: { model: 'scripted' } } },
    mask: new Mask([]),
    workspace,
    files,
    scratch,
    intent: undefined,
    signal: new AbortController().signal,
  };

  return {
    root,
    outside,
    scratch,
    workspace,
    at,
    /** Takes the first snapshot, as the worker does before a file tool's first change. */
    start: () => tracker.exclusively(() => tracker.start()),
    put(path: string, content: string | Buffer) {
      mkdirSync(dirname(at(path)), { recursive: true });
      writeFileSync(at(path), content);
    },
    get: (path: string, encoding: BufferEncoding = 'utf8') => readFileSync(at(path), encoding),
    run: <A>(tool: Tool<A>, args: A, overrides: Partial<ToolContext> = {}) =>
      tool.run(tool.schema.parse(args), { ...context, intend: async () => {}, ...overrides }),
  };
}

/** The text of the ToolError that an action ends in. */
export async function refused(action: Promise<unknown>): Promise<string> {
  const error = await action.catch((reason: unknown) => reason);
  expect(error).toBeInstanceOf(ToolError);
  return (error as ToolError).message;
}

/** One byte for each character. */
export function bytes(text: string): Buffer {
  return Buffer.from(text, 'latin1');
}
