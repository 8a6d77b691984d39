import { errorMessage } from '../../base/errors.js';
import { sameJson } from '../../base/json.js';
import type { Access } from '../../ports/access.js';
import { routesAlike } from '../differences.js';
import { unhealthy } from '../target-health.js';
import { describeWeights, shownShares, type Weights, weightOf, weightsOf } from '../weights.js';
import type { Shift } from './phases.js';
import type { RunningStep } from './running-step.js';
import { restoredRouteSet } from './shift-plan.js';
import { noteLanded, readOurs, send } from './writes.js';

function originalShares({ plan, shares }: Shift): Weights {
  return shownShares(weightsOf(plan.originalSides), Object.keys(shares));
}

/** Traffic must not go back to an unhealthy side, unless a side that it would leave is unhealthy too. */
export async function obstacleToRestoring(access: Access, shift: Shift): Promise<string | undefined> {
  const { originalSides, sides } = shift.plan;
  const before = originalShares(shift);
  const regaining = originalSides.filter(({ name }) => weightOf(before, name) > weightOf(shift.shares, name));
  const losing = sides.filter(({ name }) => weightOf(before, name) < weightOf(shift.shares, name));
  const trouble = await unhealthy(access, regaining);
  return trouble && !(await unhealthy(access, losing)) ? trouble : undefined;
}

export function beginRestore(step: RunningStep, shift: Shift, reason: string): void {
  step.log(`Going back: ${reason}`);
  Object.assign(shift, { phase: 'restoring', reason, abandoned: shift.write, write: undefined, gatedSince: undefined });
}

function stickyNote({ plan, shares }: Shift): string {
  const held = plan.original.settings?.stickiness ? plan.canaries.filter((name) => weightOf(shares, name) > 0) : [];
  if (held.length === 0) return '';
  return ` Clients that got a cookie for ${held.join(' or ')} stay there until it expires. To move them now, apply a weight of 0.`;
}

export function endRestored(step: RunningStep, shift: Shift): undefined {
  const reason = `${shift.reason?.replace(/\.$/, '')}.`;
  if (!shift.moved)
    return step.fail(`${reason} No traffic was moved.`, step.state.data.requests.abortedBy ? true : undefined);
  if (shift.plan.originalSides.length === 0) return step.fail(`${reason} The new routes were removed.`, true);
  return step.fail(`${reason} The weights are back at ${describeWeights(shift.shares)}.${stickyNote(shift)}`, true);
}

/** Sends the original route set, or ends the step if there is no need or no healthy side to go back to. */
export async function restore(step: RunningStep, shift: Shift): Promise<void> {
  const { original } = shift.plan;
  const { abandoned } = shift;
  const restored = restoredRouteSet(step.router, shift.plan);
  const { routeSet } = await readOurs(step, shift.routeSet, abandoned?.routeSet, original, restored);
  if (!abandoned && sameJson(routeSet, original)) {
    noteLanded(step, shift, { routeSet, shares: shift.moved ? originalShares(shift) : undefined });
    return endRestored(step, shift);
  }
  if (abandoned && !sameJson(routeSet, shift.routeSet) && routesAlike(routeSet, abandoned.routeSet))
    noteLanded(step, shift, abandoned);
  // Not knowing the old side's health is no reason to leave traffic on a side that is known to be bad.
  const obstacle = await obstacleToRestoring(step.access, shift).catch((error: unknown) =>
    step.log(`Target health could not be read: ${errorMessage(error)}`),
  );
  if (obstacle) {
    const stay = `The weights stay at ${describeWeights(shift.shares)}, because ${obstacle}.`;
    return step.fail(`${shift.reason?.replace(/\.$/, '')}. ${stay}`);
  }
  await send(step, shift, {
    routeSet: restored,
    shares: shift.moved ? originalShares(shift) : undefined,
  });
}
