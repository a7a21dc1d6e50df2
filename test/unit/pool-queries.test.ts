import { expect, test } from 'vitest';
import { ask } from '../../src/pools/queries.js';

function failingWith(code: number, details: string) {
  const cause = Object.assign(new Error(details), { code, details, metadata: {} });
  const query = () => Promise.reject(new Error('Failed to query Workflow', { cause }));
  return {
    cluster: { address: '127.0.0.1:1' },
    call: (request) => request(),
    client: { workflow: { getHandle: () => ({ query }) } },
  } as never;
}

test("only silence means that a pool's worker is down", async () => {
  expect(await ask(failingWith(4, 'Deadline exceeded'), 'owner', {})).toBeUndefined();
  expect(await ask(failingWith(1, 'Call cancelled'), 'owner', {})).toBeUndefined();
  expect(await ask(failingWith(9, 'no poller seen for task queue recently'), 'owner', {})).toBeUndefined();
  await expect(ask(failingWith(7, 'Request unauthorized.'), 'owner', {})).rejects.toThrow(
    /Cannot use Temporal.*unauthorized/,
  );
  await expect(ask(failingWith(14, 'ECONNREFUSED'), 'owner', {})).rejects.toThrow(/Cannot use Temporal.*ECONNREFUSED/);
});
