import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { download } from '../../src/engine/install/download.js';
import { type InstallContext, runStep } from '../../src/engine/install/step.js';
import { DoggedError, messageOf } from '../../src/protocol/errors.js';

const SOURCE = 'https://huggingface.co/HuggingFaceTB/SmolLM3-3B/resolve/main';
const FILES = ['config.json', 'tokenizer.json', 'model-00001-of-00002.safetensors', 'model-00002-of-00002.safetensors'];
const CONVERTER = fileURLToPath(new URL('convert.py', import.meta.url));
const STEP_TIMEOUT_MS = 30 * 60_000;

/** The path of SmolLM3-3B (Apache 2.0) as GGUF, made on first use from its publisher's weights. */
export async function ensureWeights(context: InstallContext): Promise<string> {
  const gguf = join(context.cache, 'models', 'SmolLM3-3B-Q8_0.gguf');
  if (existsSync(gguf)) return gguf;

  // This outlasts a failure, so that the next try keeps the files that arrived whole.
  const work = `${gguf}.work`;
  try {
    await mkdir(work, { recursive: true });
    const python = await preparePython(work, context);
    await fetchFiles(work, context);
    context.progress?.(`Converting to ${gguf}`);
    const converted = join(work, 'converted.gguf');
    await runStep(python, [CONVERTER, work, converted], context.env, STEP_TIMEOUT_MS);
    await rename(converted, gguf);
  } catch (error) {
    throw new DoggedError(
      `Could not prepare the model: ${messageOf(error)}\n` +
        'It takes python3 with venv, and 10 GB of disk. Try again, or set DOGGED_LIVE_MODEL to a model that can call tools.',
    );
  }
  await rm(work, { recursive: true });
  return gguf;
}

async function preparePython(work: string, { env, progress }: InstallContext): Promise<string> {
  progress?.('Setting up Python for the conversion');
  const python = join(work, 'venv', 'bin', 'python');
  await runStep('python3', ['-m', 'venv', join(work, 'venv')], env, STEP_TIMEOUT_MS);
  await runStep(python, ['-m', 'pip', 'install', '--only-binary=:all:', 'gguf>=0.18,<1'], env, STEP_TIMEOUT_MS);
  return python;
}

async function fetchFiles(work: string, { env, progress }: InstallContext): Promise<void> {
  for (const name of FILES) {
    const file = join(work, name);
    if (existsSync(file)) continue;
    progress?.(`Downloading ${SOURCE}/${name}`);
    await download(`${SOURCE}/${name}`, `${file}.part`, { env, progress });
    await rename(`${file}.part`, file);
  }
}
