/**
 * Gives the next reply to a conversation, from an agent's session. If the program is waiting for just these results, it
 * is handed them. If not, its session is resumed with what it has not seen. Failing that, a new one gets everything.
 */
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readRecord, replaceFile } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import type { AgentEndpoint, Image, Message } from '../../protocol/conversation.js';
import { NO_USAGE } from '../../protocol/usage.js';
import { imagesIn, imagesToDrop } from '../images.js';
import { Meter } from '../meter.js';
import type { Answer, Unanswered } from '../types.js';
import { worded } from './failures.js';
import { type Conversation, digestOf, newsFor, promptOf, type Seen } from './handover.js';
import { AGENTS } from './index.js';
import { type Content, type Listener, NAMESPACE, type Picture } from './program.js';
import { Run, type Step } from './run.js';
import { Tally } from './tally.js';

const VERSION = 1;
/** Each resume adds its prompt to the session, even if it gets no reply. After this many, a new session is smaller. */
const MOST_RESUMES = 3;

const ABOUT_TOOLS = `The tools that are named above are those of ${NAMESPACE}. Use no other, since no other works. The program that runs you has an empty folder of its own, which is not the workspace: ignore what it says of its working directory, of git and of permissions.`;

export interface Asked extends Conversation {
  endpoint: AgentEndpoint;
  promptTokens: number;
  /** This folder has the conversation's images. */
  images: string;
  isBrief: boolean;
}

/** `model` is the one that the program says it used. */
export type Outcome = (Answer | Unanswered) & { model?: string; warnings: string[] };

/** This is all that is stored. The conversation itself is in the journal, and in the agent's own log. */
interface Stored extends Seen {
  version: number;
  agent: string;
  id: string;
  resumes: number;
  /** A program writes its log late, so one that was killed may have lost turns there. Its session is never resumed. */
  isLogWhole: boolean;
}

function picturesOf(images: Image[], folder: string): Picture[] {
  return images.map(({ file, type }) => ({ path: join(folder, file), type })).filter(({ path }) => existsSync(path));
}

/** A session that is missing or damaged fails at its start, or is refused by the provider. */
function isUnusable(step: Step, run: Run): boolean {
  if (!('failure' in step)) return false;
  const { failure } = step;
  return failure.kind === 'final' ? failure.reason === 'bad_request' : failure.kind === 'garbled' && !run.model;
}

export class Session {
  /** This takes the pieces of the reply in hand. */
  wrote: Listener['wrote'] = () => {};
  private run: Run | undefined;
  private endpoint: AgentEndpoint | undefined;
  private latest: { digest: string; outcome: Promise<Outcome> } | undefined;
  private isThinking = false;
  private readonly tally = new Tally();
  private readonly warnings = new Set<string>();

  constructor(private readonly folder: string) {}

  get isBusy(): boolean {
    return this.isThinking;
  }

  /** A worker that died before it journaled a reply asks again, and gets the same one. */
  reply(asked: Asked): Promise<Outcome> {
    const digest = digestOf(asked);
    if (this.latest?.digest === digest) return this.latest.outcome;
    const earlier = this.isThinking ? Promise.all([this.run?.stop(), this.latest?.outcome]) : undefined;
    const outcome: Promise<Outcome> = Promise.resolve(earlier)
      .then(() => this.think(asked, digest))
      .finally(() => {
        this.isThinking = this.latest?.outcome !== outcome;
      });
    this.isThinking = true;
    this.latest = { digest, outcome };
    return outcome;
  }

  async stop(): Promise<void> {
    const { run } = this;
    await run?.stop();
    const stored = this.stored();
    if (run?.hasLeftWholeLog && stored && stored.id === run.session) this.store({ ...stored, isLogWhole: true });
  }

  private async think(asked: Asked, digest: string): Promise<Outcome> {
    const { endpoint, promptTokens, messages } = asked;
    const step = await this.step(asked);
    const about = { model: this.run?.model, warnings: [...this.warnings] };
    if ('failure' in step) {
      const usage = this.tally.hasReports ? this.tally.bill(NO_USAGE).usage : undefined;
      return { ...about, usage, failure: worded(step.failure, step.message, AGENTS[endpoint.agent.name], endpoint) };
    }
    const source = randomHex(4);
    const reply = 'answer' in step ? { text: step.answer, calls: [], source } : { ...step, source };
    const id = this.run?.session ?? '';
    this.store({
      version: VERSION,
      agent: endpoint.agent.name,
      id,
      count: messages.length,
      digest,
      source,
      resumes: 0,
      isLogWhole: this.run?.hasLeftWholeLog ?? false,
    });
    return { ...about, reply, ...this.tally.bill(new Meter().bill(promptTokens, reply).usage) };
  }

  private async step(asked: Asked): Promise<Step> {
    const stored = this.stored();
    const isOurs = stored?.version === VERSION && stored.agent === asked.endpoint.agent.name;
    const news = isOurs ? newsFor(stored, asked) : undefined;
    const [own, ...later] = news ?? [];
    // A message is never put into a result, where a command could forge one. The session is resumed with it instead.
    const hasOnlyResults = own?.role === 'assistant' && later.length === 0;
    if (hasOnlyResults && this.run?.isWaiting && isDeepStrictEqual(asked.endpoint, this.endpoint)) {
      const resultAt = (index: number): Content => ({
        text: own.results[index] || '(no output)',
        pictures: picturesOf(own.images?.[index] ?? [], asked.images),
      });
      this.run.give(own.reply.calls.map(({ id }, index) => [id, resultAt(index)]));
      return this.run.next();
    }
    await this.stop();
    if (stored?.id && news && stored.resumes < MOST_RESUMES && this.stored()?.isLogWhole) {
      this.store({ ...stored, resumes: stored.resumes + 1, isLogWhole: false });
      const run = await this.start(asked, news, stored.id);
      const step = await run.next();
      if (!isUnusable(step, run)) return step;
    }
    return (await this.start(asked, asked.messages)).next();
  }

  private async start(asked: Asked, messages: Message[], resumes?: string): Promise<Run> {
    const { endpoint, system, tools, isBrief } = asked;
    await this.run?.stop();
    // Claude Code sends any file of its own folder that a prompt names, so that folder holds nothing.
    const cwd = join(this.folder, 'empty');
    const systemFile = join(this.folder, 'system.md');
    mkdirSync(cwd, { recursive: true });
    writeFileSync(systemFile, tools.length > 0 ? `${system}\n\n${ABOUT_TOOLS}` : system, { mode: 0o600 });
    const dropped = imagesToDrop(messages);
    const images = messages.flatMap(imagesIn).filter((image) => !dropped.has(image));
    const prompt = {
      text: promptOf(messages, resumes !== undefined, randomHex(4)),
      pictures: picturesOf(images, asked.images),
    };
    this.endpoint = endpoint;
    this.run = new Run(AGENTS[endpoint.agent.name], { endpoint, cwd, systemFile, prompt, resumes, isBrief }, tools, {
      tally: this.tally,
      wrote: (kind, piece) => this.wrote(kind, piece),
      warn: (warning) => this.warnings.add(warning),
    });
    return this.run;
  }

  private stored(): Stored | undefined {
    return readRecord<Stored>(join(this.folder, 'session.json'));
  }

  private store(stored: Stored): void {
    replaceFile(join(this.folder, 'session.json'), JSON.stringify(stored));
  }
}
