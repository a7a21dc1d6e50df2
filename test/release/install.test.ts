import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { fromConda } from '../support/conda.js';
import { ROOT } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';
import { copySource, npmEnv, sh } from './support.js';

const NEWEST_LTS = 'nodejs=26';
const { devDependencies } = JSON.parse(fs.readFileSync(join(ROOT, 'package.json'), 'utf8'));

async function installed(machine, spec: string, env = npmEnv) {
  const project = join(machine.folder, 'project');
  machine.write(join(project, 'package.json'), '{ "type": "module" }');
  await sh(`npm install --no-audit --no-fund '${spec}' '@types/node@${devDependencies['@types/node']}'`, project, env);
  return project;
}

async function works(machine, project: string, path = process.env.PATH) {
  const env = { ...machine.env, PATH: path };
  const demo = await sh('node_modules/.bin/dogged demo', project, env);
  expect(demo.stderr).toContain('The build was started 1 time');

  const compile = (file: string) =>
    sh(`'${ROOT}node_modules/.bin/tsc' --strict --module nodenext --target es2023 --types node ${file}`, project);
  const shipped = join(project, 'node_modules/dogged/examples/library/fix.js');
  const example = fs.readFileSync(shipped, 'utf8');
  machine.write(join(project, 'fix.ts'), example);
  machine.write(join(project, 'worker.ts'), "export { defineTool, runWorker } from 'dogged/worker';");
  machine.write(join(project, 'wrong.ts'), example.replace('checks:', 'cheques:'));
  await compile('fix.ts worker.ts');
  await expect(compile('wrong.ts')).rejects.toThrow(/cheques/);

  const task = await machine.task([bash('touch made'), 'Made it.']);
  const { stdout } = await sh(`node '${shipped}' 'Make a file' 'test -f made'`, task.workspace, {
    ...env,
    OPENAI_BASE_URL: task.model.url,
  });
  expect(stdout).toBe('success: bash: touch made\nsuccess: Made it.');
}

test('the tarball installs elsewhere and works, on this Node and on the newest LTS', async () => {
  const machine = ownMachine();
  const source = await copySource(join(machine.folder, 'source'));
  fs.symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
  await sh('npm pack', source);
  const project = await installed(
    machine,
    join(
      source,
      fs.readdirSync(source).find((name) => name.endsWith('.tgz')),
    ),
  );
  expect(
    fs
      .readdirSync(join(project, 'node_modules/dogged'))
      .filter((name) => name !== 'node_modules')
      .sort(),
  ).toEqual(['CHANGELOG.md', 'LICENSE', 'README.md', 'dist', 'docs', 'examples', 'package.json']);
  await works(machine, project);

  const node = await fromConda(NEWEST_LTS, 'node');
  const path = `${dirname(node)}:${process.env.PATH}`;
  expect((await sh('node -p process.versions.node', project, { PATH: path })).stdout).toMatch(/^26\./);
  await works(machine, project, path);
});

test('a git URL installs into a project, and by the command in the manual, onto the PATH', async () => {
  const machine = ownMachine();
  const source = await copySource(join(machine.folder, 'source'));
  await sh('git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm All', source);
  await works(machine, await installed(machine, `git+file://${source}`));

  const [command] = /^npm pack .*tgz/m.exec(fs.readFileSync(join(ROOT, 'docs/deployment.md'), 'utf8'));
  await sh(command.replace(/git\+\S+/, `git+file://${source}`).replace('~/.local', 'global'), machine.folder);
  expect((await sh('global/bin/dogged demo', machine.folder, machine.env)).stderr).toContain('started 1 time');
});

test('the GitHub workflow is valid', async () => {
  expect((await sh(`${await fromConda('actionlint', 'actionlint')} .github/workflows/ci.yml`, ROOT)).stdout).toBe('');
});
