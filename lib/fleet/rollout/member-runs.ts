import { Conflict, NotFound } from '../../base/errors.js';
import { DAY, isoTime } from '../../base/time.js';
import { findRunByKey, startRun } from '../../engine/commands/start.js';
import type { RunRequest } from '../../engine/engine.js';
import { findPlan } from '../../engine/plans/records.js';
import { recordRequest } from '../../engine/plans/request-plan.js';
import { activeRun } from '../../engine/recovery/lock.js';
import { requireRun } from '../../engine/views/run-views.js';
import { startPlanning } from '../../engine/workflow/executions.js';
import type { DeploymentRecord } from '../../model/deployment.js';
import type { Plan } from '../../model/plan.js';
import { callerOf, type Unproven, workId } from '../../model/rollout.js';
import type { RunRecord } from '../../model/run.js';
import { describeProblem, Refusal } from '../../spec/problem.js';
import { memberSpec, storedFleet } from '../bundles.js';
import { changesAnything, revisionToRestore } from '../plans/member-plans.js';
import { beyondReach } from '../reach.js';
import { kept } from '../records.js';
import { startWatching } from './evidence.js';
import {
  failed,
  isChangeBy,
  markDeployment,
  membership,
  move,
  planAgain,
  refOf,
  reread,
  type WaveContext,
  type WaveMember,
} from './member.js';

// A member's change and its rollback go the same way: queued, planning if it has no plan, approval if that is due,
// starting, running. Each move is stored before the next, and repeating one is harmless.

async function requestOf(context: WaveContext, member: WaveMember): Promise<RunRequest> {
  const { operation, bundleHash, catalog, fleet } = context.plan;
  const { goingBack, before } = member.record;
  if (goingBack) return { ...refOf(member), operation: 'rollback', to: before, allowDowngrade: true };
  const reading = bundleHash && (await storedFleet(context, kept.bundle(fleet.name, bundleHash), bundleHash));
  return { ...refOf(member), operation, catalog, spec: reading ? memberSpec(reading, member.planned.name) : undefined };
}

/** Why the rollout must leave this deployment alone, although it was planned. */
function objection(
  { settings, rollout }: WaveContext,
  member: WaveMember,
  deployment?: DeploymentRecord,
): string | undefined {
  const { goingBack, specKey } = member.record;
  const other = deployment?.fleet?.name ?? rollout.name;
  if (other !== rollout.name) return `It has joined the fleet ${other}.`;
  if (goingBack && deployment?.attemptedSpecKey !== specKey)
    return 'Someone else has changed it since, and a rollback would undo their work.';
  return beyondReach(settings, rollout.name, member.planned)?.message;
}

function markFor({ planned, record }: WaveMember, specKey: string): Unproven | undefined {
  return record.evidence === 'none'
    ? planned.unproven
    : { specKey, before: record.before, created: record.evidence === 'health' || undefined };
}

async function recordStart(
  context: WaveContext,
  member: WaveMember,
  { runId, startedAt, specKey }: RunRecord,
): Promise<void> {
  const run = { runId, startedAt };
  const { goingBack, plans } = member.record;
  const started = {
    phase: 'running',
    startLostAt: undefined,
    ...(goingBack ? { rollback: run } : { change: run, specKey }),
  } as const;
  if (await move(context, member, started)) return;
  // Another look took this one for dead, and put the member back in the queue.
  if (member.record.phase === 'queued' && member.record.plans === plans) await move(context, member, started);
}

async function requestMemberPlan(context: WaveContext, member: WaveMember): Promise<void> {
  const { rollout } = context;
  const asked = await recordRequest(
    context,
    await requestOf(context, member),
    callerOf(rollout),
    undefined,
    workId(rollout, member.record),
  );
  await startPlanning(context, asked);
  await move(context, member, { phase: 'planning', planExpiresAt: asked.expiresAt });
}

