import { sameJson } from '../../base/json.js';
import { isoTime, SECOND } from '../../base/time.js';
import { LockLost } from '../../store/store.js';
import { describeDifferences, routesAlike } from '../differences.js';
import { isPermanent } from '../errors.js';
import type { RouteSet, Snapshot } from '../routers/router.js';
import { describeWeights } from '../weights.js';
import { checkGlass, checkRestorePoint, notesFor } from './broken-glass.js';
import type { Shift, Write } from './phases.js';
import type { RunningStep } from './running-step.js';
import { Superseded } from './state.js';
import { mayLandUnseen, writeInWindow } from './windows.js';

const SECOND_LOOK = 2 * SECOND;

/** Someone else changed the routing. Their change stands, and the shift stops. */
export class Interference extends Error {
  override readonly name = 'Interference';
}

/**
 * Reads the router, and throws Interference unless it holds what was last read back or was written since. AWS may
 * normalise what it is given, so a written route set need only send the same weights to the same places.
 */
export async function readOurs(
  step: RunningStep,
  last: RouteSet | undefined,
  ...written: (RouteSet | undefined)[]
): Promise<Snapshot> {
  const isOurs = (live: RouteSet): boolean =>
    sameJson(last, live) || written.some((routeSet) => routeSet && routesAlike(routeSet, live));
  let snapshot = await step.read();
  checkGlass(step, snapshot);
  if (!isOurs(snapshot.routeSet)) {
    // Giving up would leave the canary unwatched, so read again in case the first answer was only out of date.
    await step.context.host.clock.sleep(SECOND_LOOK);
    snapshot = await step.read();
    checkGlass(step, snapshot);
  }
  if (isOurs(snapshot.routeSet)) return snapshot;
  const change = describeDifferences(last ?? written[0] ?? snapshot.routeSet, snapshot.routeSet);
  throw new Interference(
    `Someone else changed ${step.router.label} during the shift: ${change}. The shift has stopped, and their change stands. Retry the run to carry on from there.`,
  );
}

export function noteLanded(step: RunningStep, shift: Shift, { shares }: Write): void {
  if (!shares) return;
  shift.moved = true;
  if (sameJson(shares, shift.shares)) return;
  shift.shares = shares;
  step.state.data.shifts.push({ at: isoTime(step.now), weights: shares });
  step.log(`Weights: ${describeWeights(shares)}`);
}

/** Records the write, sends it, and records that. It is safe to repeat after a crash between any two. */
export async function send(step: RunningStep, shift: Shift, write: Write): Promise<void> {
  shift.write = write;
  await step.state.save();
  const readAgain = (): Promise<Snapshot> => readOurs(step, shift.routeSet, write.routeSet, shift.abandoned?.routeSet);
  const snapshot = await readAgain();
  // An abandoned write may be on its way still. Writing even an unchanged route set makes Route 53 refuse it.
  if (shift.abandoned || !sameJson(snapshot.routeSet, write.routeSet)) {
    try {
      write.id = await writeInWindow(step, snapshot, write.routeSet, notesFor(step, shift));
    } catch (error) {
      if (error instanceof Superseded || error instanceof LockLost) throw error;
      // The SDK repeats a request whose answer was lost, and Route 53 then refuses the batch that it has applied.
      if (!sameJson((await readAgain()).routeSet, write.routeSet)) {
        if (isPermanent(error)) shift.write = undefined;
        throw error;
      }
    }
  }
  write.sentAt = step.now;
  noteLanded(step, shift, write);
  await step.state.save();
}

/**
 * Sends `write` again if the abandoned write has landed on top of it. Resolves to true once `write` stands, and no
 * other can land any more.
 */
export async function outlastLateWrites(step: RunningStep, shift: Shift, write: Write): Promise<boolean> {
  if (!mayLandUnseen(step)) return true;
  const { abandoned } = shift;
  const showsAbandoned = async (): Promise<boolean> => {
    const snapshot = await step.read();
    checkGlass(step, snapshot);
    const live = snapshot.routeSet;
    const stands = routesAlike(live, write.routeSet) && sameJson(live.settings, write.routeSet.settings);
    return !stands && abandoned !== undefined && routesAlike(live, abandoned.routeSet);
  };
  // The first answer may only be out of date.
  const hasLanded = (await showsAbandoned()) && (await step.context.host.clock.sleep(SECOND_LOOK).then(showsAbandoned));
  if (!abandoned || !hasLanded) return !mayLandUnseen(step);
  step.log('An earlier write landed late');
  write.shares ??= abandoned.shares && shift.shares;
  noteLanded(step, shift, abandoned);
  await send(step, shift, write);
  return false;
}

/** The route set as it reads back, once the router says that the write is in effect and no other can land. */
export async function confirmWrite(step: RunningStep, shift: Shift, write: Write): Promise<RouteSet | undefined> {
  if (write.sentAt === undefined) return void (await send(step, shift, write));
  if (!(await outlastLateWrites(step, shift, write))) return undefined;
  const done = await step.router.inEffect(step.access, { id: write.id, ageMs: step.now - write.sentAt });
  if (!done) return undefined;
  const snapshot = await readOurs(step, undefined, write.routeSet);
  checkRestorePoint(step, shift, snapshot);
  return snapshot.routeSet;
}
