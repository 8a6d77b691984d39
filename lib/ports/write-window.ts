import type { HttpHandlerOptions } from '@smithy/types';
import { SECOND } from '../base/time.js';
import type { Clock } from './clock.js';

/** How long the SDK may go on repeating a write. */
export const ATTEMPTS_FOR = 45 * SECOND;
/** For the last attempt to connect, which may take 10 s, and to arrive. */
const ARRIVAL = 15 * SECOND;

/**
 * Nothing can stop a function, so it may outlive its execution while the SDK repeats a throttled write. If AWS cannot
 * make that write conditional, the function first records a window, which others wait out unless it records an answer.
 */
export interface WriteWindow {
  /** A write that is sent with `options` cannot land after this time. */
  until: number;
  options: HttpHandlerOptions;
}

export function writeWindow(clock: Clock): WriteWindow {
  const giveUpAt = clock.now() + ATTEMPTS_FOR;
  // The SDK looks at the signal before each attempt, so it needs no timer.
  const abortSignal = {
    get aborted(): boolean {
      return clock.now() >= giveUpAt;
    },
    onabort: null,
  };
  return { until: giveUpAt + ARRIVAL, options: { abortSignal } };
}
