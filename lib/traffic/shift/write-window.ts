import { errorName } from '../../base/errors.js';
import { SECOND } from '../../base/time.js';
import { abortedFrom } from '../../ports/clock.js';
import { LockLost } from '../../store/store.js';
import { isPermanent } from '../errors.js';
import type { Notes } from '../routers/notes.js';
import type { RouteSet, Snapshot } from '../routers/router.js';
import type { RunningStep } from './running-step.js';
import type { StepEntry } from './state.js';

/** How long the SDK may go on repeating a write. */
const ATTEMPTS_FOR = 45 * SECOND;
/** For the last attempt to connect, which may take 10 s, and to arrive. */
const ARRIVAL = 15 * SECOND;

/** For how long a write may still land although nobody has seen its answer. */
export const windowLeft = ({ unansweredUntil = 0 }: StepEntry, now: number): number =>
  Math.max(0, unansweredUntil - now);

/**
 * The only way in which a step writes to its router. Nothing can stop a function, so it may outlive its execution while
 * the SDK repeats a throttled write. It therefore first records by when it will have given up, and the run keeps its
 * lock until then.
 */
export async function writeInWindow(
  step: RunningStep,
  snapshot: Snapshot,
  routeSet: RouteSet,
  notes?: Notes,
): Promise<string | undefined> {
  const { context, entry, run, router } = step;
  const ofOthers = windowLeft(entry, step.now) > 0 ? entry.unansweredUntil : undefined;
  const lastAttempt = step.now + ATTEMPTS_FOR;
  entry.unansweredUntil = lastAttempt + ARRIVAL;
  await step.state.save();
  // The finalizer marks the run as stopped before it reads the window, so at least one of the two sees the other.
  const { halt } = await context.store.checkFence(step.job);
  if (halt === 'stopped' && !step.settling) throw new LockLost(`Run ${run.runId} was stopped.`);
  try {
    const id = await snapshot.replace(routeSet, notes, { abortSignal: abortedFrom(context.host.clock, lastAttempt) });
    entry.unansweredUntil = ofOthers;
    return id;
  } catch (error) {
    if (isPermanent(error)) entry.unansweredUntil = ofOthers;
    if (errorName(error) !== 'AbortError') throw error;
    throw new Error(`AWS did not accept the change to ${router.label} within ${ATTEMPTS_FOR / SECOND} s.`);
  }
}
