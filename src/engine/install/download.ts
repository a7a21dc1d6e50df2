import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { type Dispatcher, fetch } from 'undici';
import { dispatcherFor } from '../../os/connections.js';
import { DoggedError, messageOf, rootCause } from '../../protocol/errors.js';
import { proxyFor, routeIn } from '../../protocol/route.js';

export interface DownloadOptions {
  /** The proxy and the certificates are read from this. */
  env: NodeJS.ProcessEnv;
  progress?: ((line: string) => void) | undefined;
  /**
   * How long the server may stay silent. There is no limit on the total time, so that a slow connection still finishes.
   */
  silenceMs?: number;
  signal?: AbortSignal;
  /** A redirect to another origin does not get `authorization`. */
  headers?: Record<string, string>;
  /** Continue from what the file already holds, and keep what has arrived if the download fails. */
  resume?: boolean;
}

const MB = 1_000_000;

/** Saves a URL as a file and returns its checksum. A failure leaves no file, but a kill may leave part of one. */
export async function download(url: string, file: string, options: DownloadOptions): Promise<{ sha256: string }> {
  const { env, progress, silenceMs = 60_000, signal, headers, resume } = options;
  const silent = new AbortController();
  const timer = setTimeout(() => silent.abort(new Error(`no data for ${silenceMs / 1000} s`)), silenceMs);
  let dispatcher: Dispatcher | undefined;
  try {
    const { proxy, tls } = routeIn(env);
    dispatcher = dispatcherFor(new URL(url), proxyFor(new URL(url), proxy ?? {}), tls);
    // The last byte is asked for again, so that the range is valid even if the file is already complete.
    const resumeFrom = resume ? Math.max(0, (statSync(file, { throwIfNoEntry: false })?.size ?? 0) - 1) : 0;
    // With `identity`, a server cannot label a .gz file as compressed in transit, which would have it unpacked here.
    const response = await fetch(url, {
      dispatcher,
      signal: signal ? AbortSignal.any([signal, silent.signal]) : silent.signal,
      headers: { ...headers, 'accept-encoding': 'identity', ...(resumeFrom > 0 && { range: `bytes=${resumeFrom}-` }) },
    });
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);

    const start = response.status === 206 ? resumeFrom : 0;
    const hash = createHash('sha256');
    for await (const chunk of start > 0 ? createReadStream(file, { end: start - 1 }) : []) {
      timer.refresh();
      hash.update(chunk);
    }
    const length = Number(response.headers.get('content-length'));
    const count = meter(start, length && start + length, progress);
    await pipeline(
      response.body,
      async function* (chunks: AsyncIterable<Uint8Array>) {
        for await (const chunk of chunks) {
          timer.refresh();
          hash.update(chunk);
          count(chunk.length);
          yield chunk;
        }
      },
      createWriteStream(file, { flush: true, start, flags: start > 0 ? 'r+' : 'w' }),
    );
    return { sha256: hash.digest('hex') };
  } catch (error) {
    if (!resume) await rm(file, { force: true });
    throw new DoggedError(withoutLogins(`could not download ${url} (${messageOf(rootCause(error))})`), {
      cause: error,
    });
  } finally {
    clearTimeout(timer);
    await dispatcher?.destroy();
  }
}

/**
 * Reports progress at each tenth of the whole, and at least every 100 MB.
 * If the size is unknown, it reports every 10 MB.
 */
function meter(start: number, total: number, progress: DownloadOptions['progress']): (bytes: number) => void {
  const stride = total ? Math.min(total / 10, 100 * MB) : 10 * MB;
  const inMb = (bytes: number) => (bytes / MB).toFixed(1);
  let done = start;
  return (bytes) => {
    const before = Math.floor(done / stride);
    done += bytes;
    if (Math.floor(done / stride) > before) progress?.(`  ${inMb(done)}${total ? ` of ${inMb(total)}` : ''} MB`);
  };
}

function withoutLogins(text: string): string {
  return text.replace(/\/\/[^/\s]*@/g, '//');
}
