#!/usr/bin/env node
/**
 * This launcher runs the bundled CLI with V8's compiled code from an earlier run.
 * Compiling is most of what a start costs, and Node 20 has no such cache of its own.
 */
import fs = require('node:fs');
import path = require('node:path');
import vm = require('node:vm');

/** A long-lived process saves its cache after this long, by when it has compiled what it needs. */
const SETTLED_MS = 3000;

const command = /^[a-z]{1,12}$/.exec(process.argv[2] ?? '')?.[0] ?? 'other';
const filename = path.join(__dirname, 'bundle.js');
// V8 checks its own version and the source's length, but not the source.
const { size, mtimeMs } = fs.statSync(filename);
const name = `${command}-${process.version}-${size}-${mtimeMs}`;

function cacheFolder(): string {
  try {
    fs.accessSync(__dirname, fs.constants.W_OK);
    return path.join(__dirname, 'compiled');
  } catch {
    return path.join(
      process.env.XDG_CACHE_HOME || path.join(require('node:os').homedir(), '.cache'),
      'dogged/compiled',
    );
  }
}

/** The cache only saves time, so its errors are ignored. */
function quietly<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const cached = quietly(() => path.join(cacheFolder(), name)) ?? '';
const cachedData = quietly(() => fs.readFileSync(cached));
// The bundle is ASCII, which spares decoding it.
const script = new vm.Script(fs.readFileSync(filename, 'latin1'), { filename, cachedData });

let saved = cachedData !== undefined && !script.cachedDataRejected;
function save(): void {
  if (saved || process.exitCode === 2) return;
  saved = true;
  const folder = path.dirname(cached);
  const draft = `${cached}.${process.pid}`;
  quietly(() => {
    fs.mkdirSync(folder, { recursive: true });
    for (const old of fs.readdirSync(folder))
      if (old.startsWith(`${command}-`) && !old.startsWith(name)) fs.rmSync(path.join(folder, old), { force: true });
    // V8 trusts what it is given, so a crash must not leave half of it.
    fs.writeFileSync(draft, script.createCachedData(), { flush: true });
    fs.renameSync(draft, cached);
  });
  quietly(() => fs.rmSync(draft, { force: true }));
}
process.once('exit', save);
setTimeout(save, SETTLED_MS).unref();

script.runInThisContext()(require, require('node:url').pathToFileURL(__filename).href, __dirname);
