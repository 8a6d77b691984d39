import { SECOND } from '../base/time.js';
/** The only source of time in product code, so that the sandbox can run it on a virtual clock. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  sleep(ms: number): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
};

export type Probe<T> = { done: T } | { waiting: string };

export interface Patience {
  timeoutMs: number;
  intervalMs?: number;
}

export class WaitTimeout extends Error {
  override readonly name = 'WaitTimeout';
}

/** Polls until the probe is done. On timeout the error says what the probe last waited for. */
export async function waitFor<T>(clock: Clock, patience: Patience, probe: () => Promise<Probe<T>>): Promise<T> {
  const deadline = clock.now() + patience.timeoutMs;
  for (;;) {
    const result = await probe();
    if ('done' in result) return result.done;
    if (clock.now() >= deadline) {
      throw new WaitTimeout(`Gave up after ${Math.round(patience.timeoutMs / SECOND)} s: ${result.waiting}`);
    }
    await clock.sleep(patience.intervalMs ?? 5 * SECOND);
  }
}
