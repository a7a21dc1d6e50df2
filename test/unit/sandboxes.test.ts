/** Seatbelt has never been run: these tests cover the profile that it is given, and what is made of its answers. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { withoutLogins } from '../../src/config/logins.js';
import { bubblewrap } from '../../src/exec/sandbox/bubblewrap.js';
import { each, inOrder } from '../../src/exec/sandbox/rules.js';
import { seatbelt, seatbeltArguments } from '../../src/exec/sandbox/seatbelt.js';

test("Seatbelt's profile", async () => {
  const workspace = '/Users/me/a") (allow default) ("b';
  const rules = inOrder([
    ...each(['/private/tmp', workspace], 'write'),
    ...each(['/Users/me', `${workspace}/.git/hooks`], 'read'),
    ...each(['/Users/me/.ssh'], 'hidden'),
  ]);
  const [online, proxied] = (['open', 'proxy'] as const).map((network) =>
    seatbeltArguments({
      rules,
      sockets: [workspace],
      network,
      closedPorts: network === 'open' ? [] : [5432],
      pipes: '/private/tmp/pipes',
    }),
  );
  expect(online[1]).not.toContain('allow default');
  await expect(`${online.join('\n')}\n\n${proxied[1]}\n`).toMatchFileSnapshot('../fixtures/seatbelt.txt');
});

test.each([
  ['confines nothing', 'true', /write outside/],
  ['hides nothing', 'case "$last" in */outside) exit 1; esac', /hidden file/],
  ['refuses everything', 'echo "sandbox_apply: Operation not permitted" >&2; exit 1', /sandbox_apply/],
  ['keeps to the profile', 'case "$last" in */outside | */secret) exit 1; esac', /^proved$/],
])('the proof of a scripted sandbox-exec that %s', async (_, script, expected) => {
  const folder = fs.mkdtempSync(join(tmpdir(), 'dogged-seatbelt-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(join(folder, 'fake'), `#!/bin/sh\nfor last; do :; done\n${script}\n`, { mode: 0o755 });
  expect(await seatbelt.prove(join(folder, 'fake')).then(() => 'proved', String)).toMatch(expected);
});

test("AppArmor's refusal gets a profile for that one program", () => {
  expect(bubblewrap.cure?.('bwrap: setting up uid map: Permission denied', '/home/me/bin/bwrap')).toContain(
    `echo 'abi <abi/4.0>, profile dogged-bwrap "/home/me/bin/bwrap" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/dogged-bwrap && sudo apparmor_parser -r /etc/apparmor.d/dogged-bwrap`,
  );
});

test.each([
  ['registry=https://r.test/\n//r.test/:_authToken=S', 'registry=https://r.test/\n//r.test/:_authToken='],
  [`//r.test/:_authToken=\${GIVEN}\n_auth=\${OTHER}`, `//r.test/:_authToken=\${GIVEN}\n_auth=`],
  ['npmAuthToken: "S"\nnodeLinker: pnp', 'npmAuthToken: ""\nnodeLinker: pnp'],
  [
    '[registries.a]\nindex = "sparse+https://u:S@r.test/"\ntoken = "S"',
    '[registries.a]\nindex = "sparse+https://r.test/"\ntoken = ""',
  ],
  ['GOPROXY=https://u:S@r.test,direct', 'GOPROXY=https://r.test,direct'],
  ['nexusPassword=S\\\n  S\norg.gradle.caching=true', 'nexusPassword=\norg.gradle.caching=true'],
  ["credentials { username 'me'; password 'S' }", "credentials { username 'me'; password '' }"],
  ['<s><id>a</id><password>\nS\n</password></s>', '<s><id>a</id><password></password></s>'],
  [
    '[http]\n\textraheader = Authorization: Basic S\n[user]\n\tname = Pat',
    '[http]\n\textraheader = \n[user]\n\tname = Pat',
  ],
])('logins are taken out of %j', (text, expected) => {
  expect(withoutLogins(text, ['GIVEN'])).toBe(expected);
});
