/** What a hosted Temporal has in front of it: mutual TLS, an API key, and no operator service. */
import { once } from 'node:events';
import fs from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { execa } from 'execa';

const CERTIFICATES = `key="-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
  openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=ca
  for name in server client; do
    openssl req -x509 $key -keyout $name.key -out $name.pem -subj /CN=$name -CA ca.pem -CAkey ca.key \\
      -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:temporal.test
  done`;

export async function startGateway(upstream: string, folder: string, apiKey: string) {
  await execa('sh', ['-ec', CERTIFICATES], { cwd: folder });
  const read = (name: string) => fs.readFileSync(join(folder, name), 'utf8');
  const behind = connect(`http://${upstream}`).on('error', () => {});
  const server = createSecureServer({
    key: read('server.key'),
    cert: read('server.pem'),
    ca: read('ca.pem'),
    requestCert: true,
  });
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const refusal =
      headers.authorization !== `Bearer ${apiKey}`
        ? [16, 'Unauthenticated']
        : headers[':path'].includes('OperatorService') && [7, 'PermissionDenied'];
    if (refusal) {
      const [status, message] = refusal;
      stream.respond(
        { 'content-type': 'application/grpc', 'grpc-status': status, 'grpc-message': message },
        { endStream: true },
      );
      return;
    }
    const onward = behind.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    onward.on('trailers', (given) => (trailers = given));
    onward.on('response', (given) => {
      if (stream.destroyed) return;
      const whole = 'grpc-status' in given;
      stream.respond(given, { endStream: whole, waitForTrailers: !whole });
      if (whole) onward.resume();
      else onward.pipe(stream);
    });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers)).on('close', () => onward.close(8));
    stream.pipe(onward);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    env: {
      TEMPORAL_ADDRESS: `127.0.0.1:${server.address().port}`,
      TEMPORAL_API_KEY: apiKey,
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(folder, 'ca.pem'),
      TEMPORAL_TLS_CLIENT_CERT_PATH: join(folder, 'client.pem'),
      TEMPORAL_TLS_CLIENT_KEY_DATA: read('client.key'),
    },
    close() {
      behind.destroy();
      server.close();
    },
  };
}
