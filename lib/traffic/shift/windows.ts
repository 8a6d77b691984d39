import { errorName } from '../../base/errors.js';
import { SECOND } from '../../base/time.js';
import { ATTEMPTS_FOR, writeWindow } from '../../ports/write-window.js';
import { LockLost } from '../../store/store.js';
import { isPermanent } from '../errors.js';
import type { Notes } from '../routers/notes.js';
import type { RouteSet, Snapshot } from '../routers/router.js';
import type { RunningStep } from './running-step.js';
import type { StepEntry } from './state.js';

/** How often the router is read while a write may still land. */
export const LOOK_EVERY = 5 * SECOND;

/** For how long a write may still land although nobody has recorded its answer. */
export const windowLeft = ({ unansweredUntil = 0 }: StepEntry, now: number): number =>
  Math.max(0, unansweredUntil - now);

/** Whether such a write may land, or may have landed, later than this function last read the router. */
export const mayLandUnseen = ({ entry, readAt }: RunningStep): boolean => windowLeft(entry, readAt) > 0;

/** The only way in which a step writes to its router. The run keeps its lock until the window has closed. */
export async function writeInWindow(
  step: RunningStep,
  snapshot: Snapshot,
  routeSet: RouteSet,
  notes?: Notes,
): Promise<string | undefined> {
  const { context, entry, run, router } = step;
  const earlierWindow = windowLeft(entry, step.now) > 0 ? entry.unansweredUntil : undefined;
  const { until, options } = writeWindow(context.host.clock);
  entry.unansweredUntil = until;
  // Whoever settles the job saves the same item. Either they see this window, or this save fails.
  await step.state.save();
  const { halt } = await context.store.checkFence(step.job);
  if (halt === 'stopped' && !step.settling) throw new LockLost(`Run ${run.runId} was stopped.`);
  try {
    const id = await snapshot.replace(routeSet, notes, options);
    entry.unansweredUntil = earlierWindow;
    return id;
  } catch (error) {
    if (isPermanent(error)) entry.unansweredUntil = earlierWindow;
    if (errorName(error) !== 'AbortError') throw error;
    throw new Error(`AWS did not accept the change to ${router.label} within ${ATTEMPTS_FOR / SECOND} s.`);
  }
}
