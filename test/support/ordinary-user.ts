/** Root runs a machine's programs as an ordinary user, with copies of those that it could not reach. An ordinary user stays one. */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import { type Machine, ROOT } from './machine.js';

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const AS_NOBODY = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];

/** The same folder or file, at a path that any user can reach. */
export async function reachable(machine: Machine, path: string, name = basename(path)) {
  const real = fs.realpathSync(path);
  if (!isRoot || !(await execa(AS_NOBODY[0], [...AS_NOBODY.slice(1), 'test', '-r', real], { reject: false })).failed)
    return real;
  const copy = join(machine.folder, 'copy', name);
  fs.mkdirSync(dirname(copy), { recursive: true });
  await execa('sh', ['-c', 'cp -al "$0" "$1" || cp -a "$0" "$1"', real, copy]);
  return copy;
}

/** A program that needs the rest of its prefix. */
export async function reachableProgram(machine: Machine, program: string) {
  const prefix = await reachable(machine, join(program, '../..'), `${basename(program)}-prefix`);
  return join(prefix, 'bin', basename(program));
}

export async function becomeOrdinary(machine: Machine) {
  const { env, folder } = machine;
  const node = await reachableProgram(machine, process.execPath);
  const copy = isRoot ? join(folder, 'copy') : ROOT;
  if (isRoot) {
    fs.mkdirSync(copy, { recursive: true });
    for (const name of ['dist', 'node_modules', 'package.json'])
      await execa('sh', [
        '-c',
        'cp -al "$0" "$1" || cp -a "$0" "$1"',
        fs.realpathSync(join(ROOT, name)),
        join(copy, name),
      ]);
    fs.chownSync(folder, NOBODY, NOBODY);
    Object.assign(env, {
      DOGGED_TEMPORAL_BIN: await reachable(machine, env.DOGGED_TEMPORAL_BIN as string),
      DOGGED_BWRAP_BIN: await reachableProgram(machine, fs.realpathSync(env.DOGGED_BWRAP_BIN as string)),
      PATH: `${dirname(node)}:/usr/local/bin:/usr/bin:/bin`,
      PYENV_ROOT: undefined,
    });
  }
  const user = {
    uid: isRoot ? NOBODY : process.getuid?.(),
    /** What the test has written becomes theirs. */
    take: async (...paths: string[]) => isRoot && execa('chown', ['-R', `${NOBODY}:${NOBODY}`, ...paths]),
    sh(script: string, cwd: string) {
      const [program, ...args] = [...(isRoot ? AS_NOBODY : []), 'bash', '-ec', script];
      return execa(program, args, { cwd, env, extendEnv: false, stdin: 'ignore' });
    },
  };
  await user.take(...fs.readdirSync(folder).flatMap((name) => (name === 'copy' ? [] : join(folder, name))));
  machine.argv = [...(isRoot ? AS_NOBODY : []), node, join(copy, 'dist/cli/main.js')];
  return user;
}
