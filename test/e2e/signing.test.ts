/** A person whose git signs every commit is told what to grant, and the grant is enough. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();
const COMMIT = bash('git commit -q --allow-empty -m Signed && git cat-file commit HEAD | grep -c ^gpgsig');

function homeThatSigns(settings: string) {
  const HOME = fs.mkdtempSync(join(machine.folder, 'signs-'));
  const user = '[commit]\n\tgpgsign = true\n[user]\n\tname = Pat\n\temail = pat@example.com\n';
  fs.writeFileSync(join(HOME, '.gitconfig'), user + settings);
  return HOME;
}

/** Gives what the commit says with no grant, and then with the one that its hint names. */
async function commitTwice(env: Record<string, string>) {
  const task = await machine.task([COMMIT, 'Denied.', COMMIT, 'Done.']);
  await execa('git', ['init', '-q', task.workspace]);
  await task.run([], { env });
  const denied = task.model.last.last;
  const flags = /dogged resume \S+ (.*)/.exec(denied)?.[1].split(' ') ?? [];
  await task.cli(['resume', task.id, ...flags], { env });
  await task.cli(['say', task.id, 'Again.', '--follow'], { env });
  return { flags, granted: task.model.last.last };
}

test.each(['id.pub', 'id'])('with the SSH key %s, the agent is enough', { tags: 'slow' }, async (name) => {
  const HOME = homeThatSigns(`\tsigningKey = ~/.ssh/${name}\n[gpg]\n\tformat = ssh\n`);
  const env = { HOME, SSH_AUTH_SOCK: join(HOME, 'agent') };
  const agent = execa('ssh-agent', ['-D', '-a', env.SSH_AUTH_SOCK], { reject: false });
  onTestFinished(() => void agent.kill());
  fs.mkdirSync(join(HOME, '.ssh'));
  await execa('ssh-keygen', ['-t', 'ed25519', '-N', '', '-f', join(HOME, '.ssh/id')]);
  await eventually(() => fs.existsSync(env.SSH_AUTH_SOCK));
  await execa('ssh-add', [join(HOME, '.ssh/id')], { env });
  expect(await commitTwice(env)).toEqual({ flags: ['--ssh-agent'], granted: '1\n[exit code 0]' });
});

test('with a GPG key, the keyring is named', { tags: 'slow' }, async () => {
  const env = { HOME: homeThatSigns('\tsigningkey = pat@example.com\n') };
  const inHome = { env: { ...env, PATH: process.env.PATH }, extendEnv: false };
  await execa('gpg', ['--batch', '--passphrase', '', '--quick-gen-key', 'pat@example.com', 'ed25519'], inHome);
  await execa('gpgconf', ['--kill', 'all'], inHome);
  expect(await commitTwice(env)).toEqual({
    flags: ['--allow-write', join(env.HOME, '.gnupg')],
    granted: expect.stringMatching(/^1\n\[exit code 0\]/),
  });
});
