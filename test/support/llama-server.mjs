#!/usr/bin/env node
// A scripted stand-in for llama.cpp's server. Its "model" is a file that names a scripted model and a window.
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';

const flag = (name) => process.argv[process.argv.lastIndexOf(name) + 1];
const { url, window } = JSON.parse(readFileSync(flag('--model'), 'utf8').slice('GGUF'.length));
if (!url) {
  console.error('loading\nllama_model_load: error loading model: unknown model architecture\nexiting');
  process.exit(1);
}

let loading = true;
createServer((incoming, response) => {
  const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
  if (incoming.headers.authorization !== `Bearer ${process.env.LLAMA_API_KEY}`)
    answer(401, { error: 'Invalid API Key' });
  else if (loading) answer(503, { error: { message: 'Loading model' } });
  else if (incoming.url === '/props')
    answer(200, { default_generation_settings: { n_ctx: Math.min(window, flag('--ctx-size')) } });
  else {
    const onward = request(`${url}/chat/completions`, { method: 'POST' }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward);
  }
  loading = false;
}).listen(flag('--port'), flag('--host'));
