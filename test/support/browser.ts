import fs from 'node:fs';
import { chromium } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { onPath } from '../../src/os/programs.js';

export async function openBrowser() {
  const executablePath = ['chromium', 'chromium-browser']
    .flatMap((name) => onPath(name, process.env))
    .find(fs.existsSync);
  if (!executablePath) throw new Error('This test needs chromium on PATH.');
  // It may reach nothing but loopback.
  const browser = await chromium.launch({
    executablePath,
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'],
  });
  onTestFinished(() => browser.close());
  return browser;
}
