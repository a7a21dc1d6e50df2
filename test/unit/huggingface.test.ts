import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { resolveEndpoint } from '../../src/config/endpoint.js';
import { DEFAULT_LOCAL_MODEL, hubNameIn } from '../../src/config/local-model.js';
import { chooseFiles, fromHub } from '../../src/model/local/huggingface.js';

const WEIGHTS = randomBytes(200_000);
const NAME = { repository: 'maker/tiny-GGUF', choice: undefined };

async function huggingFace() {
  const cache = fs.mkdtempSync(join(tmpdir(), 'dogged-hub-'));
  const state = { asked: [], progress: [], sends: WEIGHTS, cutAt: 0, ranges: true };
  const oid = createHash('sha256').update(WEIGHTS).digest('hex');
  const server = createServer(({ url, headers }, response) => {
    state.asked.push({ url, range: headers.range, token: headers.authorization });
    if (url.startsWith('/api/models/maker/tiny-GGUF/tree/main'))
      return response.end(
        JSON.stringify([{ path: 'README.md' }, { path: 'tiny-Q8_0.gguf', size: WEIGHTS.length, lfs: { oid } }]),
      );
    if (url !== '/maker/tiny-GGUF/resolve/main/tiny-Q8_0.gguf') return response.writeHead(401).end();
    const from = state.ranges ? Number(/\d+/.exec(headers.range ?? '0')[0]) : 0;
    response.writeHead(from ? 206 : 200, { 'content-length': WEIGHTS.length - from });
    if (!state.cutAt) return response.end(state.sends.subarray(from));
    response.write(WEIGHTS.subarray(0, state.cutAt));
    const partial = join(cache, 'models/maker--tiny-GGUF/tiny-Q8_0.gguf.part');
    const watch = setInterval(
      () => fs.statSync(partial, { throwIfNoEntry: false })?.size === state.cutAt && response.destroy(),
      5,
    );
    return response.on('close', () => clearInterval(watch));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    fs.rmSync(cache, { recursive: true });
  });
  const env = { HF_ENDPOINT: `http://127.0.0.1:${server.address().port}/`, HF_TOKEN: 'dummy' };
  return { state, get: (name = NAME) => fromHub(name, { cache, env, progress: (line) => state.progress.push(line) }) };
}

test('a model is downloaded once, with progress, though two ask at once', async () => {
  const { state, get } = await huggingFace();
  const [path, same] = await Promise.all([get(), get()]);
  expect([basename(path), same, await get()]).toEqual(['tiny-Q8_0.gguf', path, path]);
  expect(fs.readFileSync(path).equals(WEIGHTS)).toBe(true);
  expect(state.asked.map(({ token }) => token)).toEqual(['Bearer dummy', 'Bearer dummy']);
  expect(state.progress.join('\n')).toMatch(/Downloading tiny-Q8_0.gguf.*0.2 of 0.2 MB/s);
});

test.each([true, false])('a download that was cut is finished (the server takes ranges: %s)', async (ranges) => {
  const { state, get } = await huggingFace();
  state.cutAt = 70_000;
  await expect(get()).rejects.toThrow(/what has arrived is kept/);
  Object.assign(state, { cutAt: 0, ranges });
  expect(fs.readFileSync(await get()).equals(WEIGHTS)).toBe(true);
  expect(state.asked.at(-1).range).toBe('bytes=69999-');
});

test('a damaged download is not kept, and an unknown name is explained', async () => {
  const { state, get } = await huggingFace();
  state.sends = randomBytes(WEIGHTS.length);
  await expect(get()).rejects.toThrow(/does not match its published checksum/);
  state.sends = WEIGHTS;
  expect(fs.readFileSync(await get()).equals(WEIGHTS)).toBe(true);
  await expect(get({ repository: 'maker/other', choice: undefined })).rejects.toThrow(/Check its name.*HF_TOKEN/);
});

const LISTING = [
  'mmproj-Q4_K_M.gguf',
  'm-IQ4_0.gguf',
  'm-Q8_0.gguf',
  'm.q4_k_m.gguf',
  'F16/m-F16-00002-of-00002.gguf',
  'F16/m-F16-00001-of-00002.gguf',
  'm-BF16.gguf',
].map((path) => ({ path, size: 1 }));

test.each([
  ['a/b', ['m.q4_k_m.gguf']],
  ['hf.co/a/b:q8_0', ['m-Q8_0.gguf']],
  ['hf:a/b:m-Q8_0.gguf', ['m-Q8_0.gguf']],
  ['https://huggingface.co/a/b/resolve/main/m-Q8_0.gguf?download=true', ['m-Q8_0.gguf']],
  ['a/b:F16', ['F16/m-F16-00001-of-00002.gguf', 'F16/m-F16-00002-of-00002.gguf']],
])('%s names %j', (local, paths) => {
  const name = hubNameIn(resolveEndpoint({ local }, {}, {}).local.source);
  expect(chooseFiles(LISTING, name).map(({ path }) => path)).toEqual(paths);
});

test('a choice that the repository lacks is answered with what it has', () => {
  expect(() => chooseFiles(LISTING, hubNameIn('a/b:Q4_0'))).toThrow(/has no Q4_0. It has: .*m-Q8_0.gguf/);
  expect(() => chooseFiles([{ path: 'model.safetensors', size: 1 }], NAME)).toThrow(/has no GGUF file/);
});

test("a local model gets none of the hosted endpoint's settings, and yields to a flag or a variable", () => {
  const config = { local: true, api_key: 'dummy', headers: { 'x-team': 'a' } };
  const local = resolveEndpoint({}, { OPENAI_API_KEY: 'dummy' }, config);
  expect(local.model).toBe(DEFAULT_LOCAL_MODEL);
  expect(JSON.stringify(local)).not.toMatch(/dummy|x-team/);
  expect(resolveEndpoint({}, { MODEL_ID: 'hosted' }, config).local).toBeUndefined();
  expect(resolveEndpoint({}, { MODEL_ID: 'hosted' }, {}, local)).toEqual(local);
  expect(resolveEndpoint({ model: 'hosted' }, {}, config, local).baseUrl).toBe('https://api.openai.com/v1');
});
