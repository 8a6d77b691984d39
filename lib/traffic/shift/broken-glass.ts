import { isoTime } from '../../base/time.js';
import { objectionTo, survey } from '../break-glass.js';
import { routeSetBefore, sendAlike, sharesIn, timeOfRestoring } from '../restore-point.js';
import type { Notes } from '../routers/notes.js';
import type { Snapshot } from '../routers/router.js';
import { describeWeights, shownShares } from '../weights.js';
import type { Shift } from './phases.js';
import type { RunningStep, Wait } from './running-step.js';
import { finalRouteSet, restoredRouteSet } from './shift-plan.js';
import { LOOK_EVERY, mayLandUnseen, writeInWindow } from './windows.js';

/** Someone has run break-glass since the step was planned. */
export class GlassBroken extends Error {
  override readonly name = 'GlassBroken';

  constructor(readonly snapshot: Snapshot) {
    super(`Break-glass restored the earlier weights at ${timeOfRestoring(snapshot.notes.restored ?? '')}.`);
  }
}

export function checkGlass({ order }: RunningStep, snapshot: Snapshot): void {
  const { restored } = snapshot.notes;
  if (restored && order.mode === 'shift' && restored !== order.restored) throw new GlassBroken(snapshot);
}

/** What each write of a shift keeps beside the routing. One that moves no traffic leaves the last shift's point. */
export function notesFor({ router, run }: RunningStep, { plan }: Shift): Notes {
  if (plan.original.routes.length === 0) return router.knowsSidesByAddress ? {} : { before: null };
  if (sendAlike(plan.original, finalRouteSet(router, plan))) return {};
  const sides = [...plan.originalSides, ...plan.sides].map(({ name, endpoint }) => ({
    name,
    address: endpoint.address,
    balanced: endpoint.arn !== undefined,
  }));
  return { before: { runId: run.runId, at: run.startedAt, routes: restoredRouteSet(router, plan).routes, sides } };
}

export const noRestorePoint = (label: string): string =>
  `The earlier weights could not be kept beside ${label}, so break-glass cannot undo this shift. Update the target’s stack, or remove some of the rule’s tags.`;

export function checkRestorePoint(step: RunningStep, shift: Shift, { notes }: Snapshot): void {
  const lacks = Boolean(notesFor(step, shift).before) && notes.before?.runId !== step.run.runId;
  if (lacks && !shift.lacksRestorePoint) step.log(noRestorePoint(step.router.label));
  shift.lacksRestorePoint = lacks || undefined;
}

/**
 * Ends the step at any phase, so that nothing after it runs and the records still name the old side. If a
 * write of the shift may still land, it waits and is called again.
 */
export async function endAfterGlass(step: RunningStep, { snapshot, message }: GlassBroken): Promise<Wait | undefined> {
  const { shift } = step.entry;
  const { before } = snapshot.notes;
  let live = snapshot.routeSet;
  // A rule's tag and its weights are two writes. Break-glass may have stopped between them, or a shift's write followed.
  const isOurs = [shift, shift?.write, shift?.abandoned].some((ours) => ours && sendAlike(ours.routeSet, live));
  const halfDone =
    step.router.writesNotesApart &&
    before?.runId === step.run.runId &&
    isOurs &&
    !sendAlike(live, routeSetBefore(before, live));
  // It looks the same when someone found the old side dead and moved the traffic forward again by hand.
  const objection = halfDone ? objectionTo(await survey(step.router, step.access), false) : undefined;
  if (halfDone && !objection) {
    live = routeSetBefore(before, live);
    await writeInWindow(step, snapshot, live);
  }
  if (mayLandUnseen(step)) return { activity: 'propagation', ms: LOOK_EVERY };
  if (objection) step.log(`The weights are left as they are. ${objection.message}`);
  const weights = shownShares(sharesIn(live), Object.keys(shift?.shares ?? {}));
  if (shift?.moved) step.state.data.shifts.push({ at: isoTime(step.now), weights });
  return step.fail(
    `${message} ${step.router.label} is at ${describeWeights(weights)}. The shift has ended, and both sides are kept.`,
    true,
  );
}
