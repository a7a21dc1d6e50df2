/** Says what must be known of an agent's program in order to drive it. Each agent has a file that fills this in. */
import type { AgentEndpoint, FailureClass, ToolCall, Usage } from '../../protocol/conversation.js';
import type { Fields } from '../../text/json.js';

/** The agent knows our MCP server by this name. */
export const SERVER = 'dogged';
export const NAMESPACE = `mcp__${SERVER}`;
/** The server's token is passed in this variable, since other users can read a program's arguments. */
export const TOKEN_VARIABLE = 'DOGGED_MCP_TOKEN';
/** A call stays open while its command runs. A session that waits for long is stopped well before this. */
export const CALL_TIMEOUT_S = 86_400;
/** No result of ours is this large, so the agent cuts none. */
export const LARGEST_RESULT = { characters: 400_000, tokens: 200_000 };

export type Variables = Record<string, string | undefined>;

export interface Picture {
  path: string;
  type: string;
}

/** Text with its images. It is a prompt, or a call's result. */
export interface Content {
  text: string;
  pictures: Picture[];
}

/** All that one run of the program is started with. */
export interface Launch {
  endpoint: AgentEndpoint;
  /** The program runs in this folder, which is empty. */
  cwd: string;
  systemFile: string;
  server: { url: string; token: string };
  prompt: Content;
  /** The run goes on with this session. */
  resumes?: string;
  /** The session will not be resumed, so the program need not store it. */
  isBrief: boolean;
}

export interface Invocation {
  args: string[];
  env: Variables;
  input: string;
}

/** One reply of the agent's model. `calls` are those to our tools, under our names. */
export interface Spoken {
  text: string;
  calls: ToolCall[];
  usage: Usage;
  model: string;
}

export interface Listener {
  started(session: string): void;
  /** Takes a piece of the reply in hand, for the live view. */
  wrote(kind: 'text' | 'reasoning', piece: string): void;
  replied(spoken: Spoken): void;
  warn(warning: string): void;
  /** The agent offers these tools of its own, or has used them. */
  foundTools(names: string[]): void;
  /** The run is over, or must not go on. */
  ended(ending: Ending): void;
}

/** `message` is in the program's own words. */
export type Ending = { answer: string } | { failure: FailureClass; message: string };

export interface Reader {
  /** Takes a line of the program's output. */
  read(event: Fields): void;
  /** Reads what the program tells in other ways. It is called often while a reply is awaited. */
  poll?(): void;
}

export type Login = { billing: 'plan' | 'key'; words: string };

export interface Program {
  title: string;
  /** This variable gives the program's path, where PATH should not be searched. */
  pathVariable: string;
  npmPackage: string;
  /** No earlier version has been tried. */
  oldestVersion: string;
  loginCommand: string;
  loginStatusArgs: string[];
  /** Reads the output of the status command, which is run with no key. Gives nothing if it is not understood. */
  readLogin(output: { stdout: string; stderr: string; exitCode?: number }): Login | 'none' | undefined;
  /** The first of these that is set has the key, which is used only where there is no login. */
  keyVariables: string[];
  /** These hold a login itself, so they are never stored or passed on. */
  loginVariables: string[];
  /** The program gets the person's variables that match this. */
  ownVariables: RegExp;
  /** This variable names another endpoint for the program. Without it, the program has no such setting of ours. */
  urlVariable?: string;
  /** Until the program has named its model, prices are those of this one. */
  usualModel: string;
  /** A request to our server has the id of the model's call under this name, in `_meta`. */
  callIdField: string;
  invocation(launch: Launch): Invocation;
  reader(launch: Launch, listener: Listener): Reader;
  /** Lists the tools of its own that could act, for a program whose output does not. No model is called. */
  ownTools?(launch: Launch, signal: AbortSignal): Promise<string[]>;
}
