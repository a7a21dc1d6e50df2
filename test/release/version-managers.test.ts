/**
 * Toolchains that live in the home, as an ordinary user, in the default sandbox. pyenv and rustup are the machine's own, copied
 * into a new home, and their tests are skipped where it has none. nvm is in no registry, so a real Node and npm are laid out
 * as it does. It is a function of the person's shell, of which commands get only the variables.
 */
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { isExecutable, onPath } from '../../src/os/programs.js';
import { layOut } from '../support/lay-out.js';
import { fileMachine, withoutLayers } from '../support/machines.js';
import { becomeOrdinary } from '../support/ordinary-user.js';
import { bash } from '../support/scripted-model.js';
import { REGISTRY_VARIABLES } from './programs.js';
import { PROJECTS } from './projects.js';
import { sh } from './support.js';

const machine = fileMachine(REGISTRY_VARIABLES);
const has = (program: string) => onPath(program, process.env).some(isExecutable);
const said = async (script: string) => (await sh(script, '/')).stdout;
let user: Awaited<ReturnType<typeof becomeOrdinary>>;

beforeAll(async () => {
  user = await becomeOrdinary(machine);
});

interface Manager {
  isHere: boolean;
  project: (typeof PROJECTS)[keyof typeof PROJECTS];
  /** Prints the path of the program that really runs. */
  where: string;
  /** Fills the home, and gives the variables that the person's shell would set. `bin` goes first on PATH. */
  install(home: string): Promise<{ bin: string } & Record<string, string>>;
}

const MANAGERS: Record<string, Manager> = {
  nvm: {
    isHere: true,
    project: PROJECTS.npm,
    where: 'node -p process.execPath',
    async install(home) {
      const prefix = join(home, '.nvm/versions/node', process.version);
      const npm = join(await said('readlink -f "$(command -v npm)"'), '../..');
      layOut(prefix, { 'bin/npm': '-> ../lib/node_modules/npm/bin/npm-cli.js' });
      await sh(`mkdir -p lib/node_modules; cp ${process.execPath} bin/node; cp -r ${npm} lib/node_modules/npm`, prefix);
      await user.take(home);
      return { bin: join(prefix, 'bin'), NVM_DIR: join(home, '.nvm') };
    },
  },
  pyenv: {
    isHere: has('pyenv'),
    project: PROJECTS.pip,
    where: "python3 -c 'import os; print(os.__file__)'",
    async install(home) {
      const root = join(home, '.pyenv');
      const version = basename(await said('pyenv prefix'));
      const left = "--exclude=site-packages --exclude=test --exclude=__pycache__ --exclude='*.a'";
      const parts = `bin libexec pyenv.d versions/${version}/lib versions/${version}/bin/python*`;
      layOut(root, { version });
      await sh(`cd "$(pyenv root)"; tar c ${left} ${parts} | tar x -C ${root}`, '/');
      await user.take(home);
      await user.sh(`PYENV_ROOT=${root} ${root}/bin/pyenv rehash`, home);
      // This Python was built for another folder, and looks for its library there.
      const LD_LIBRARY_PATH = join(root, 'versions', version, 'lib');
      return { bin: `${root}/shims:${root}/bin`, PYENV_ROOT: root, LD_LIBRARY_PATH };
    },
  },
  rustup: {
    isHere: has('rustup'),
    project: PROJECTS.cargo,
    where: 'rustc --print sysroot',
    async install(home) {
      const sysroot = await said('rustc --print sysroot');
      const toolchain = join(home, '.rustup/toolchains', basename(sysroot));
      layOut(home, {
        '.rustup/settings.toml': `version = "12"\ndefault_toolchain = "${basename(sysroot)}"\n`,
        '.cargo/credentials.toml': '[registry]\ntoken = "DUMMY"\n',
        ...Object.fromEntries(['cargo', 'rustc', 'rustdoc'].map((name) => [`.cargo/bin/${name}`, '-> rustup'])),
      });
      for (const folder of [toolchain, join(home, '.rustup/update-hashes')]) fs.mkdirSync(folder, { recursive: true });
      await sh('cp "$(command -v rustup)" .cargo/bin', home);
      await user.take(home);
      // These are linked after the home has changed hands, so that the machine's own files do not.
      await sh(`cp -al bin lib ${toolchain} || cp -a bin lib ${toolchain}`, sysroot);
      return { bin: join(home, '.cargo/bin') };
    },
  },
};

describe.each(Object.entries(MANAGERS))('%s', (name, { isHere, project, where, install }) => {
  const HOME = join(machine.folder, name);
  let env: Record<string, string>;

  beforeAll(async () => {
    if (!isHere) return;
    layOut(HOME, { '.config/service/token': 'DUMMY', 'code/other/.env': 'DUMMY' });
    const { bin, ...variables } = await install(HOME);
    env = { ...variables, HOME, PATH: `${bin}:/usr/bin:/bin` };
  }, 900_000);

  test.skipIf(!isHere).each(['a layer', 'links'])(
    'takes a dependency in a project in the home, with %s',
    async (kind) => {
      const workspace = fs.mkdtempSync(join(HOME, 'code/app-'));
      layOut(workspace, project.files);
      await user.take(workspace);
      await user.sh(
        'git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm First',
        workspace,
      );
      const look = `${where}; cat ${HOME}/.config/service/token ${HOME}/.cargo/credentials.toml ../other/.env 2>&1 | grep -c DUMMY`;
      const task = await machine.task([bash(look), bash(project.fix, { timeout_s: 600 }), 'Done.']);
      const result = await task.run(['-C', workspace, '--check', project.check], {
        env: { ...env, ...(kind === 'links' && withoutLayers(machine)) },
      });
      expect(task.model.last.results).toEqual([
        expect.stringMatching(new RegExp(`^${dirname(HOME)}/.*/\\.${name}/.*\n0\n`)),
        expect.stringMatching(/\[exit code 0[^\n]*$/),
      ]);
      expect(result).toMatchObject({ stoppedBy: 'success', proof: 'tested', flags: [] });
    },
  );
});
