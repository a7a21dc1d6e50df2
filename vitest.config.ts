import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/{unit,e2e}/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // End-to-end tests mostly wait on other processes, so more files than cores can run at once.
    maxWorkers: 4,
  },
});
