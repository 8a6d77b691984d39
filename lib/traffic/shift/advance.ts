import { measure, startAnalysis } from '../../analysis/analysis.js';
import { errorMessage, PermanentError } from '../../base/errors.js';
import { sameJson } from '../../base/json.js';
import { isoTime, MINUTE, SECOND } from '../../base/time.js';
import { routesAlike } from '../differences.js';
import { describeLocator } from '../endpoints.js';
import { isPermanent } from '../errors.js';
import type { ShiftOrder } from '../orders.js';
import type { RouteSet } from '../routers/router.js';
import { unhealthy } from '../target-health.js';
import { describeWeights, shownShares, weightsOf } from '../weights.js';
import { checkGlass, endAfterGlass, GlassBroken } from './broken-glass.js';
import { checksFor } from './checks.js';
import { takeOwnership } from './ownership.js';
import { type Activity, decide, isCommitted, type Move, type Shift, type Write, watchedSides } from './phases.js';
import { beginRestore, endRestored, restore } from './restore.js';
import { LONGEST_WAIT, POLL, type RunningStep, type Wait } from './running-step.js';
import { succeedWith } from './settle.js';
import { finalRouteSet, locateSides, planShift, routeSetAt, withoutIdle } from './shift-plan.js';
import { mayLandUnseen } from './windows.js';
import { confirmWrite, Interference, readOurs, send } from './writes.js';

type ShiftStep = RunningStep<ShiftOrder>;

/** With no wait, the step carries on at once unless it has ended. */
type Next = Wait | undefined;

const PROPAGATING: Wait = { activity: 'propagation', ms: POLL };

function stopRequest({ run, state }: ShiftStep): string | undefined {
  const { abortedBy } = state.data.requests;
  return (run.cancelledBy && `Cancelled by ${run.cancelledBy}`) || (abortedBy && `Aborted by ${abortedBy}`);
}

function waitOn({ now }: ShiftStep, shift: Shift, activity: Activity): Wait {
  const times = [shift.holdUntil, ...shift.tallies.map(({ readAt }) => readAt)].filter((time) => time > now);
  const ms = Math.min(activity === 'targets' ? POLL : LONGEST_WAIT, ...times.map((time) => time - now));
  return { activity, ms: Math.max(SECOND, ms) };
}

/** Clients use the old routes for another `cacheMs`, so the interval and the analysis start only after that. */
function tookEffect(step: ShiftStep, shift: Shift, routeSet: RouteSet, cacheMs: number): undefined {
  const { order, analysis, job } = step;
  const effectiveAt = step.now + cacheMs;
  Object.assign(shift, { routeSet, write: undefined });
  if (shift.phase === 'restoring') return endRestored(step, shift);
  if (shift.phase === 'retiring') shift.holdUntil = effectiveAt + order.policy.drainMs;
  const current = shift.plan.weightSteps[shift.stepIndex];
  if (shift.phase !== 'shifting' || !current) return;
  shift.holdUntil = effectiveAt + current.intervalMs;
  const checks = checksFor(order, analysis, shift.plan, job.scope, current.weights);
  shift.tallies = startAnalysis(checks, effectiveAt, shift.tallies);
}

async function write(step: ShiftStep, shift: Shift, next: Write): Promise<Next> {
  if (sameJson(next.routeSet, shift.routeSet)) return tookEffect(step, shift, next.routeSet, 0);
  await send(step, shift, next);
  return PROPAGATING;
}

async function takeSamples(step: ShiftStep, shift: Shift): Promise<void> {
  const { context, access, order, analysis, job, state } = step;
  const checks = checksFor(order, analysis, shift.plan, job.scope);
  const results = await measure({ ...context, access }, checks, shift.tallies);
  for (const [index, [{ metric, criteria, last }, samples]] of results.entries()) {
    for (const each of samples)
      state.addSample({ ...each, at: isoTime(each.at), metric, min: criteria.min, max: criteria.max });
    if (last?.outcome !== shift.tallies[index]?.last?.outcome)
      step.log(`${metric}: ${last?.outcome} (${last?.message ?? last?.value ?? 'nothing yet'})`);
  }
  shift.tallies = results.map(([tally]) => tally);
}

function hasSidesToRetire({ order, router }: ShiftStep, { plan, routeSet }: Shift): boolean {
  return plan.leaving.length > 0 || order.resumesDrain || !routesAlike(withoutIdle(router, routeSet), routeSet);
}

