import { Conflict } from '../../base/errors.js';
import { sameJson } from '../../base/json.js';
import { sharedLabels } from '../../base/labels.js';
import { someOf } from '../../base/some-of.js';
import { isoTime } from '../../base/time.js';
import { lockHolder } from '../../model/deployment.js';
import { outline } from '../../model/fields.js';
import type { FleetPlanRef, RolloutOperation, RolloutRecord } from '../../model/rollout.js';
import { suggestForFleet } from '../../model/suggest.js';
import { staleMessage } from '../../planner/plan-differences.js';
import type { ControlContext } from '../../store/context.js';
import { forEachMember } from '../for-each-member.js';
import { unprovenOn } from '../plans/member-plans.js';
import { planDocument, requireFleetPlan } from '../plans/records.js';
import { archive, type FleetPlan, getFleet, kept, updateFleet } from '../records.js';
import { startExecution } from './execution.js';
import { isChangeBy } from './member.js';

export interface RolloutRequest extends FleetPlanRef, Pick<RolloutRecord, 'message' | 'commit'> {
  operation: RolloutOperation;
  planHash?: string;
}

function lockedBy({ name, rolloutId, operation, startedBy, startedAt }: RolloutRecord): Conflict {
  return new Conflict(
    `The fleet ${name} is locked by rollout ${rolloutId} (${operation}, started by ${startedBy} at ${startedAt}). See ${suggestForFleet(name, 'status')}, or stop it with ${suggestForFleet(name, 'abort')}.`,
    { runId: rolloutId, startedBy, startedAt },
  );
}

/** `stale` is what the records alone show. Each member's run looks at AWS itself, at its turn. */
async function surveyMembers(
  { store }: ControlContext,
  { fleet, members }: FleetPlan,
): Promise<{ stale: string[]; leftChanging: string[] }> {
  const seen = await forEachMember(members, async (member) => {
    const deployment = await store.getDeployment(member);
    const same =
      deployment?.applied?.specKey === member.appliedSpecKey && sameJson(unprovenOn(deployment), member.unproven);
    return { name: member.name, same, changing: isChangeBy(fleet, lockHolder(deployment)) };
  });
  return {
    stale: seen.flatMap(({ name, same }) => (same ? [] : name)),
    leftChanging: seen.flatMap(({ name, changing }) => (changing ? name : [])),
  };
}

function wavesOf({ fleet, members }: FleetPlan): RolloutRecord['waves'] {
  const labels = new Map(members.map((member) => [member.name, member.labels]));
  return fleet.waves.map(({ name, members: names }) => ({
    name,
    labels: sharedLabels(names.map((one) => labels.get(one) ?? {})),
  }));
}

/** Takes the fleet's lock for a stored plan, and starts its execution. A plan starts one rollout, however often it is asked. */
export async function startRollout(
  context: ControlContext,
  request: RolloutRequest,
  caller: string,
): Promise<RolloutRecord> {
  const { host, store } = context;
  const { name, planId, operation, message, commit } = request;
  const stored = await requireFleetPlan(context, request);
  // IAM grants by route, so a plan for an apply may not start through the route of a roll.
  if (stored.operation !== operation)
    throw new Conflict(`Plan ${planId} was made for ${stored.operation}, not for ${operation}.`);
  const { plan, groups, status = 'planning' } = stored.outcome ?? {};
  if (!plan) throw new Conflict(`Plan ${planId} is not ready (status: ${status}).`);
  if ((request.planHash ?? plan.hash) !== plan.hash)
    throw new Conflict(`Plan ${planId} has the hash ${plan.hash}, not ${request.planHash}.`);

  // The loop repeats only if another rollout takes the lock meanwhile.
  for (;;) {
    const fleet = await getFleet(context, name);
    const last = fleet?.rollout;
    if (last?.planId === planId && !last.endedAt) {
      await startExecution(context, last);
      return last;
    }
    if (last && !last.endedAt) throw lockedBy(last);
    const { stale, leftChanging } = await surveyMembers(context, plan);
    const changes = [
      ...(last && (fleet?.fence !== stored.fence || fleet.applied !== stored.applied)
        ? [`Rollout ${last.rolloutId} (${last.operation} by ${last.startedBy}) ended as ${last.status}.`]
        : []),
      ...(stale.length > 0 ? [`These members have been changed: ${someOf(stale, 20)}.`] : []),
    ];
    if (changes.length > 0) throw new Conflict(staleMessage(plan.hash, undefined, changes));

    const fence = stored.fence + 1;
    const rollout: RolloutRecord = {
      ...{ name, operation, planId, message, commit },
      rolloutId: `${String(fence).padStart(6, '0')}-${planId.slice(-8)}`,
      planHash: plan.hash,
      status: 'running',
      startedAt: isoTime(host.clock.now()),
      startedBy: caller,
      ...(leftChanging.length > 0 && { leftChanging }),
      attempt: 1,
      execution: 1,
      commands: 0,
      waves: wavesOf(plan),
    };
    if (plan.bundleHash) {
      const bundle = await store.bucket.requireDocument(planDocument(stored, 'bundle'), outline<object>());
      await store.bucket.createDocument(kept.bundle(name, plan.bundleHash), bundle);
    }
    await store.bucket.createDocument(kept.plan(rollout), plan);
    await store.bucket.createDocument(kept.groups(rollout), groups);
    if (last) await archive(context, last);
    await updateFleet(context, name, (now) => (sameJson(now, fleet) ? { ...fleet, name, fence, rollout } : undefined));
  }
}
