import { defineConfig } from 'vitest/config';

/** The tests of the loop itself. `npm test` runs them on Chat Completions, and `npm run test:apis` on the others. */
const CORE = 'test/e2e/{loop,context,crash,recovery,cancel,steering,waiting,chaos}.test.ts';

// The release tests install, upgrade and deploy dogged, so they are slow and have a command of their own.
export default defineConfig(({ mode }) => ({
  test: {
    include: [{ release: 'test/release/*.test.ts', apis: CORE }[mode] ?? 'test/{unit,e2e}/**/*.test.ts'],
    projects:
      mode === 'apis'
        ? ['responses', 'messages'].map((name) => ({
            extends: true,
            test: { name, env: { TEST_API: name }, include: [CORE] },
          }))
        : undefined,
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: mode === 'release' ? 900_000 : 120_000,
    hookTimeout: 120_000,
    // End-to-end tests mostly wait on other processes, so more files than cores can run at once.
    maxWorkers: mode === 'release' ? 2 : 4,
  },
}));
