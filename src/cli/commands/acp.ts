/** `dogged acp` speaks the Agent Client Protocol on stdio, so nothing else may be written to stdout. */
import { Readable, Writable } from 'node:stream';
import {
  type AgentContext,
  agent,
  type LoadSessionResponse,
  type McpServer,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk';
import { findWorkspace, newId } from '../../client/settings.js';
import { Dogged, type Task } from '../../client.js';
import { BUILD } from '../../engine/build.js';
import { realOrFuture } from '../../os/paths.js';
import { DoggedError, messageOf, UsageError } from '../../protocol/errors.js';
import { oneLine } from '../../text/strings.js';
import { serversOf } from '../acp/message.js';
import { chosenMode, configOptionsWith, modesWith } from '../acp/modes.js';
import { EditorSession } from '../acp/session.js';
import { resumeOptions, type TaskFlags, taskOptions } from '../flags.js';
import { tell } from '../output.js';

const LISTED = 100;
/** This matches a session id that we gave out. Such a session has no task until its first prompt. */
const OURS = /^[\da-f]{6}-editor$/;
const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

type Place = { cwd: string; mcpServers?: McpServer[] };

/** Wraps a handler so that its error's message gives the cause, since an editor shows only that. */
const explained =
  <Context, Value>(handle: (context: Context) => Value | Promise<Value>) =>
  async (context: Context): Promise<Value> => {
    try {
      return await handle(context);
    } catch (error) {
      throw error instanceof RequestError
        ? error
        : new RequestError(error instanceof UsageError ? INVALID_PARAMS : INTERNAL_ERROR, messageOf(error));
    }
  };

export async function acp(flags: TaskFlags): Promise<number> {
  const stray = ['id', 'cwd', 'image'].find((name) => flags[name]);
  if (stray) throw new UsageError(`--${stray} is for one task. The editor gives that for each session.`);
  const dogged = new Dogged({ progress: tell });
  const given = await taskOptions(flags);
  const sessions = new Map<string, EditorSession>();

  function sessionOf(id: string): EditorSession {
    const session = sessions.get(id);
    if (session) return session;
    throw RequestError.sessionNotFound(id);
  }

  function stored(id: string): Task | undefined {
    if (dogged.overview().some((task) => task.id === id)) return dogged.task(id);
    if (OURS.test(id)) return undefined;
    throw RequestError.sessionNotFound(id);
  }

  async function open(
    editor: AgentContext,
    id: string,
    { cwd, mcpServers = [] }: Place,
    task?: Task,
    replays = false,
  ): Promise<LoadSessionResponse> {
    const workspace = findWorkspace(cwd);
    const fresh = { ...given, workspace, plan: false, ask: true, mcpServers: serversOf(mcpServers, workspace) };
    // A failure is only a warning, since a task can be read with no key. The task keeps its mode of approval.
    await task
      ?.configure({ ...resumeOptions(flags), approve: undefined, mcpServers: fresh.mcpServers })
      .catch((error) => {
        if (!(error instanceof DoggedError)) throw error;
        tell(`Task ${id} keeps its own settings. ${error.message}`);
      });
    const { approve = 'never' } = task ? task.status() : await dogged.preview(fresh);
    const session = new EditorSession(dogged, editor, id, fresh, approve);
    sessions.get(id)?.close();
    sessions.set(id, session);
    const goOn = task && (await session.load(task, replays));
    // Updates wait until the response has been sent, since the editor does not know of the session before that.
    setImmediate(() => {
      goOn?.();
      session.offerCommands().catch(() => {});
    });
    return { configOptions: configOptionsWith(approve), modes: modesWith(approve) };
  }

  const connection = agent({ name: 'dogged' })
    .onRequest('initialize', () => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: 'dogged', version: BUILD.version },
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: true, embeddedContext: true },
        mcpCapabilities: { http: true, sse: true },
        sessionCapabilities: { list: {}, resume: {} },
      },
      authMethods: [],
    }))
    .onRequest(
      'session/new',
      explained(async ({ client, params }) => {
        const sessionId = newId('editor');
        return { sessionId, ...(await open(client, sessionId, params)) };
      }),
    )
    .onRequest(
      'session/load',
      explained(({ client, params }) => open(client, params.sessionId, params, stored(params.sessionId), true)),
    )
    .onRequest(
      'session/resume',
      explained(({ client, params }) => open(client, params.sessionId, params, stored(params.sessionId))),
    )
    .onRequest(
      'session/list',
      explained(({ params: { cwd, cursor } }) => {
        if (cursor && !/^\d+$/.test(cursor)) throw new UsageError('That cursor is not one that session/list gave.');
        const from = Number(cursor ?? 0);
        const folder = cwd && realOrFuture(cwd);
        const tasks = dogged.overview().filter(({ workspace }) => !folder || workspace === folder);
        return {
          sessions: tasks.slice(from, from + LISTED).map(({ id, workspace, goal, updatedAt }) => ({
            sessionId: id,
            cwd: workspace,
            title: oneLine(goal, 200),
            updatedAt,
          })),
          nextCursor: tasks.length > from + LISTED ? `${from + LISTED}` : undefined,
        };
      }),
    )
    .onRequest(
      'session/set_mode',
      explained(async ({ params: { sessionId, modeId } }) => {
        await sessionOf(sessionId).setMode(chosenMode(modeId));
        return {};
      }),
    )
    .onRequest(
      'session/set_config_option',
      explained(async ({ params: { sessionId, configId, value } }) => {
        const mode = chosenMode(value, configId);
        await sessionOf(sessionId).setMode(mode);
        return { configOptions: configOptionsWith(mode) };
      }),
    )
    .onRequest(
      'session/prompt',
      explained(async ({ params, signal }) => {
        const session = sessionOf(params.sessionId);
        // The editor may cancel the request itself. The signal also aborts when the editor goes, which stops nothing.
        signal.addEventListener('abort', () => connection.signal.aborted || session.cancel());
        return { stopReason: await session.prompt(params.prompt) };
      }),
    )
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));
  await connection.closed;
  for (const session of sessions.values()) session.close();
  return 0;
}
