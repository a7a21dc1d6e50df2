/** Gets what a local model needs before its task starts: llama.cpp's server and the model's file. */
import { closeSync, openSync, statSync } from 'node:fs';
import { hubNameIn } from '../../config/local-model.js';
import { cacheFolder } from '../../config/paths.js';
import { ensureProgram } from '../../engine/install/programs.js';
import type { InstallContext } from '../../engine/install/step.js';
import { readRange } from '../../os/files.js';
import type { LocalModel } from '../../protocol/conversation.js';
import { UsageError } from '../../protocol/errors.js';

function isGguf(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const fd = openSync(path, 'r');
  try {
    return readRange(fd, 0, 4).toString('latin1') === 'GGUF';
  } finally {
    closeSync(fd);
  }
}

export async function provided(local: LocalModel, given: Omit<InstallContext, 'cache'>): Promise<LocalModel> {
  const context = { ...given, cache: cacheFolder(given.env) };
  const name = hubNameIn(local.source);
  const file = name ? await (await import('./huggingface.js')).fromHub(name, context) : local.source;
  if (!isGguf(file)) throw new UsageError(`${file} is not a GGUF file, which is what llama.cpp runs.`);
  const program = await ensureProgram('llama-server', { ...context, configured: given.env.DOGGED_LLAMA_BIN });
  return { ...local, file, program };
}
