import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

test.each(['engine/keeper-main', 'exec/supervisor-main', 'exec/runner-main'])(
  '%s loads no package, since it stays in memory for as long as a task',
  (program) => {
    const code = readFileSync(new URL(`../../dist/${program}.cjs`, import.meta.url), 'utf8');
    expect(code).toMatch(/^\s*\/\/ src\//m);
    expect(code.match(/^\s*\/\/ node_modules\/.*/gm) ?? []).toEqual([]);
  },
);
