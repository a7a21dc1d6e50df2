import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type Options, StandInGitHub } from './index.js';

/** Gives a stand-in that ends with the test, and fails the test if anything broke GitHub's description. */
export async function standInGitHub(options: Options = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-github-')));
  const hub = await new StandInGitHub(folder, options).listen();
  onTestFinished(async () => {
    await hub.stop();
    fs.rmSync(folder, { recursive: true, force: true });
    expect(hub.faults).toEqual([]);
  });
  return hub;
}
