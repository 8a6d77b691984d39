import { errorMessage, errorName } from '../../base/errors.js';
import { isoTime } from '../../base/time.js';
import { type DeploymentRecord, lockHolder, withLockHolder } from '../../model/deployment.js';
import { appliesSpec, factsOf } from '../../model/operations.js';
import type { Plan } from '../../model/plan.js';
import type { JobRecord, RunRecord } from '../../model/run.js';
import { dropUnusedClusters } from '../../planner/cluster-owner.js';
import { wantedSchedules } from '../../planner/schedules.js';
import type { ControlContext } from '../../store/context.js';
import { trafficHooks } from '../../traffic/hooks.js';
import { announce, type EventType } from '../events.js';
import { readInventoryBriefly } from '../inventory.js';
import { halt, unlock } from '../recovery/lock.js';
import { SCHEDULE_REFUSED } from '../recovery/revisions.js';
import { stopBuilds } from './builds.js';
import { commitJob } from './commit.js';
import { type Failure, readFailure } from './failure.js';
import { judgeHealth } from './health/verdict.js';
import { syncSchedules } from './schedules.js';
import { forgetWaits } from './waits.js';

type Ending = 'succeeded' | 'failed' | 'rolled-back' | 'cancelled';
type Outcome = { status: Ending; cause?: RunRecord['cause'] };

/** The error that the finalizer gives a run whose execution someone stopped. */
export const STOPPED = 'ExecutionStopped';

const EVENT: Record<Ending, EventType> = {
  succeeded: 'Run Succeeded',
  failed: 'Run Failed',
  'rolled-back': 'Run Rolled Back',
  cancelled: 'Run Cancelled',
};

/** Ends whatever a stop or a crash left in flight, and commits what it had finished. */
async function closeOpenJobs(context: ControlContext, run: RunRecord, failure: Failure | undefined): Promise<void> {
  const open = (await context.store.listJobs(run)).filter((job) => !job.endedAt);
  if (open.length === 0) return;
  await halt(context, run, 'stopped');
  // The weights are restored first, because builds are slow to stop and users are affected meanwhile.
  await trafficHooks.settleRun(context, run);
  const jobIds = open.map(({ jobId }) => jobId);
  await stopBuilds(context, run, jobIds);
  for (const jobId of jobIds) await commitJob(context, run, jobId, failure);
}

function outcomeOf(run: RunRecord, plan: Plan | undefined, jobs: JobRecord[], failure: Failure | undefined): Outcome {
  const steps = jobs.flatMap(({ steps: outcomes, logUrl }) =>
    Object.entries(outcomes).map(([id, step]) => ({ ...step, id, logUrl })),
  );
  if (run.operation === 'release') return { status: 'succeeded' };
  const succeeded = steps.filter((step) => step.status === 'succeeded').length;
  // A run that did all its work has succeeded, however its execution ended.
  if (plan && succeeded === plan.steps.length && (succeeded > 0 || !(failure || run.cancelledBy)))
    return { status: 'succeeded' };

  const failed = steps.find((step) => step.rolledBack) ?? steps.find((step) => step.status === 'failed');
  const blame = failed && { step: failed.id, logUrl: failed.logUrl };
  if (run.approval?.decision === 'rejected')
    return { status: 'cancelled', cause: { message: `Rejected by ${run.approval.by}. Nothing was changed.` } };
  if (run.cancelledBy) return { status: 'cancelled', cause: { ...blame, message: `Cancelled by ${run.cancelledBy}.` } };
  const message = failure && readFailure(failure).message;
  if (message && [STOPPED, 'ApprovalExpired'].includes(failure.Error))
    return { status: 'cancelled', cause: { ...blame, message } };
  if (message && jobs.length === 0 && ['PlanStale', 'Refusal'].includes(failure.Error))
    return { status: 'failed', cause: { message, refused: true } };
  return {
    status: failed?.rolledBack ? 'rolled-back' : 'failed',
    cause: { ...blame, message: failed?.error ?? message ?? 'The run ended with steps left to do.' },
  };
}

function forgotten(deployment: DeploymentRecord): DeploymentRecord {
  const { target, name, region, fence, lastRunId, labels } = deployment;
  // The labels stay for the run's last event, which a retried task may have yet to publish.
  return withLockHolder({ target, name, region, fence, lastRunId, labels, exists: false }, lockHolder(deployment));
}

