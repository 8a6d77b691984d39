import { defineConfig } from 'vitest/config';
import { OFFLINE_ENV } from './test/support/offline.js';

/** They run many trials of the sweeps, and would take `npm test` past four minutes. */
export const SWEEP_TESTS = [
  'test/{faults,changes}/**/mutations.test.ts',
  'test/faults/{every-situation,worst-failures}.test.ts',
  'test/changes/regressions.test.ts',
];

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/conformance/**', 'test/corpus/**', 'test/packaging/**', ...SWEEP_TESTS],
    env: OFFLINE_ENV,
    globalSetup: ['test/support/stacks/global-setup.ts'],
    setupFiles: ['test/support/iam/setup.ts'],
    // Loading the SDK clients once for each file would take longer than the tests do.
    isolate: false,
    maxWorkers: 2,
    experimental: { fsModuleCache: true },
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