async function startMemberRun(context: WaveContext, member: WaveMember, deployment?: DeploymentRecord): Promise<void> {
  const { rollout, wave } = context;
  const { record } = member;
  const request = await requestOf(context, member);
  // Someone may have applied another spec since the plan was made, and a rollback should go back to that one.
  const movedOn = !record.goingBack && request.operation === 'apply' && deployment?.applied?.specKey !== record.specKey;
  if (
    !(await move(context, member, {
      phase: 'starting',
      before: movedOn ? revisionToRestore(deployment) : record.before,
    }))
  )
    return;
  const approval = record.approval ?? (record.plans === 0 ? rollout.approval : undefined);
  const about = `${record.goingBack ? 'Rolling back wave' : 'Wave'} ${wave.name} of rollout ${rollout.rolloutId}, which ${rollout.startedBy} started.`;
  const run = await startRun(
    context,
    {
      ...request,
      planHash: record.planHash,
      planLater: true,
      approval,
      commit: record.goingBack ? undefined : rollout.commit,
      message: [about, rollout.message].join(' ').trim(),
    },
    callerOf(rollout),
    workId(rollout, record),
    ({ specKey }) => (record.goingBack ? undefined : membership(context, member, markFor(member, specKey))),
  );
  await recordStart(context, member, run);
}

/** Reads a queued member's deployment, and notes whether another run has locked it. */
export async function lookAtLock(context: WaveContext, member: WaveMember): Promise<DeploymentRecord | undefined> {
  const deployment = await context.store.getDeployment(refOf(member));
  const holder = await activeRun(context, deployment);
  // Two looks can overlap. If the other has started this member, it takes a place and must not be passed over.
  if (holder?.startedBy === callerOf(context.rollout)) await reread(context, member);
  member.heldBy = holder && 'lock';
  member.leftChanging = member.record.phase === 'queued' && isChangeBy(context.rollout, holder);
  return deployment;
}

/** Has a queued member planned, or starts its run. One that another run has locked stays in the queue. */
export async function takeTurn(context: WaveContext, member: WaveMember): Promise<void> {
  const deployment = await lookAtLock(context, member);
  if (member.heldBy) return;
  const why = objection(context, member, deployment);
  if (why) return void (await move(context, member, failed(context, member.record, why)));
  try {
    await (member.record.planHash ? startMemberRun(context, member, deployment) : requestMemberPlan(context, member));
  } catch (error) {
    if (error instanceof Conflict && error.holder) {
      member.heldBy = 'lock';
      await move(context, member, { phase: 'queued' });
    } else if (error instanceof Refusal || error instanceof Conflict || error instanceof NotFound) {
      await move(context, member, failed(context, member.record, error.message));
    } else throw error;
  }
}

/**
 * Nobody has seen a rollback's plan. It goes ahead by itself unless it would do harm that no later run can mend. Deleting
 * the colour that the change built does not count, since whoever approved that replacement accepted the same loss.
 */
async function doesLastingHarm(
  { store }: WaveContext,
  member: WaveMember,
  { steps, retiring }: Plan,
): Promise<boolean> {
  const { runId } = member.record.change ?? {};
  const change = runId && retiring.length > 0 ? await store.getPlan({ ...refOf(member), runId }) : undefined;
  const built = change?.retiring.length ? retiring.find((cluster) => cluster === change.watched) : undefined;
  return steps.some(
    ({ cluster, risks }) =>
      cluster !== built && risks?.some(({ name }) => name === 'data-deleted' || name === 'address-changed'),
  );
}