async function recordApplied({ store }: ControlContext, run: RunRecord): Promise<void> {
  const { specKey, only } = run;
  const { labels } = (await store.getSpec(specKey)).lifecycle;
  await store.updateLocked(run, (deployment) => {
    const { applied, previousSpecKey } = deployment;
    const kept = { ...deployment, labels, drift: only ? deployment.drift : undefined };
    if (applied?.specKey === specKey) return kept;
    return {
      ...kept,
      applied: { revision: (applied?.revision ?? 0) + 1, specKey },
      previousSpecKey: applied?.specKey ?? previousSpecKey,
    };
  });
}

/** Brings what listings show up to date, or else marks what the run has outdated. */
async function recordFindings(
  context: ControlContext,
  run: RunRecord,
  changed: boolean,
  reads: boolean,
): Promise<void> {
  const { store } = context;
  const deployment = reads && run.planned ? await store.checkFence(run) : undefined;
  const read = deployment?.exists ? await readInventoryBriefly(context, deployment) : undefined;
  if (!read && !changed) return;
  const aged = <Finding extends object>(finding?: Finding): Finding | undefined =>
    finding && changed ? { ...finding, outdated: true } : finding;
  await store.updateLocked(run, (now) => ({ ...now, drift: aged(now.drift), inventory: read ?? aged(now.inventory) }));
}

async function recordSuccess(context: ControlContext, run: RunRecord): Promise<void> {
  const { store } = context;
  if (appliesSpec(run.operation)) await recordApplied(context, run);
  if (run.operation === 'destroy' || run.operation === 'release') return forgetDeployment(context, run);
  const schedules = wantedSchedules(run.operation, await store.getSpec(run.specKey));
  if (schedules) await syncSchedules(context, run, schedules);
}

async function forgetDeployment(context: ControlContext, run: RunRecord): Promise<void> {
  const { store } = context;
  await syncSchedules(context, run, []);
  await trafficHooks.forget(context, run);
  for (const record of await store.listResources(run)) await store.updateResource(run, record, () => null);
  await store.updateLocked(run, forgotten);
}

/** If AWS refuses a schedule, the run fails. Trying again would get the same answer, and would keep the lock. */
async function succeed(context: ControlContext, run: RunRecord): Promise<Outcome> {
  try {
    await recordSuccess(context, run);
    return { status: 'succeeded' };
  } catch (error) {
    const refused = ['ValidationException', 'ServiceQuotaExceededException'].includes(errorName(error));
    if (!refused && !/not authorized to perform: (scheduler:|iam:PassRole)/.test(errorMessage(error))) throw error;
    return { status: 'failed', cause: { message: `${SCHEDULE_REFUSED}: ${errorMessage(error)}` } };
  }
}

/**
 * The last thing that happens to every run. Safe to repeat; the lock stays until all of it has been done. `readsTarget`
 * is for a function that may assume the target's read role, which the finalizer may not.
 */
export async function finishRun(
  context: ControlContext,
  run: RunRecord,
  failure?: Failure,
  { readsTarget = false } = {},
): Promise<RunRecord> {
  const { host, store } = context;
  let ended = run;
  if (!run.endedAt) {
    const before = await store.checkFence(run);
    await closeOpenJobs(context, run, failure);
    await forgetWaits(context, run);
    const jobs = await store.listJobs(run);
    const plan = run.planned ? await store.getPlan(run) : undefined;
    const ofSteps = outcomeOf(run, plan, jobs, failure);
    const { health, failure: unhealthy } = await judgeHealth(context, run, plan, jobs, ofSteps.status === 'succeeded');
    const outcome: Outcome = unhealthy ? { status: 'failed', cause: { message: unhealthy } } : ofSteps;
    if (trafficHooks.hasSwapped(plan, jobs)) await recordApplied(context, run);
    const { status, cause } = outcome.status === 'succeeded' ? await succeed(context, run) : outcome;
    await recordFindings(context, run, jobs.length > 0 && factsOf(run.operation).effect !== 'reads', readsTarget);
    await dropUnusedClusters(context, run, plan?.region ?? before.region);
    // Whoever heard that the run began hears that it ended, even if it changed the labels or destroyed the deployment.
    await announce(context, { ...run, status, cause }, EVENT[status], before);
    const endedAt = isoTime(host.clock.now());
    ended = await store.updateRun(run, (now) => ({
      ...now,
      status,
      cause,
      health,
      endedAt,
      waitingFor: undefined,
      taskToken: undefined,
    }));
  }
  // For a wait that was saved meanwhile. From now on, a task that saves one forgets it by itself.
  if (ended.status !== 'succeeded') await forgetWaits(context, ended);
  await unlock(context, ended);
  return ended;
}
