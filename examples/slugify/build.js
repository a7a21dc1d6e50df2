// A build that is slow on purpose, and that writes down each time it is started.
import { appendFileSync, copyFileSync, mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

appendFileSync('build.log', 'started\n');
for (const stage of ['compiling', 'bundling', 'packing']) {
  console.log(stage);
  await sleep(1000);
}
mkdirSync('dist', { recursive: true });
copyFileSync('slugify.js', 'dist/slugify.js');
console.log('built dist/slugify.js');