async function followPlan(context: WaveContext, member: WaveMember): Promise<unknown> {
  const { host, rollout } = context;
  const { record } = member;
  const stored = await findPlan(context, { ...refOf(member), planId: workId(rollout, record) });
  if (!stored) return move(context, member, { ...planAgain(record), stale: record.stale });
  if (!stored.outcome) return undefined;
  const { plan, specKey, appliedSpecKey, problems = [], error } = stored.outcome;
  if (!plan) return move(context, member, failed(context, record, error ?? problems.map(describeProblem).join('\n')));
  if (record.goingBack) {
    const waits = plan.needsApproval && (await doesLastingHarm(context, member, plan));
    const approval = waits ? undefined : { by: callerOf(rollout), at: isoTime(host.clock.now()) };
    return move(context, member, { phase: waits ? 'approval' : 'queued', planHash: plan.hash, approval });
  }
  const evidence = record.evidence === 'none' && changesAnything(plan) ? 'metrics' : record.evidence;
  if (!changesAnything(plan) && specKey === appliedSpecKey && plan.schedules.length === 0) {
    await markDeployment(context, member, markFor(member, specKey ?? ''));
    return startWatching(context, member, { specKey });
  }
  // A retry must not overwrite unseen what someone has applied to the member meanwhile, such as a fix.
  const stale = record.stale || ![member.planned.appliedSpecKey, record.specKey].includes(appliedSpecKey);
  return move(context, member, {
    phase: stale || plan.needsApproval ? 'approval' : 'queued',
    stale,
    planHash: plan.hash,
    specKey,
    evidence,
  });
}

async function followRun(context: WaveContext, member: WaveMember): Promise<unknown> {
  const { planned, record } = member;
  const which = record.goingBack ? 'rollback' : 'change';
  const run = await requireRun(context, { ...refOf(member), runId: record[which]?.runId ?? '' });
  if (run.waitingFor?.what === 'promotion') member.heldBy = 'promotion';
  if (!run.endedAt) return undefined;
  // A rollback asks nobody, so it would be planned again for ever if its plans never held.
  if (run.cause?.refused && !(record.goingBack && record.stale)) {
    // Its plan no longer holds, and it has changed nothing.
    if (!record.changed) await markDeployment(context, member, planned.unproven);
    return move(context, member, { ...planAgain(record), stale: true, [which]: undefined });
  }
  const ended = { [which]: { runId: run.runId, startedAt: run.startedAt, endedAt: run.endedAt } };
  const why = [run.cause?.step && `Step ${run.cause.step}:`, run.cause?.message.split('\nRun `ekstage')[0]]
    .filter(Boolean)
    .join(' ');
  if (record.goingBack && run.status !== 'succeeded')
    return move(context, member, { ...ended, ...failed(context, record, why) });
  if (record.goingBack) {
    await markDeployment(context, member, planned.unproven?.specKey === run.specKey ? planned.unproven : undefined);
    return move(context, member, { ...ended, phase: 'rolled-back', changed: undefined });
  }
  if (run.status === 'succeeded') return startWatching(context, member, { ...ended, changed: true });
  const began = (await context.store.getDeployment(run))?.attemptedSpecKey === run.specKey;
  if (!began && !record.changed) await markDeployment(context, member, planned.unproven);
  return move(context, member, { ...ended, ...failed(context, record, why), changed: began || record.changed });
}

/** Catches up with whatever the member has under way. It starts nothing. */
export async function followWork(context: WaveContext, member: WaveMember): Promise<void> {
  if (member.record.phase === 'starting') {
    // An earlier look broke off here. If its run never began, the gates are asked again before one does.
    const run = await findRunByKey(context, refOf(member), workId(context.rollout, member.record));
    await (run
      ? recordStart(context, member, run)
      : move(context, member, { phase: 'queued', startLostAt: isoTime(context.host.clock.now()) }));
  }
  const { phase, stale, planExpiresAt = '' } = member.record;
  if (phase === 'planning') await followPlan(context, member);
  else if (phase === 'running') await followRun(context, member);
  // An approval may be longer in coming than a plan is kept, and nobody can approve what they cannot read.
  else if (phase === 'approval' && context.host.clock.now() >= Date.parse(planExpiresAt) - DAY)
    await move(context, member, { ...planAgain(member.record), stale });
}
