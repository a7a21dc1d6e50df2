/** The demo runs a real task, with real tools and checks, on a copy of a small project. Only the model is scripted. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Dogged } from '../../client.js';
import { removeTree, unlessMissing } from '../../os/files.js';
import { inPackage } from '../../os/package.js';
import { send, until } from '../../os/process.js';
import { counted } from '../../text/strings.js';
import { DEMO_CHECK, DEMO_GOAL, startDemoModel } from '../demo-model.js';
import type { ViewFlags } from '../flags.js';
import { painter, tell } from '../output.js';
import { interruption } from '../signals.js';
import type { View } from '../view.js';
import { watch } from '../watch.js';

const EXAMPLE = inPackage('examples/slugify');

export async function demo(flags: ViewFlags): Promise<number> {
  const folder = fs.mkdtempSync(join(tmpdir(), 'dogged-demo-'));
  const workspace = join(folder, 'slugify');
  const built = (): string => unlessMissing(() => fs.readFileSync(join(workspace, 'build.log'), 'utf8')) ?? '';
  const builds = (): number => built().match(/started/g)?.length ?? 0;
  fs.cpSync(EXAMPLE, workspace, { recursive: true });
  tell(
    'This demo uses a scripted model and reviewer, so it needs no key. The workflow, the tools and the checks are real.',
  );

  const model = await startDemoModel();
  // The demo has its own home and engine, so that the worker which it kills serves no real tasks.
  // Its commands are ours, so where there is no sandbox it warns and goes on.
  const { TEMPORAL_ADDRESS, OPENAI_API_KEY, DOGGED_API, DOGGED_MAX_CONTEXT_TOKENS, ...env } = process.env;
  const dogged = new Dogged({
    home: join(folder, 'home'),
    env: { ...env, XDG_CONFIG_HOME: folder },
    progress: tell,
    allowUnconfined: async () => true,
  });
  const interrupt = interruption();
  let crash: Promise<void> | undefined;
  const killWorker = async (view: View): Promise<void> => {
    await until(() => builds() > 0, 30_000);
    const { workerPid } = await dogged.up();
    if (!workerPid || !send(workerPid, 'SIGKILL')) return;
    view.say(
      painter(process.stderr)('red', `⚡ kill -9 ${workerPid}: the worker is dead, in the middle of the build.`),
    );
  };
  try {
    const options = {
      goal: DEMO_GOAL,
      checks: [DEMO_CHECK],
      id: 'demo',
      workspace,
      baseUrl: model.baseUrl,
      model: 'scripted',
    };
    const task = await dogged.start(options);
    const code = await watch(task, {
      ...flags,
      owned: true,
      temporary: true,
      interrupt,
      after: 0,
      onEvent(event, view) {
        if (event.type === 'started' && event.subject.includes('build')) crash ??= killWorker(view).catch(() => {});
      },
    });
    await crash;
    if (code === 0) tell(`\nThe build was started ${counted(builds(), 'time')}, and the model got its real output.`);
    if (code === 0) tell('The shortcut passed the check, and was caught by a flag and the clean room.');
    if (code === 0) tell('Now with a real model: dogged run "your goal" --check "npm test"');
    return code;
  } finally {
    await dogged.down();
    model.close();
    removeTree(folder);
  }
}
