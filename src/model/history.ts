/**
 * Translates our conversation into a wire's items. A message's items depend only on what precedes it, so each request
 * extends the last one and hits the prompt cache. The items are kept, so that a turn translates only its new messages.
 */
import { createHash, type Hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Image, Message, Reply, ToolSpec } from '../protocol/conversation.js';
import { type Fields, isFields, parseJson, wellFormed } from '../text/json.js';
import { imagesIn, imagesToDrop } from './images.js';
import type { KnownQuirks } from './quirks.js';
import type { ModelRequest } from './types.js';
import type { Content, OutgoingMessage, Wire } from './wire/wire.js';

const PORTABLE_ID = /^[\w-]{1,40}$/;
const PLAIN_ID = /^[a-zA-Z0-9]{9}$/;

/** These settings, and the messages before it, decide how a message is translated. */
export interface TranslationSettings {
  /** This names the endpoint, the model and the API. */
  modelIdentity: string;
  system: string;
  tools: ToolSpec[];
  quirks: KnownQuirks;
}

/** A caller whose next request will extend this one keeps a `history`. */
export type RequestWithHistory = ModelRequest & { history?: History };

export class History {
  #translation: Translation | undefined;

  /** The returned translation is valid only until the next call, which may add to it. */
  extendTo(
    { messages, readImage }: Pick<ModelRequest, 'messages' | 'readImage'>,
    wire: Wire,
    settings: TranslationSettings,
  ): Translation {
    const droppedImages = imagesToDrop(messages);
    const last = this.#translation;
    const isUnchanged = (sent: Message, at: number): boolean =>
      sent === messages[at] || isDeepStrictEqual(sent, messages[at]);
    const canExtend =
      last?.droppedImages.size === droppedImages.size &&
      isDeepStrictEqual(settings, last.settings) &&
      last.messages.every(isUnchanged);
    const translation = canExtend ? last : new Translation(wire, settings, droppedImages);
    // If `add` throws, the translation is half made. It is forgotten until the loop ends, so no later request extends
    // it.
    this.#translation = undefined;
    for (const message of messages.slice(translation.messages.length)) translation.add(message, readImage);
    this.#translation = translation;
    return translation;
  }
}

class Translation {
  readonly messages: Message[] = [];
  readonly items: Fields[] = [];
  /** This has the index in `items` of each message's last item. */
  readonly ends: number[] = [];
  reasoning = false;
  newestImages: string[] = [];
  readonly #usedIds = new Set<string>();
  readonly #hash: Hash;

  constructor(
    private readonly wire: Wire,
    readonly settings: TranslationSettings,
    /** These images are left out, because one request cannot carry them all. */
    readonly droppedImages: Set<Image>,
  ) {
    const { modelIdentity, system, tools, quirks } = settings;
    this.#hash = createHash('sha256').update(modelIdentity);
    if (quirks.staleReasoning) this.#hash.update(`\n${quirks.staleReasoning}`);
    if (quirks.boundReasoning) this.#hash.update(JSON.stringify([system, tools]));
  }

  /**
   * A reply that is made at this point gets this `source`. Its reasoning is sent back only while the hash at its place
   * is still the same. If the model binds reasoning to all that came before it, all of that is in the hash.
   */
  get source(): string {
    return this.#hash.copy().digest('hex').slice(0, 8);
  }

  add(message: Message, readImage: ModelRequest['readImage']): void {
    const { quirks } = this.settings;
    const shown: string[] = [];
    const content = (text: string, placeholder: string, images: Image[] = []): Content => {
      // Several providers refuse blank content.
      const lines = [/\S/.test(text) ? text : placeholder];
      const encoded = images.flatMap((image) => {
        const why = this.#whyHidden(image);
        const base64 = why ? undefined : readImage?.(image);
        if (base64) shown.push(image.file);
        else lines.push(`[The image ${image.name} is not shown: ${why ?? 'its file is gone'}.]`);
        return base64 ? [{ type: image.type, base64 }] : [];
      });
      return { text: lines.join('\n'), images: encoded };
    };

    let outgoing: OutgoingMessage;
    if (message.role === 'user') outgoing = { role: 'user', ...content(message.text, '(empty)', imagesIn(message)) };
    else {
      const own = message.reply.source === this.source;
      const reply = this.#sendable(message.reply, own);
      const results = reply.calls.map(({ id, name }, at) => ({
        id,
        name,
        ...content(message.results[at] ?? '(no result)', '(no output)', message.images?.[at]),
      }));
      outgoing = { role: 'assistant', reply, own, results };
      this.reasoning ||= own && [reply, ...reply.calls].some(({ extra }) => extra);
    }
    const items = wellFormed(this.wire.translate(outgoing, quirks)) as Fields[];
    if (quirks.boundReasoning) this.#hash.update(JSON.stringify(items));
    if (shown.length > 0) this.newestImages = shown;
    this.items.push(...items);
    this.ends.push(this.items.length - 1);
    this.messages.push(message);
  }

  #whyHidden(image: Image): string | undefined {
    const { quirks } = this.settings;
    if (quirks.noVision) return 'this model cannot see images';
    if (quirks[`dropImage:${image.file}`]) return 'the provider refused it';
    return this.droppedImages.has(image) ? 'it made room for later ones' : undefined;
  }

  #sendable(reply: Reply, own: boolean): Reply {
    const calls = reply.calls.map((call) => ({
      ...call,
      id: this.#claimId(call.id, own),
      // A model may invent a name that its own provider then refuses in history.
      name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
      arguments: sendableArguments(call.arguments),
    }));
    return { ...reply, calls };
  }

  /**
   * Returns a unique id for a call. An endpoint gets its own ids back whatever their shape, since some encode data in
   * them.
   */
  #claimId(id: string, own: boolean): string {
    const used = this.#usedIds;
    const acceptable = this.settings.quirks.plainIds ? PLAIN_ID.test(id) : own || PORTABLE_ID.test(id);
    let claimed = acceptable ? id : '';
    for (let n = used.size; claimed === '' || used.has(claimed); n++)
      claimed = `call${n.toString(36).padStart(5, '0')}`;
    used.add(claimed);
    return claimed;
  }
}

/** Servers parse the arguments of past calls, and one bad call would fail every later request. */
function sendableArguments(text: string): string {
  const value = parseJson(text);
  if (!isFields(value)) return '{}';
  return /\\ud[89a-f]/i.test(text) ? JSON.stringify(wellFormed(value)) : text;
}
