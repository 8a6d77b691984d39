import { unless } from '../base/errors.js';
import type { Checklist } from '../model/health.js';
import type { JobOrder, Plan } from '../model/plan.js';
import { colourOf } from '../model/resources.js';
import type { JobRecord, RunRecord, RunRef } from '../model/run.js';
import type { Stage } from '../model/stages.js';
import type { Draft, ResourceRecord, Step } from '../model/step.js';
import { ownedSides, trafficRecords } from '../model/traffic-record.js';
import { accessAs } from '../ports/access.js';
import type { Spec } from '../spec/spec.js';
import { type ControlContext, requireTarget } from '../store/context.js';
import { isShift } from './orders.js';
import { timeOfRestoring } from './restore-point.js';
import { routerFor } from './routers/registry.js';
import { ownerKey } from './shift/ownership.js';
import { isCommitted } from './shift/phases.js';
import { settleShift } from './shift/settle.js';
import { isRouteOf, ownerOf } from './shift/shift-plan.js';
import { type ShiftRecord, ShiftState } from './shift/state.js';
import { shownShares, weightOf, weightsOf } from './weights.js';

/** All that a run needs to know about traffic. The planner and the engine never look inside a traffic step. */
export interface TrafficHooks {
  /** The step that moves the traffic to a new colour, if there is one. */
  swapStep<One extends Draft>(steps: One[]): One | undefined;
  /** Whether that step has succeeded. From then on the run's spec is live, even if the run fails later. */
  hasSwapped(plan: Plan | undefined, jobs: JobRecord[]): boolean;
  /** Why a job that deletes from a retired colour's cluster must not start. */
  whyClusterMustStay(
    context: ControlContext,
    run: RunRef,
    cluster: string,
    ended: JobRecord[],
  ): Promise<string | undefined>;
  /** Says so if break-glass has undone a shift that this run finished. The run may then remove nothing more. */
  whyRemovalsMustStop(
    context: ControlContext,
    run: RunRef,
    plan: Plan,
    ended: JobRecord[],
  ): Promise<string | undefined>;
  /** The sides whose targets belong in a reading of health. */
  sidesToCheck(spec: Spec, records: ResourceRecord[], steps: Step[], ended: JobRecord[]): Checklist['sides'];
  /** Ends what a stopped run left unfinished. Throws if that fails, so that the run keeps its lock. */
  settleRun(context: ControlContext, run: RunRecord): Promise<void>;
  /** Does the same for one job that has ended, before its results are recorded. */
  settleJob(context: ControlContext, run: RunRecord, job: JobOrder, cause?: string): Promise<void>;
  /** Whether a shift has begun that an abort would still take back. */
  isShifting(context: ControlContext, run: RunRef): Promise<boolean>;
  history(context: ControlContext, run: RunRef, jobs: JobRecord[]): Promise<Pick<ShiftRecord, 'shifts' | 'samples'>>;
  /** Gives up a deployment's DNS names and rules, and changes no weight. Call it while its records still exist. */
  forget(context: ControlContext, run: RunRecord): Promise<void>;
}

const isTraffic = ({ stage }: { stage: Stage }): boolean => stage === 'traffic';
const hasSucceeded = ({ id }: Step, jobs: JobRecord[]): boolean =>
  jobs.some(({ steps }) => steps[id]?.status === 'succeeded');

export const trafficHooks: TrafficHooks = {
  swapStep: (steps) => steps.find((step) => isShift(step) && step.input.order.swap),
  hasSwapped(plan, jobs) {
    const swap = plan && trafficHooks.swapStep(plan.steps);
    return swap !== undefined && hasSucceeded(swap, jobs);
  },
  async whyClusterMustStay(context, run, cluster, ended) {
    const { host, settings, store } = context;
    const region = (await store.getDeployment(run))?.region ?? settings.region;
    const access = accessAs(host, requireTarget(context, run.target).roles.read, region);
    // The original cluster's side has its name until it is called blue.
    const retiring = [cluster, colourOf(run.name, cluster) ?? 'blue'];
    for (const { applied } of trafficRecords(await store.listResources(run))) {
      const router = routerFor(applied.routing);
      const known = ownedSides(applied);
      // Live weights decide, because someone may have sent traffic back since the shift ended.
      const snapshot = await unless(router.goneError, router.read({ access, owner: ownerOf(settings), known }));
      const routes = snapshot?.routeSet.routes ?? [];
      for (const route of routes) {
        // Any route but the live colour's own may lead to the cluster, whatever it is called.
        if (applied.sides.some((side) => !retiring.includes(side.name) && isRouteOf(side, route))) continue;
        const shares = shownShares(weightsOf(routes.filter(({ family }) => family === route.family)));
        const share = weightOf(shares, route.name);
        if (share > 0) return `${router.label} still sends ${share}% of its traffic to ${route.name}.`;
      }
      if (ended.some(isTraffic) && applied.leaving)
        return `it has not been drained from ${router.label}. Retry the run to finish its retirement.`;
    }
    return undefined;
  },
  async whyRemovalsMustStop(context, run, { steps, region }, ended) {
    const access = accessAs(context.host, requireTarget(context, run.target).roles.read, region);
    for (const step of steps) {
      if (!isShift(step) || !hasSucceeded(step, ended)) continue;
      const { order } = step.input;
      const router = routerFor(order.routing);
      const { restored } = (await unless(router.goneError, router.read({ access, known: [] })))?.notes ?? {};
      if (restored && restored !== order.restored)
        return `Break-glass restored the earlier weights of ${router.label} at ${timeOfRestoring(restored)}.`;
    }
    return undefined;
  },
  sidesToCheck(spec, records, steps, ended) {
    // A step that has yet to move traffic checks its targets itself. One that only waits may find a new load balancer.
    const pending = steps.filter((step) => isTraffic(step) && !hasSucceeded(step, ended));
    if (pending.some(({ action }) => action !== 'wait')) return [];
    const idle = (spec.traffic?.destinations ?? []).filter(({ weight }) => weight === 0).map(({ name }) => name);
    return trafficRecords(records)
      .flatMap(({ applied }) => applied.sides)
      .flatMap(({ name, arn }) => (arn && !idle.includes(name) ? { name, arn, changing: pending.length > 0 } : []));
  },
  settleRun: settleShift,
  async settleJob(context, run, job, cause) {
    if (job.steps.some(isTraffic)) await settleShift(context, run, { jobId: job.jobId, cause });
  },
  async isShifting({ store }, run) {
    const { entries, requests } = (await ShiftState.read(store, run)).data;
    return (
      !requests.abortedBy && entries.some(({ shift }) => shift && !isCommitted(shift) && shift.phase !== 'restoring')
    );
  },
  async history({ store }, run, jobs) {
    const { shifts = [], samples = [] } = jobs.some(isTraffic) ? (await ShiftState.read(store, run)).data : {};
    return { shifts, samples };
  },
  async forget({ store }, ref) {
    for (const { name } of trafficRecords(await store.listResources(ref)))
      await store.dropOwnership(ownerKey(name), ref);
  },
};