async function makeMove(step: ShiftStep, shift: Shift, move: Move): Promise<Next> {
  const { order, router, state } = step;
  const { plan } = shift;
  if (move.to === 'wait') return waitOn(step, shift, move.activity);
  if (move.to === 'restore') return void beginRestore(step, shift, move.reason);
  state.data.requests.promotedBy = undefined;
  shift.gatedSince = move.to === 'gate' ? step.now : undefined;
  switch (move.to) {
    case 'gate':
      step.log('Waiting for promotion');
      return waitOn(step, shift, 'promotion');
    case 'next-step': {
      shift.phase = 'shifting';
      const weights = plan.weightSteps[++shift.stepIndex]?.weights ?? {};
      return write(step, shift, {
        routeSet: routeSetAt(router, plan, weights),
        shares: shownShares(weights, Object.keys(shift.shares)),
      });
    }
    case 'bake':
      step.log(`Baking for ${order.policy.bakeMs / MINUTE} minutes`);
      Object.assign(shift, { phase: 'baking', holdUntil: step.now + order.policy.bakeMs });
      return waitOn(step, shift, 'bake');
    case 'commit':
      step.log('The new weights are final');
      Object.assign(shift, { phase: 'retiring', tallies: [] });
      if (!hasSidesToRetire(step, shift)) return succeedWith(step, plan, true);
      return write(step, shift, { routeSet: finalRouteSet(router, plan) });
  }
}

async function proceed(step: ShiftStep, shift: Shift): Promise<Next> {
  const { order, router, access, state } = step;
  const stop = stopRequest(step);
  if (stop && !isCommitted(shift) && shift.phase !== 'restoring') beginRestore(step, shift, stop);
  const pending = shift.write;
  if (pending) {
    const routeSet = await confirmWrite(step, shift, pending);
    if (routeSet) return tookEffect(step, shift, routeSet, router.cacheMs(shift.routeSet));
    // The canary has its traffic while a write window is waited out, so it is watched.
    const trouble = shift.phase === 'shifting' && mayLandUnseen(step) && (await unhealthy(access, watchedSides(shift)));
    return trouble ? void beginRestore(step, shift, trouble) : PROPAGATING;
  }
  if (shift.phase === 'restoring') {
    await restore(step, shift);
    return PROPAGATING;
  }
  await readOurs(step, shift.routeSet);
  if (shift.phase === 'retiring') {
    return step.now < shift.holdUntil ? waitOn(step, shift, 'drain') : succeedWith(step, shift.plan, true);
  }
  const staged = shift.phase === 'preparing' && router.stage?.(shift.plan.sides, shift.routeSet);
  if (staged && !routesAlike(staged, shift.routeSet)) return write(step, shift, { routeSet: staged });

  const trouble = await unhealthy(access, watchedSides(shift));
  if (trouble && shift.unhealthySince === undefined) step.log(trouble);
  shift.unhealthySince = trouble ? (shift.unhealthySince ?? step.now) : undefined;
  await takeSamples(step, shift);
  const facts = { now: step.now, requests: state.data.requests, unhealthy: trouble };
  return makeMove(step, shift, decide(shift, order.policy, facts));
}

/** Takes ownership, waits until every load balancer exists, and plans the shift. */
async function start(step: ShiftStep): Promise<Next> {
  const stop = stopRequest(step);
  if (stop) return step.fail(`${stop}. No traffic was moved.`, !step.run.cancelledBy || undefined);
  const { context, run, job, entry, order, router } = step;
  await takeOwnership(context, run, router);
  const snapshot = await step.read();
  checkGlass(step, snapshot);
  const located = await locateSides(router, step.access, snapshot, order);
  const { original, live, endpoints } = located;
  const missing = order.wanted.find((_side, index) => !endpoints[index]);
  if (missing) {
    if (step.now < Date.parse(entry.progress.startedAt ?? '') + order.policy.healthMs)
      return { activity: 'targets', ms: POLL };
    const next = 'Check that it is a Network Load Balancer, and the controller’s log.';
    throw new PermanentError(`${missing.name} needs ${describeLocator(missing)}, which has not appeared.`, next);
  }
  const sides = order.wanted.flatMap(({ name, weight }, index) => {
    const endpoint = endpoints[index];
    return endpoint ? [{ name, weight, endpoint }] : [];
  });
  const plan = planShift(router, order, sides, located);
  // This throws now, before any write, if a check cannot be resolved.
  checksFor(order, step.analysis, plan, job.scope);
  const shares = shownShares(weightsOf(live), Object.keys(weightsOf(sides)));
  step.log(`${router.label} has the weights: ${describeWeights(weightsOf(live))}`);
  if (order.mode === 'adopt') return succeedWith(step, plan, false);
  entry.shift = { phase: 'preparing', plan, routeSet: original, shares, stepIndex: -1, holdUntil: 0, tallies: [] };
  return undefined;
}

/**
 * Does all that can be done now, and resolves to undefined once the step has ended. A temporary error is thrown for the
 * state machine to retry. So is any error while restoring or retiring, because there is nothing to fall back to.
 */
export async function advanceShift(step: ShiftStep): Promise<Wait | undefined> {
  const { entry } = step;
  while (entry.progress.status === 'running') {
    const { shift } = entry;
    try {
      const wait = await (shift ? proceed(step, shift) : start(step));
      if (wait && entry.progress.status === 'running') return wait;
    } catch (error) {
      if (error instanceof GlassBroken) return endAfterGlass(step, error);
      if (error instanceof Interference) return step.fail(error.message);
      if (!isPermanent(error) || isCommitted(shift) || shift?.phase === 'restoring') throw error;
      if (!shift) return step.fail(errorMessage(error));
      beginRestore(step, shift, errorMessage(error));
    }
  }
  return undefined;
}
