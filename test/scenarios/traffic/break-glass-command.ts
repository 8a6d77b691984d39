import { vi } from 'vitest';
import { Sandbox } from '../../../lib/sandbox/sandbox.js';
import { ekstage } from '../../cli/terminal.js';
import type { Scenario } from '../../support/sandbox.js';

/** Runs the real command against this scenario's account. */
export async function breakGlass(s: Scenario, words: string[], options = {}) {
  const open = vi.spyOn(Sandbox, 'open').mockReturnValue(s.sandbox);
  return ekstage(['break-glass', ...words, '--sandbox', 'unused'], options).finally(() => open.mockRestore());
}
