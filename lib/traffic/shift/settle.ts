import { errorMessage, errorName } from '../../base/errors.js';
import type { RunRecord } from '../../model/run.js';
import type { ControlContext } from '../../store/context.js';
import type { ShiftOrder } from '../orders.js';
import { checkGlass, endAfterGlass, GlassBroken, noRestorePoint } from './broken-glass.js';
import { isCommitted } from './phases.js';
import { showHold } from './requests.js';
import { beginRestore, endRestored, restore } from './restore.js';
import { RunningStep } from './running-step.js';
import { appliedBy, type ShiftPlan } from './shift-plan.js';
import { ShiftState } from './state.js';
import { LOOK_EVERY, mayLandUnseen, windowLeft } from './windows.js';
import { Interference, outlastLateWrites, send } from './writes.js';

/** Ends the step, unless a write may still land and another look is due. */
async function settleStep(step: RunningStep<ShiftOrder>, cause: string | undefined): Promise<void> {
  const { entry, router } = step;
  const { shift } = entry;
  if (!shift) return step.fail(cause ?? 'The run stopped before this step had ended.');
  try {
    if (isCommitted(shift)) {
      // Final weights need no write, so a router that cannot be read must not keep the lock.
      const snapshot = await step.read().catch(() => undefined);
      if (snapshot) checkGlass(step, snapshot);
      return mayLandUnseen(step) ? undefined : succeedWith(step, shift.plan, false);
    }
    if (shift.phase !== 'restoring') beginRestore(step, shift, cause ?? 'The run stopped before the end of its bake');
    if (!shift.write) await restore(step, shift);
    else if (shift.write.sentAt === undefined) await send(step, shift, shift.write);
    // The router has accepted the write, and carries it out whether or not anybody waits.
    if (entry.shift && shift.write && (await outlastLateWrites(step, shift, shift.write))) endRestored(step, shift);
  } catch (error) {
    if (error instanceof GlassBroken) return void (await endAfterGlass(step, error));
    if (!(error instanceof Interference) && errorName(error) !== router.goneError) throw error;
    step.fail(errorMessage(error));
  }
}

/**
 * Ends whatever traffic step the run left unfinished: before the commit point by restoring the old weights, after it
 * by keeping the new. Safe to repeat. Throws if the weights could not be restored, so that the lock stays.
 */
export function settleShift(
  context: ControlContext,
  run: RunRecord,
  ended?: { jobId: string; cause?: string },
): Promise<void> {
  const { host, store } = context;
  return ShiftState.use(store, run, async (state) => {
    const { entries, endedJobs = [] } = state.data;
    if (ended && !endedJobs.includes(ended.jobId)) state.data.endedJobs = [...endedJobs, ended.jobId];
    for (const entry of entries) {
      while (entry.progress.status === 'running') {
        const job = await store.getOrder({ ...run, jobId: entry.jobId });
        await settleStep(new RunningStep(context, run, job, state, entry, true), ended?.cause);
        await state.save();
        if (entry.progress.status === 'running') await host.clock.sleep(LOOK_EVERY);
      }
    }
    await state.save();
    // Some writes are not undone, such as a removal. The next run must find them landed or given up.
    const wait = Math.max(0, ...entries.map((entry) => windowLeft(entry, host.clock.now())));
    if (wait > 0) await host.clock.sleep(wait);
    for (const jobId of new Set(entries.map((entry) => entry.jobId))) await state.publish(jobId);
    await showHold(context, run);
  });
}

/** Records the new weights. `drained` is false if the run stops between the commit point and the end of the drain. */
export function succeedWith(step: RunningStep<ShiftOrder>, plan: ShiftPlan, drained: boolean): undefined {
  const { order, router } = step;
  const applied = appliedBy(order, plan, drained);
  const left = applied.leaving?.map(({ name }) => name).join(', ');
  const unfinished = `The new weights of ${router.label} stay. The next apply finishes retiring ${left}.`;
  const all = [
    ...(left && order.mode === 'shift' ? [unfinished] : []),
    ...(step.entry.shift?.lacksRestorePoint ? [noRestorePoint(router.label)] : []),
  ];
  const warnings = all.length > 0 ? all : undefined;
  return step.succeed({ applied, outputs: { liveColour: order.liveColour }, warnings });
}
