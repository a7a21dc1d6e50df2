import { defineConfig } from 'vitest/config';

// The release tests install, upgrade and deploy dogged, so they are slow and have a command of their own.
export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === 'release' ? 'test/release/*.test.ts' : 'test/{unit,e2e}/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: mode === 'release' ? 900_000 : 120_000,
    hookTimeout: 120_000,
    // End-to-end tests mostly wait on other processes, so more files than cores can run at once.
    maxWorkers: mode === 'release' ? 2 : 4,
  },
}));
