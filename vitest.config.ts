import { defineConfig } from 'vitest/config';

/** Only the loop and the context depend on what an API sends and takes, so only their tests are run on every API. */
const ON_EVERY_API = 'test/e2e/{loop,context}.test.ts';

const project = (name: string, include: string, more = {}) => ({
  extends: true,
  test: { name, include: [include], ...more },
});

// The release tests install, upgrade and deploy dogged, so they are slow and have a command of their own.
const PROJECTS = {
  test: [project('dogged', 'test/{unit,e2e}/**/*.test.ts')],
  apis: ['responses', 'messages'].map((name) => project(name, ON_EVERY_API, { env: { TEST_API: name } })),
  release: [project('release', 'test/release/*.test.ts', { testTimeout: 900_000 })],
};

export default defineConfig(({ mode }) => ({
  test: {
    projects: PROJECTS[mode],
    tags: [{ name: 'slow', description: 'Many kills, turns or engines. Left to test:slow.', timeout: 400_000 }],
    globalSetup: 'test/support/global-setup.ts',
    // A test process loads the source once, and keeps its engine, for all the files that it runs.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // End-to-end tests mostly wait on other processes, so more files than cores can run at once.
    maxWorkers: mode === 'release' ? 2 : 4,
  },
}));
