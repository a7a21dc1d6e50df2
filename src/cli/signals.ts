import { EXIT } from './output.js';

/** Returns a signal that the first Ctrl-C or SIGTERM aborts. A second one ends this process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let first = 0;
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      first ||= Date.now();
      // A quick repeat is ignored, since npm passes on a Ctrl-C that the terminal has already sent us.
      if (Date.now() - first > 300) process.exit(EXIT.cancelled);
      controller.abort(name);
    });
  }
  return controller.signal;
}
